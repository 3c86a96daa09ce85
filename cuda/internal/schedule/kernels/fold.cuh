// Reductions among the threads of a block, each in one fixed order.

struct Sum {
  template <class R> static INLINE R of(R a, R b) { return a + b; }
};

struct Largest {
  template <class R> static INLINE R of(R a, R b) { return fmax(a, b); }
};

// fold_lanes reduces each run of Lanes threads, and gives the result to all of them.
template <class With, int Lanes, class R> INLINE R fold_lanes(R x, char* shared) {
#pragma unroll
  for (int distance = (Lanes < 32 ? Lanes : 32) / 2; distance > 0; distance /= 2)
    x = With::of(x, __shfl_xor_sync(0xffffffff, x, distance));
  if constexpr (Lanes > 32) {
    R* warps = (R*)shared;
    __syncthreads();
    if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = x;
    __syncthreads();
    warps += threadIdx.x / Lanes * (Lanes / 32);
    x = warps[0];
#pragma unroll
    for (int i = 1; i < Lanes / 32; i++) x = With::of(x, warps[i]);
  }
  return x;
}

// fold_slots reduces over the Slots runs of Lanes threads. Each run holds the
// same columns of a row, from first on; those below cols are stored.
template <class With, int Lanes, int Slots, class R, int Steps, int Width, class T>
INLINE void fold_slots(const R (&x)[Steps][Width], char* shared, T* row, i64 first, i64 cols) {
  constexpr int Run = Lanes * Width;
  R* all = (R*)shared;
#pragma unroll
  for (int n = 0; n < Steps; n++) {
    __syncthreads();
    store(all + threadIdx.x * Width, x[n]);
    __syncthreads();
    for (int i = threadIdx.x; i < Run && first + n * Run + i < cols; i += Lanes * Slots) {
      R result = all[i];
#pragma unroll 8
      for (int slot = 1; slot < Slots; slot++) result = With::of(result, all[slot * Run + i]);
      put(row + first + n * Run + i, result);
    }
  }
}
