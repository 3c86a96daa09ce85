// A product on tensor cores, whose operands are given by the address of each element.

// tensor_product gives each block 128 x Cols results and Span terms of their
// sums, and each of its eight warps 32 x Cols/2. Out is [spans, M, N].
template <class T, int M, int N, int K, int Span, int Cols, bool ADown, int AWidth, int BWidth, int OutWidth, class A, class B, class Bias, class Out>
INLINE void tensor_product(int block, char* shared, A a, B b, Bias bias, Out* out) {
  constexpr int Rows = 128, Depth = 32, Down = (M + Rows - 1) / Rows, Across = (N + Cols - 1) / Cols;
  struct Stage {
    Tile<T, ADown ? Depth : Rows, ADown ? Rows : Depth> a;
    Tile<T, Depth, Cols> b;
  };
  Stage* stages = (Stage*)shared;
  const int left = block % Across * Cols, top = block / Across % Down * Rows, span = block / (Across * Down);
  const int end = min(K, (span + 1) * Span), m = threadIdx.x / 64 * 32, n = threadIdx.x / 32 % 2 * (Cols / 2);
  float sums[2][Cols / 16][4];
  fill(sums[0], 0.0f), fill(sums[1], 0.0f);

  auto fetch = [&](int start, int stage) {
    if constexpr (ADown) stages[stage].a.template fetch<256, AWidth>(end - start, M - top, [&](int k, int i) { return a(0, top + i, start + k); });
    else stages[stage].a.template fetch<256, AWidth>(M - top, end - start, [&](int i, int k) { return a(0, top + i, start + k); });
    stages[stage].b.template fetch<256, BWidth>(end - start, N - left, [&](int k, int j) { return b(0, start + k, left + j); });
  };
  stream<Depth>(span * Span, end, fetch, [&](int, int stage) {
    if (top + m >= M || left + n >= N) return;
#pragma unroll
    for (int k = 0; k < Depth; k += 16) {
      u32 as[2][4], bs[4];
      stages[stage].a.template left<ADown>(as[0], m, k);
      stages[stage].a.template left<ADown>(as[1], m + 16, k);
#pragma unroll
      for (int j = 0; j < Cols / 32; j++) {
        stages[stage].b.template right<false>(bs, k, n + 16 * j);
#pragma unroll
        for (int i = 0; i < 2; i++) mma<T>(sums[i][2 * j], as[i], bs[0], bs[1]), mma<T>(sums[i][2 * j + 1], as[i], bs[2], bs[3]);
      }
    }
  });

#pragma unroll
  for (int i = 0; i < 2; i++) {
    const int row = top + m + 16 * i, col = left + n;
    store_sums<OutWidth>(out + (i64(span) * M + row) * N + col, N, M - row, N - col, sums[i],
                         [&](float sum, int, int j) { return sum + bias(col + j); });
  }
}
