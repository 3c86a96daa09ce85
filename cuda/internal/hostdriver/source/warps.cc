// Instructions of a whole warp, and asynchronous copies, as the PTX manual lays them out.
#include "driver.h"

template <class T> static T& operandsOf(Thread& thread) { return *(T*)thread.operands; }

template <class Visit> static void eachLane(unsigned lanes, Visit visit) {
  for (; lanes; lanes &= lanes - 1) visit(__builtin_ctz(lanes));
}

void host_sync_warp(unsigned lanes) {
  join([](Thread* warp, unsigned present) { eachLane(present, [&](int lane) { warp[lane].warpSyncs++; }); }, lanes, nullptr);
}

u64 host_shuffle(unsigned lanes, u64 value, unsigned from) {
  struct Shuffle { u64 given, taken; unsigned from; } mine = {value, 0, from};
  join([](Thread* warp, unsigned present) {
    eachLane(present, [&](int lane) {
      Shuffle& to = operandsOf<Shuffle>(warp[lane]);
      to.taken = present >> to.from & 1 ? operandsOf<Shuffle>(warp[to.from]).given : ~0ull;
    });
  }, lanes, &mine);
  return mine.taken;
}

unsigned host_ballot(unsigned lanes, bool vote) {
  unsigned mine = vote;
  join([](Thread* warp, unsigned present) {
    unsigned votes = 0;
    eachLane(present, [&](int lane) { votes |= operandsOf<unsigned>(warp[lane]) << lane; });
    eachLane(present, [&](int lane) { operandsOf<unsigned>(warp[lane]) = votes; });
  }, lanes, &mine);
  return mine;
}

static void requireWholeWarp(unsigned present) {
  if (present != ~0u) fail(CUDA_ERROR_ILLEGAL_INSTRUCTION, "ldmatrix and mma need all 32 lanes");
}

static void requireAligned(const void* address) {
  if (u64(address) % 16) fail(CUDA_ERROR_MISALIGNED_ADDRESS, "an address is not aligned to 16 bytes");
}

static void requireSharedRow(const void* row, bool writes) {
  requireAligned(row);
  if (u64(row) - u64(sharedMemory) >= launched->sharedBytes / 16 * 16) fail(CUDA_ERROR_ILLEGAL_ADDRESS, "16 bytes lie outside shared memory");
  if (launched->device->checked) checkAccess(row, 16, writes);
}

// Lane 8m + r names row r of matrix m. Of each matrix a lane takes the two
// elements of row lane/4 from column lane%4*2 on, or those of the transpose.
void host_ldmatrix(unsigned* to, const void* row, int matrices, bool transposed) {
  struct Load { unsigned* to; const unsigned short* row; int matrices; bool transposed; } mine = {to, (const unsigned short*)row, matrices, transposed};
  // Before sm_80 the lanes that name no row need a valid address too.
  if ((running - threads) % warpLanes < 8 * matrices || launched->device->capability < 80) requireSharedRow(row, false);
  join([](Thread* warp, unsigned present) {
    requireWholeWarp(present);
    for (int lane = 0; lane < warpLanes; lane++) {
      const Load& load = operandsOf<Load>(warp[lane]);
      for (int m = 0; m < load.matrices; m++) {
        auto at = [&](int row, int col) -> unsigned {
          return operandsOf<Load>(warp[8 * m + (load.transposed ? col : row)]).row[load.transposed ? row : col];
        };
        load.to[m] = at(lane / 4, lane % 4 * 2) | at(lane / 4, lane % 4 * 2 + 1) << 16;
      }
    }
  }, ~0u, &mine);
}

// With g = lane/4 and t = lane%4*2, register i of a lane holds A[g + 8(i%2)][t + 8(i/2)]
// and the element to its right, or B[t + 8i][g] and the one below. Sum i is C[g + 8(i/2)][t + i%2].
void host_mma(float* sums, const unsigned* a, const unsigned* b, int depth, bool bf16) {
  struct Product { float* sums; const unsigned *a, *b; int depth; bool bf16; } mine = {sums, a, b, depth, bf16};
  join([](Thread* warp, unsigned present) {
    requireWholeWarp(present);
    const Product& first = operandsOf<Product>(*warp);
    auto widen = [&](unsigned pair, int half) { return first.bf16 ? fromBf16(pair >> 16 * half) : fromF16(pair >> 16 * half); };
    float left[16][16], right[16][8], result[16][8] = {};
    for (int lane = 0; lane < warpLanes; lane++) {
      const Product& p = operandsOf<Product>(warp[lane]);
      for (int half = 0, g = lane / 4, t = lane % 4 * 2; half < 2; half++) {
        for (int i = 0; i < first.depth / 4; i++) left[g + 8 * (i % 2)][t + 8 * (i / 2) + half] = widen(p.a[i], half);
        for (int i = 0; i < first.depth / 8; i++) right[t + 8 * i + half][g] = widen(p.b[i], half);
      }
    }
    for (int k = 0; k < first.depth; k++)
      for (int m = 0; m < 16; m++)
        for (int n = 0; n < 8; n++) result[m][n] += left[m][k] * right[k][n];
    for (int lane = 0; lane < warpLanes; lane++)
      for (int i = 0; i < 4; i++) operandsOf<Product>(warp[lane]).sums[i] += result[lane / 4 + 8 * (i / 2)][lane % 4 * 2 + i % 2];
  }, ~0u, &mine);
}

// The destination is spoiled at once and filled at the wait, since the real copy may land at any time between.
void host_copy_async(void* shared, const void* global, unsigned bytes) {
  requireSharedRow(shared, true);
  requireAligned(global);
  if (bytes && launched->device->checked) checkAccess(global, bytes, false);
  memset(shared, poison, 16);
  running->copies.push_back({shared, global, bytes, running->groups});
}

void host_copy_commit() { running->groups++; }

void host_copy_wait(int pending) {
  auto& copies = running->copies;
  auto copy = copies.begin();
  for (; copy != copies.end() && copy->group < running->groups - pending; ++copy) {
    requireSharedRow(copy->to, true);
    memcpy(memset(copy->to, 0, 16), copy->from, copy->bytes);
  }
  copies.erase(copies.begin(), copy);
}
