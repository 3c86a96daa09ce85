// Flash attention (Dao 2023, "FlashAttention-2"), for the formulas of named.Block.
//
// A block of four warps owns 64 positions of one head, and streams the other
// positions past them. Scores and weights stay in registers.

// Heads is the sizes of an attention, and one block's place in it. Weights whose hash is below DropBelow are dropped.
template <class Element, int Batch, int HeadCount, int Positions, int Depth, int StreamedRows, int Width, u32 DropBelow> struct Heads {
  typedef Element T;
  static constexpr int Time = Positions, Count = HeadCount, Streamed = StreamedRows, Tiles = (Time + 63) / 64;
  static constexpr int Padded = (Depth + 15) / 16 * 16, Wide = Count * Depth; // Wide is the distance from q to k, and from k to v
  typedef Tile<T, 64, Padded> Own;
  typedef Tile<T, Streamed, Padded> Other;
  typedef float Scores[Streamed / 8][4]; // a warp's 16 positions by the streamed ones
  typedef float Sums[Padded / 8][4];     // a warp's 16 positions by the depth

  int sequence, head, job;
  float temperature, keptScale;
  u32 randomKey;

  INLINE Heads(int block, float temperature, u32 randomKey, float keptScale)
      : sequence(block / Count % Batch), head(block % Count), job(block / (Batch * Count)),
        temperature(temperature), keptScale(keptScale), randomKey(randomKey) {}

  // row finds a position of this head in an array [batch*time, Parts*Wide].
  template <int Parts, class P> INLINE P* row(P* array, int position) const {
    return array + (i64(sequence) * Time + position) * (Parts * Wide) + head * Depth;
  }
  INLINE i64 normalizerOf(int query) const { return (i64(sequence) * Count + head) * Time + query; }

  template <int Parts, class Destination> INLINE void fetch(Destination& tile, const T* array, int first) const {
    const T* corner = row<Parts>(array, first);
    tile.template fetch<128, Width>(Time - first, Depth, [=](int i, int j) { return corner + i * (Parts * Wide) + j; });
  }

  // fetchPair fetches k and v if OfKeys, and else q and the gradient.
  template <bool OfKeys, class Destination> INLINE void fetchPair(Destination (&pair)[2], const T* qkv, const T* grad, int first) const {
    if constexpr (OfKeys) fetch<3>(pair[0], qkv + Wide, first), fetch<3>(pair[1], qkv + 2 * Wide, first);
    else fetch<3>(pair[0], qkv, first), fetch<1>(pair[1], grad, first);
  }

  template <int Parts, class Value> INLINE void save(T* array, int first, const Sums& sums, Value value) const {
    store_sums<Width>(row<Parts>(array, first), Parts * Wide, Time - first, Depth, sums, value);
  }

  INLINE u32 keyOf(int query) const { return DropBelow ? hash_key(randomKey, query) : 0; }

  // kept is what dropout multiplies a weight by.
  INLINE float kept(u32 queryKey, int key) const { return DropBelow && hash_key(queryKey, key) < DropBelow ? 0 : keptScale; }

  // compare sets scores to the warp's rows of own, times the transpose of other.
  static INLINE void compare(Scores& scores, const Own& own, const Other& other) {
    fill(scores, 0.0f);
#pragma unroll
    for (int k = 0; k < Padded; k += 16) {
      u32 a[4], b[4];
      own.template left<false>(a, threadIdx.x / 32 * 16, k);
#pragma unroll
      for (int n = 0; n < Streamed / 8; n += 2) {
        other.template right<true>(b, k, 8 * n);
        mma<T>(scores[n], a, b[0], b[1]), mma<T>(scores[n + 1], a, b[2], b[3]);
      }
    }
  }

  // mix adds weights times other to sums. Two tiles of sums lie in the lanes just as a left operand must.
  static INLINE void mix(Sums& sums, const Scores& weights, const Other& other) {
#pragma unroll
    for (int k = 0; k < Streamed / 8; k += 2) {
      u32 a[4], b[4];
#pragma unroll
      for (int i = 0; i < 4; i++) a[i] = pack<T>(weights[k + i / 2][i % 2 * 2], weights[k + i / 2][i % 2 * 2 + 1]);
#pragma unroll
      for (int n = 0; n < Padded / 8; n += 2) {
        other.template right<false>(b, 8 * k, 8 * n);
        mma<T>(sums[n], a, b[0], b[1]), mma<T>(sums[n + 1], a, b[2], b[3]);
      }
    }
  }

  // each calls visit(n, i, lower, column) for a lane's scores[n][i]. Lower is 1 in its second row.
  template <class Visit> static INLINE void each(Visit visit) {
#pragma unroll
    for (int j = 0; j < Streamed / 2; j++) visit(j / 4, j % 4, j % 4 / 2, j / 4 * 8 + int(threadIdx.x % 4 * 2) + j % 2);
  }
};

INLINE float fast_exp(float x) { return fast_exp2(x * 1.44269504f); }

// attention is Block.Mix. It rescales its sums whenever a query meets a larger score.
template <class H, class T> INLINE void attention(H h, char* shared, const T* qkv, T* mixed, float* normalizers) {
  struct Memory {
    typename H::Own q;
    typename H::Other kv[2][2]; // for each stage
  }& tiles = *(Memory*)shared;
  const float none = __uint_as_float(0xff800000u);
  const int first = (H::Tiles - 1 - h.job) * 64; // the longest jobs start first
  const int warpFirst = first + threadIdx.x / 32 * 16, query = warpFirst + threadIdx.x % 32 / 4;
  const u32 keys[2] = {h.keyOf(query), h.keyOf(query + 8)};
  float top[2] = {none, none}, total[2] = {0, 0};
  typename H::Sums sums;
  fill(sums, 0.0f);

  h.template fetch<3>(tiles.q, qkv, first);
  auto fetch = [&](int start, int stage) { h.template fetchPair<true>(tiles.kv[stage], qkv, nullptr, start); };
  stream<H::Streamed>(0, min(first + 64, int(H::Time)), fetch, [&](int start, int stage) {
    if (start > warpFirst + 15 || warpFirst >= H::Time) return;
    typename H::Scores scores;
    H::compare(scores, tiles.q, tiles.kv[stage][0]);
    float next[2] = {top[0], top[1]}, shrink[2];
    if (start + H::Streamed > warpFirst + 1) // only a tile on the diagonal needs the mask
      H::each([&](int n, int i, int lower, int column) {
        if (start + column > query + 8 * lower) scores[n][i] = none;
      });
    H::each([&](int n, int i, int lower, int) { next[lower] = fmaxf(next[lower], scores[n][i]); });
#pragma unroll
    for (int lower = 0; lower < 2; lower++) {
      next[lower] = fold_lanes<Largest, 4>(next[lower], shared);
      shrink[lower] = fast_exp((top[lower] - next[lower]) * h.temperature);
      top[lower] = next[lower], total[lower] *= shrink[lower];
    }
#pragma unroll
    for (int j = 0; j < H::Padded / 2; j++) sums[j / 4][j % 4] *= shrink[j % 4 / 2];
    H::each([&](int n, int i, int lower, int column) {
      const float weight = fast_exp2((scores[n][i] - top[lower]) * (h.temperature * 1.44269504f));
      total[lower] += weight;
      scores[n][i] = weight * h.kept(keys[lower], start + column);
    });
    H::mix(sums, scores, tiles.kv[stage][1]);
  });

  float share[2];
#pragma unroll
  for (int lower = 0; lower < 2; lower++) {
    total[lower] = fold_lanes<Sum, 4>(total[lower], shared);
    share[lower] = 1 / total[lower];
    if (threadIdx.x % 4 == 0 && query + 8 * lower < H::Time)
      normalizers[h.normalizerOf(query + 8 * lower)] = top[lower] * h.temperature + logf(total[lower]);
  }
  h.template save<1>(mixed, warpFirst, sums, [&](float sum, int lower, int) { return sum * share[lower]; });
}

// Note is what the gradient needs to know of a query.
struct alignas(16) Note {
  float normalizer, mean;
  u32 key;
};

// attention_side is Block.Gradients for the 64 positions from first on: as keys
// and values if OfKeys, and else as queries. The two sides mirror each other.
// Each computes the weights for itself, so that no sum is shared between blocks.
template <bool OfKeys, class H, class T>
INLINE void attention_side(H h, int first, char* shared, const T* qkv, const T* grad, const float* normalizers, const float* means, T* out) {
  struct Memory {
    typename H::Own own[2];        // k and v, or q and grad
    typename H::Other other[2][2]; // the other pair, for each stage
    Note notes[2][H::Streamed];
  }& tiles = *(Memory*)shared;
  const int warpFirst = first + threadIdx.x / 32 * 16, position = warpFirst + threadIdx.x % 32 / 4;
  auto note = [&](int query) {
    query = min(query, H::Time - 1);
    return Note{normalizers[h.normalizerOf(query)], means[(i64(h.sequence) * H::Time + query) * H::Count + h.head], h.keyOf(query)};
  };
  Note own[2] = {};
  typename H::Sums sums[2]; // of dk and dv, or of dq alone
  fill(sums[0], 0.0f), fill(sums[1], 0.0f);

  h.template fetchPair<OfKeys>(tiles.own, qkv, grad, first);
  if constexpr (!OfKeys) own[0] = note(position), own[1] = note(position + 8);
  auto fetch = [&](int start, int stage) {
    h.template fetchPair<!OfKeys>(tiles.other[stage], qkv, grad, start);
    if (OfKeys && threadIdx.x < H::Streamed) tiles.notes[stage][threadIdx.x] = note(start + threadIdx.x);
  };
  stream<H::Streamed>(OfKeys ? first : 0, OfKeys ? int(H::Time) : min(first + 64, int(H::Time)), fetch, [&](int start, int stage) {
    if (warpFirst >= H::Time || (OfKeys ? start + H::Streamed <= warpFirst : start > warpFirst + 15)) return;
    typename H::Scores weights, slopes;
    H::compare(weights, tiles.own[0], tiles.other[stage][0]);
    H::compare(slopes, tiles.own[1], tiles.other[stage][1]);
    H::each([&](int n, int i, int lower, int column) {
      const int query = OfKeys ? start + column : position + 8 * lower, key = OfKeys ? position + 8 * lower : start + column;
      const Note of = OfKeys ? tiles.notes[stage][column] : own[lower];
      const float weight = key <= query && query < H::Time ? fast_exp(weights[n][i] * h.temperature - of.normalizer) : 0;
      const float kept = h.kept(of.key, key);
      weights[n][i] = weight * kept;
      slopes[n][i] = (slopes[n][i] * kept - of.mean) * weight * h.temperature;
    });
    H::mix(sums[0], slopes, tiles.other[stage][0]);
    if constexpr (OfKeys) H::mix(sums[1], weights, tiles.other[stage][1]);
  });

  auto asItIs = [](float sum, int, int) { return sum; };
  h.template save<3>(out + (OfKeys ? H::Wide : 0), warpFirst, sums[0], asItIs);
  if constexpr (OfKeys) h.template save<3>(out + 2 * H::Wide, warpFirst, sums[1], asItIs);
}

template <class H, class T>
INLINE void attention_gradient(H h, char* shared, const T* qkv, const T* grad, const float* normalizers, const float* means, T* out) {
  const int tile = h.job / 2; // the longest jobs of both sides start first
  if (h.job % 2 == 0) attention_side<true>(h, tile * 64, shared, qkv, grad, normalizers, means, out);
  else attention_side<false>(h, (H::Tiles - 1 - tile) * 64, shared, qkv, grad, normalizers, means, out);
}
