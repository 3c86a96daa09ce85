// Runs the threads of a block as fibers.
//
// A warp runs alone until all of it waits at a barrier or has ended, and only
// then does the next start. A lane runs until it needs the others. That is as
// far from lockstep as CUDA allows, so a missing barrier changes the result in
// one of the two orders.
#include "driver.h"

constexpr int warpLanes = 32, mostThreads = 1024;
constexpr size_t stackBytes = (256 << 10) + 320; // the odd part spreads the stacks over the cache

struct Thread;

// A Collective does a warp-wide instruction for all the lanes that it names.
typedef void Collective(Thread* warp, unsigned lanes);

struct Thread {
  enum { fresh, ready, atCollective, atBarrier, ended } state;
  jmp_buf start, paused;
  HostIndex index;
  Collective* collective;
  unsigned lanes;
  void* operands;
  u64 warpSyncs; // the __syncwarp calls that it has passed since the last barrier

  // An AsyncCopy has been started, and lands when its group is waited for.
  struct AsyncCopy {
    void* to;
    const void* from;
    unsigned bytes;
    int group;
  };
  std::vector<AsyncCopy> copies;
  int groups;
};

HostPlace host_place;
static Thread threads[mostThreads], *running;
static char* stacks;
alignas(1024) static char sharedMemory[228 << 10];
static jmp_buf scheduler, failure;
static const Launch* launched;
static Fault fault;
static u64 barriers; // counts the barriers and blocks of all launches

[[noreturn]] static void fail(int status, const string& reason) {
  const HostIndex block = host_place.block;
  fault.status = status;
  fault.reason = format("block (%u, %u, %u), thread %d: %s", block.x, block.y, block.z, int(running - threads), reason.c_str());
  fault.calls.resize(64);
  fault.calls.resize(backtrace(fault.calls.data(), fault.calls.size()));
  _longjmp(failure, 1);
}

// fiber never returns. Each new thread jumps back to its start.
static void fiber() {
  if (_setjmp(running->start)) launched->enter(launched->arguments.data());
  running->state = Thread::ended;
  _longjmp(scheduler, 1);
}

__attribute__((noinline)) static void makeFiber(char* stack) {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {stack, 0, stackBytes}, context.uc_link = nullptr;
  makecontext(&context, fiber, 0);
  if (!_setjmp(scheduler)) setcontext(&context);
}

static void makeFibers() {
  stacks = (char*)mmap(nullptr, mostThreads * stackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  for (running = threads; running < threads + mostThreads; running++) makeFiber(stacks + (running - threads) * stackBytes);
}

__attribute__((noinline)) static void resume(Thread& thread) {
  running = &thread, host_place.thread = thread.index;
  if (!_setjmp(scheduler)) _longjmp(thread.state == Thread::fresh ? thread.start : thread.paused, 1);
}

static void suspend(decltype(Thread::state) state) {
  running->state = state;
  if (!_setjmp(running->paused)) _longjmp(scheduler, 1);
}

void host_sync_block() { suspend(Thread::atBarrier); }

// join waits until the named lanes have all come, and the collective is done.
static void join(Collective* collective, unsigned lanes, void* operands) {
  if (!(lanes >> (running - threads) % warpLanes & 1)) fail(CUDA_ERROR_ILLEGAL_INSTRUCTION, "a lane is missing from its own mask");
  running->collective = collective, running->lanes = lanes, running->operands = operands;
  suspend(Thread::atCollective);
}

// gather does the collective that a lane waits at, if all the named lanes that have not ended are there.
static bool gather(Thread* warp, int count, const Thread& first) {
  unsigned present = 0;
  for (int lane = 0; lane < count; lane++) {
    const Thread& other = warp[lane];
    if (!(first.lanes >> lane & 1) || other.state == Thread::ended) continue;
    if (other.state != Thread::atCollective || other.collective != first.collective || other.lanes != first.lanes) return false;
    present |= 1u << lane;
  }
  first.collective(warp, present);
  for (int lane = 0; lane < count; lane++)
    if (present >> lane & 1) warp[lane].state = Thread::ready;
  return true;
}

static int nth(int i, int count) { return launched->device->reversed ? count - 1 - i : i; }

// runWarp returns whether any of the warp waits at a barrier.
static bool runWarp(Thread* warp, int count) {
  for (bool moved = true; moved;) {
    for (int i = 0; i < count; i++)
      if (Thread& thread = warp[nth(i, count)]; thread.state <= Thread::ready) resume(thread);
    moved = false;
    for (int lane = 0; lane < count; lane++) moved |= warp[lane].state == Thread::atCollective && gather(warp, count, warp[lane]);
  }
  bool waits = false;
  for (running = warp; running < warp + count; running++) {
    if (running->state == Thread::atCollective) fail(CUDA_ERROR_LAUNCH_TIMEOUT, "it waits for lanes of its warp that never come");
    if (running->state == Thread::atBarrier) waits = true, running->state = Thread::ready, running->warpSyncs = 0;
  }
  return waits;
}

static void runBlock(int count) {
  memset(sharedMemory, poison, launched->sharedBytes);
  for (Thread* thread = threads; thread < threads + count; thread++)
    thread->state = Thread::fresh, thread->warpSyncs = 0, thread->groups = 0, thread->copies.clear();
  const int warps = (count + warpLanes - 1) / warpLanes;
  for (bool waits = true; waits;) {
    waits = false, barriers++;
    for (int i = 0; i < warps; i++) {
      const int first = nth(i, warps) * warpLanes;
      waits |= runWarp(threads + first, std::min(warpLanes, count - first));
    }
  }
}

static HostIndex unflatten(u64 i, HostIndex sizes) { return {unsigned(i % sizes.x), unsigned(i / sizes.x % sizes.y), unsigned(i / sizes.x / sizes.y)}; }
static u64 volume(HostIndex sizes) { return u64(sizes.x) * sizes.y * sizes.z; }

__attribute__((noinline)) static void runGrid(const Launch& launch) {
  const u64 blocks = volume(launch.blocks), count = volume(launch.threads);
  for (u64 i = 0; i < count; i++) threads[i].index = unflatten(i, launch.threads);
  for (u64 i = 0; i < blocks; i++) {
    host_place.block = unflatten(launch.device->reversed ? blocks - 1 - i : i, launch.blocks);
    runBlock(count);
  }
}

void run(const Launch& launch) {
  if (!stacks) makeFibers();
  launched = &launch, host_place = {{}, {}, launch.threads, launch.blocks, sharedMemory};
  if (_setjmp(failure)) throw fault;
  runGrid(launch);
}
