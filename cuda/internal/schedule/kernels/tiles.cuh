// Tiles of 16-bit numbers in shared memory, and the fragments that tensor cores take from them.
//
// A warp's product has 16 x 8 sums. A lane holds sums[0] and sums[1] in row
// lane/4, from column lane%4*2 on, and sums[2] and sums[3] eight rows below.

// Tile pads its rows, so that the eight of a fragment lie in different banks.
template <class T, int Rows, int Cols> struct Tile {
  T at[Rows][Cols + 8];

  // fetch starts to copy rows x cols elements, Width of which lie side by side, and zeroes the rest.
  template <int Threads, int Width, class Address> INLINE void fetch(int rows, int cols, Address address) {
    constexpr int Run = Width == 8 ? 8 : 1, Runs = Cols / Run;
    auto copy = [&](int i) {
      const int row = i / Runs, col = i % Runs * Run;
      const bool valid = row < rows && col < cols;
      if constexpr (Run == 8) copy_async16(&at[row][col], valid ? address(row, col) : address(0, 0), valid);
      else at[row][col] = valid ? *address(row, col) : T{0};
    };
    if constexpr (Run == 8) {
#pragma unroll
      for (int i = 0; i < Rows * Runs; i += Threads)
        if (Rows * Runs % Threads == 0 || i + threadIdx.x < Rows * Runs) copy(i + threadIdx.x);
    } else {
#pragma unroll 4
      for (int i = threadIdx.x; i < Rows * Runs; i += Threads) copy(i);
    }
  }

  // A square of 16 x 16 is four of 8 x 8, which ldmatrix takes down first or across first.
  INLINE const T* down(int row, int col) const { return &at[row + threadIdx.x % 16][col + threadIdx.x % 32 / 16 * 8]; }
  INLINE const T* across(int row, int col) const {
    return &at[row + threadIdx.x % 32 / 16 * 8 + threadIdx.x % 8][col + threadIdx.x % 16 / 8 * 8];
  }

  // left loads the square of a left operand at row m and column k. Flipped says that the tile holds its transpose.
  template <bool Flipped> INLINE void left(u32 (&a)[4], int m, int k) const {
    if constexpr (Flipped) ldmatrix_x4_trans(a, across(k, m));
    else ldmatrix_x4(a, down(m, k));
  }

  // right loads that of a right operand: b[0] and b[1] for eight columns, and b[2] and b[3] for the next eight.
  template <bool Flipped> INLINE void right(u32 (&b)[4], int k, int n) const {
    if constexpr (Flipped) ldmatrix_x4(b, across(n, k));
    else ldmatrix_x4_trans(b, down(k, n));
  }
};

// stream calls use(start, stage) for start = first, first + Step, ... below end,
// while fetch(start, stage) brings the next tiles into the other of two stages.
template <int Step, class Fetch, class Use> INLINE void stream(int first, int end, Fetch fetch, Use use) {
  fetch(first, 0);
  copy_commit();
  for (int start = first, stage = 0; start < end; start += Step, stage ^= 1) {
    copy_wait<0>();
    __syncthreads(); // These tiles have come, and every warp has left the ones before.
    if (start + Step < end) fetch(start + Step, stage ^ 1);
    copy_commit();
    use(start, stage);
  }
}

// store_sums stores value(sum, lower, col) for those of a warp's sums that lie
// within rows x cols. Lower is 1 for the lane's second row.
template <int Width, class T, int Count, class Value>
INLINE void store_sums(T* out, i64 stride, int rows, int cols, const float (&sums)[Count][4], Value value) {
#pragma unroll
  for (int i = 0; i < 2 * Count; i++) {
    const int n = i / 2, lower = i % 2, row = threadIdx.x % 32 / 4 + 8 * lower, col = 8 * n + threadIdx.x % 4 * 2;
    if (row >= rows || col >= cols) continue;
    T* to = out + row * stride + col;
    const float first = value(sums[n][2 * lower], lower, col);
    if constexpr (Width > 1) {
      const float pair[2] = {first, value(sums[n][2 * lower + 1], lower, col + 1)};
      store(to, pair);
    } else {
      put(to, first);
      if (col + 1 < cols) put(to + 1, value(sums[n][2 * lower + 1], lower, col + 1));
    }
  }
}
