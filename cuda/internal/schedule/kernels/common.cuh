// Loads and stores, which convert between the stored type and that of arithmetic.

#define INLINE __device__ __forceinline__

template <class T> INLINE auto get(const T* p) {
  if constexpr (sizeof(T) == 2) return widen(*p);
  else return *p;
}

template <class T, class R> INLINE void put(T* p, R x) {
  if constexpr (sizeof(T) == 2) *p = narrow<T>(x);
  else *p = x;
}

// Vector is moved by as few instructions as its size allows.
template <class T, int N> struct alignas(N * sizeof(T) < 16 ? N * sizeof(T) : 16) Vector { T at[N]; };

template <class R, int N, class T> INLINE void load(R (&x)[N], const T* p) {
  if constexpr (sizeof(T) == 2 && N > 1) {
    const Vector<u32, N / 2> pairs = *(const Vector<u32, N / 2>*)p;
#pragma unroll
    for (int i = 0; i < N / 2; i++) {
      const float2 pair = unpack<T>(pairs.at[i]);
      x[2 * i] = pair.x, x[2 * i + 1] = pair.y;
    }
  } else {
    const Vector<T, N> all = *(const Vector<T, N>*)p;
#pragma unroll
    for (int i = 0; i < N; i++) x[i] = get(all.at + i);
  }
}

template <class T, class R, int N> INLINE void store(T* p, const R (&x)[N]) {
  if constexpr (sizeof(T) == 2 && N > 1) {
    Vector<u32, N / 2> pairs;
#pragma unroll
    for (int i = 0; i < N / 2; i++) pairs.at[i] = pack<T>(x[2 * i], x[2 * i + 1]);
    *(Vector<u32, N / 2>*)p = pairs;
  } else {
    Vector<T, N> all;
#pragma unroll
    for (int i = 0; i < N; i++) put(all.at + i, x[i]);
    *(Vector<T, N>*)p = all;
  }
}

template <class R, int M, int N> INLINE void fill(R (&x)[M][N], R value) {
#pragma unroll
  for (int i = 0; i < M * N; i++) x[i / N][i % N] = value;
}

// rounded_product is never fused with a sum.
INLINE float rounded_product(float a, float b) { return __fmul_rn(a, b); }
INLINE double rounded_product(double a, double b) { return __dmul_rn(a, b); }
