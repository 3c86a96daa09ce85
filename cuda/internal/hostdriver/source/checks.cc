// What a checked device does at each access that the compiler has instrumented.
// GCC's own run-time library would have to be preloaded into every process,
// and knows neither the device's allocations nor its barriers.
// GCC reports only the first of two adjacent accesses to one address, so the
// write of `x += y` counts as a read.
#include "driver.h"

// A Touch says who last read, or wrote, a byte of shared memory.
struct Touch {
  u64 barrier, warpSyncs;
  int thread;

  bool racesWith(const Touch& now) const {
    return barrier == now.barrier && thread != now.thread && (thread / warpLanes != now.thread / warpLanes || warpSyncs == now.warpSyncs);
  }
};

static void checkRace(size_t offset, size_t bytes, bool writes) {
  static struct { Touch read, written; } touches[sizeof sharedMemory];
  const Touch now = {barriers, running->warpSyncs, int(running - threads)};
  for (size_t i = offset; i < offset + bytes; i++) {
    auto& [read, written] = touches[i];
    if (const Touch* other = written.racesWith(now) ? &written : writes && read.racesWith(now) ? &read : nullptr)
      fail(CUDA_ERROR_LAUNCH_FAILED, format("it races with thread %d for byte %zu of shared memory; a barrier is missing", other->thread, i));
    if (writes) written = now;
    else if (!read.racesWith(now)) read = now; // another thread's read stays on record
  }
}

void checkAccess(const void* address, size_t bytes, bool writes) {
  auto within = [&](const void* start, size_t size) { return bytes <= size && u64(address) - u64(start) <= size - bytes; };
  if (within(stacks + (running - threads) * stackBytes, stackBytes) || within(&host_place, sizeof host_place)) return;
  if (within(sharedMemory, launched->sharedBytes)) return checkRace((char*)address - sharedMemory, bytes, writes);
  if (launched->device->allocations.hold(u64(address), bytes)) return;
  if (!writes && within(launched->arguments.data(), launched->arguments.size() * sizeof(u64))) return;
  Dl_info owner, kernel;
  if (!writes && dladdr(address, &owner) && dladdr((void*)launched->enter, &kernel) && owner.dli_fbase == kernel.dli_fbase) return; // a constant
  fail(CUDA_ERROR_ILLEGAL_ADDRESS, format("it %s %zu bytes out of range of %s", writes ? "writes" : "reads", bytes,
                                          within(sharedMemory, sizeof sharedMemory) ? "shared memory" : "every allocation"));
}

extern "C" {
#define ACCESS(bytes) \
  void __asan_load##bytes##_noabort(void* address) { checkAccess(address, bytes, false); } \
  void __asan_store##bytes##_noabort(void* address) { checkAccess(address, bytes, true); }
ACCESS(1) ACCESS(2) ACCESS(4) ACCESS(8) ACCESS(16)
#undef ACCESS
void __asan_loadN_noabort(void* address, size_t bytes) { checkAccess(address, bytes, false); }
void __asan_storeN_noabort(void* address, size_t bytes) { checkAccess(address, bytes, true); }
void __asan_handle_no_return() {}

void __ubsan_handle_type_mismatch_v1(void*, void*) { fail(CUDA_ERROR_MISALIGNED_ADDRESS, "an address is not aligned for its type"); }
void __ubsan_handle_out_of_bounds(void*, void*) { fail(CUDA_ERROR_ILLEGAL_ADDRESS, "an index is out of range of its array"); }
}
