// A product without tensor cores, whose operands are given by the address of each element.

// plain_product gives each block 64 x 64 results and Span terms of their sums,
// and each of its 256 threads 4 x 4. Out is [batch, spans, M, N].
template <class R, int M, int N, int K, int Span, bool ADown, class A, class B, class Bias, class T>
INLINE void plain_product(int block, char* shared, A a, B b, Bias bias, T* out) {
  constexpr int Side = 64, Depth = 16, Down = (M + Side - 1) / Side, Across = (N + Side - 1) / Side, Spans = (K + Span - 1) / Span;
  const int left = block % Across * Side, top = block / Across % Down * Side, matrix = block / (Across * Down);
  const int batch = matrix / Spans, first = matrix % Spans * Span, end = min(K, first + Span);
  const int x = threadIdx.x % 16, y = threadIdx.x / 16;
  R(*as)[Side + 1] = (R(*)[Side + 1])shared, (*bs)[Side + 1] = as + Depth;
  R sums[4][4];
  fill(sums, R(0));
  for (int start = first; start < end; start += Depth) {
    __syncthreads();
#pragma unroll
    for (int i = 0; i < 4; i++) {
      const int across = threadIdx.x % Side, down = threadIdx.x / Side + 4 * i;
      const int m = ADown ? across : y + 16 * i, k = ADown ? down : x; // neighbouring threads read neighbours
      as[k][m] = top + m < M && start + k < end ? get(a(batch, top + m, start + k)) : 0;
      bs[down][across] = left + across < N && start + down < end ? get(b(batch, start + down, left + across)) : 0;
    }
    __syncthreads();
#pragma unroll 4
    for (int k = 0; k < Depth; k++)
#pragma unroll
      for (int i = 0; i < 16; i++) sums[i / 4][i % 4] += as[k][y + i / 4 * 16] * bs[k][x + i % 4 * 16];
  }
#pragma unroll
  for (int i = 0; i < 16; i++) {
    const int m = top + y + i / 4 * 16, n = left + x + i % 4 * 16;
    if (m < M && n < N) put(out + (i64(matrix) * M + m) * N + n, sums[i / 4][i % 4] + bias(n));
  }
}
