// A product without tensor cores, whose operands are given by the address of each element.

// plain_product gives each block 64 x 64 results and Span terms of their sums,
// and each of its 256 threads 4 x 4. Out is [batch, spans, M, N].
template <class R, int M, int N, int K, int Span, bool ADown, class A, class B, class Bias, class T>
INLINE void plain_product(int block, char* shared, A a, B b, Bias bias, T* out) {
  constexpr int Side = 64, Depth = 16, Down = (M + Side - 1) / Side, Across = (N + Side - 1) / Side, Spans = (K + Span - 1) / Span;
  const int left = block % Across * Side, top = block / Across % Down * Side, matrix = block / (Across * Down);
  const int batch = matrix / Spans, first = matrix % Spans * Span, end = min(K, first + Span);
  const int x = threadIdx.x % 16, y = threadIdx.x / 16, across = threadIdx.x % Side, down = threadIdx.x / Side;
  // The padding spreads a column over the banks, and keeps rows aligned for vectors.
  R(*as)[Side + 4] = (R(*)[Side + 4])shared, (*bs)[Side + 4] = as + Depth;
  R sums[4][4], nextA[4], nextB[4];
  fill(sums, R(0));

  // Neighbouring threads read neighbours. The next tiles wait in registers while these are multiplied.
  auto rowOfA = [&](int i) { return ADown ? across : y + 16 * i; };
  auto termOfA = [&](int i) { return ADown ? down + 4 * i : x; };
  auto fetch = [&](int start) {
#pragma unroll
    for (int i = 0; i < 4; i++) {
      const int m = top + rowOfA(i), k = start + termOfA(i), row = start + down + 4 * i;
      nextA[i] = m < M && k < end ? get(a(batch, m, k)) : 0;
      nextB[i] = left + across < N && row < end ? get(b(batch, row, left + across)) : 0;
    }
  };
  fetch(first);
  for (int start = first; start < end; start += Depth) {
    __syncthreads();
#pragma unroll
    for (int i = 0; i < 4; i++) as[termOfA(i)][rowOfA(i)] = nextA[i], bs[down + 4 * i][across] = nextB[i];
    __syncthreads();
    fetch(start + Depth);
    if (top + 4 * y >= M || left + 4 * x >= N) continue;
#pragma unroll
    for (int k = 0; k < Depth; k++) {
      const Vector<R, 4> column = *(const Vector<R, 4>*)&as[k][4 * y], row = *(const Vector<R, 4>*)&bs[k][4 * x];
#pragma unroll
      for (int i = 0; i < 4; i++)
#pragma unroll
        for (int j = 0; j < 4; j++) sums[i][j] += column.at[i] * row.at[j];
    }
  }
#pragma unroll
  for (int i = 0; i < 16; i++) {
    const int m = top + 4 * y + i / 4, n = left + 4 * x + i % 4;
    if (m < M && n < N) put(out + (i64(matrix) * M + m) * N + n, sums[i / 4][i % 4] + bias(n));
  }
}
