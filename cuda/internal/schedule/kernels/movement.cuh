// Rows of a table, by index. Blocks have 256 threads.

// gather_rows gives each thread one vector of to [Count, Cols].
template <i64 Count, int Rows, int Cols, int Width, class T>
INLINE void gather_rows(int block, T* to, const T* table, const int* index) {
  const i64 at = (block * 256ll + threadIdx.x) * Width;
  if (at >= Count * Cols) return;
  const int row = index[at / Cols];
  Vector<T, Width> found = {};
  if (0 <= row && row < Rows) found = *(const Vector<T, Width>*)(table + i64(row) * Cols + at % Cols);
  *(Vector<T, Width>*)(to + at) = found;
}

// scatter_rows gives each block a tile of one row of the table. Its eight warps
// search an eighth of the indices each, so no two threads add to one element.
template <class R, int Count, int Cols, int Steps, int Width, class T>
INLINE void scatter_rows(int block, char* shared, T* to, const T* base, const int* index, const T* rows) {
  constexpr int Tile = Steps * 32 * Width, Tiles = (Cols + Tile - 1) / Tile, Share = (Count + 255) / 256 * 32;
  const int row = block / Tiles, first = block % Tiles * Tile, lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  R sums[Steps][Width];
  fill(sums, R(0));
  auto add = [&](const T* from) {
#pragma unroll
    for (int n = 0; n < Steps; n++) {
      const int col = first + (n * 32 + lane) * Width;
      if (col >= Cols) continue;
      R x[Width];
      load(x, from + col);
#pragma unroll
      for (int v = 0; v < Width; v++) sums[n][v] += x[v];
    }
  };
  if (warp == 0) add(base + i64(row) * Cols);
  for (int start = warp * Share; start < min(Count, (warp + 1) * Share); start += 32) {
    u32 found = __ballot_sync(0xffffffff, start + lane < Count && index[start + lane] == row);
    for (; found != 0; found &= found - 1) add(rows + i64(start + __ffs(found) - 1) * Cols);
  }
  fold_slots<Sum, 32, 8>(sums, shared, to + i64(row) * Cols, first, Cols);
}
