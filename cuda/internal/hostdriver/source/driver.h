// What the parts of the host driver share. They are compiled as one file, and
// against NVIDIA's headers, which hold each function to its real signature.
#pragma once

#include <cublasLt.h>
#include <cuda.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <nvrtc.h>
#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdarg>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "calls.h"

using std::string;
typedef unsigned long long u64;

// Memory that nobody has written reads as NaN in every floating-point type.
constexpr int poison = 0xff;

__attribute__((format(printf, 1, 2))) inline string format(const char* pattern, ...) {
  char text[2048];
  va_list arguments;
  va_start(arguments, pattern);
  vsnprintf(text, sizeof text, pattern, arguments);
  va_end(arguments);
  return text;
}

inline double seconds() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

// A Refusal is thrown, and becomes the status of the call.
struct Refusal {
  int status;
  string reason;
};

inline void require(bool holds, int status, const char* reason) {
  if (!holds) throw Refusal{status, reason};
}

// One call runs at a time, and so does one kernel.
inline std::mutex turn;
inline thread_local string lastReason;

template <class Status = CUresult, class Body> Status unlocked(Body body) {
  try {
    body();
    return Status(0);
  } catch (const Refusal& refusal) {
    lastReason = refusal.reason;
    return Status(refusal.status);
  }
}

template <class Status = CUresult, class Body> Status call(Body body) {
  std::lock_guard<std::mutex> held(turn);
  return unlocked<Status>(body);
}

// Handles keeps the live objects of a type, so that a stale handle is refused.
template <class T, int Status = CUDA_ERROR_INVALID_HANDLE> struct Handles {
  std::set<T*> live;

  T* add(T object) { return *live.insert(new T(std::move(object))).first; }
  T& operator[](const void* handle) {
    require(live.count((T*)handle), Status, "the handle is null, destroyed, or of another kind");
    return *(T*)handle;
  }
  void remove(const void* handle) { delete live.extract(&(*this)[handle]).value(); }
};

// Allocations maps the start of each allocation to its size.
struct Allocations : std::map<u64, size_t> {
  bool hold(u64 address, size_t bytes) const {
    auto at = upper_bound(address);
    return at != begin() && (--at, address - at->first + bytes <= at->second);
  }
};

// A device is its own primary context.
struct CUctx_st {
  string name;
  int capability;
  bool reversed, checked;
  size_t memory, used = 0;
  Allocations allocations = {};

  int multiprocessors() const { return capability == 75 ? 40 : 108; }
  int mostShared() const { return (capability == 75 ? 64 : capability == 80 ? 163 : capability == 90 ? 227 : 99) << 10; }
};
typedef CUctx_st Device;

// current returns the device of the thread's context.
Device& current();

typedef std::function<void()> Task;

// enqueue puts a task on a stream, or in the graph that it is capturing.
void enqueue(CUstream stream, Task task);

// forbidInCapture refuses a call that may wait for the device, if the thread is capturing.
void forbidInCapture();

// A Launch is one run of a kernel.
struct Launch {
  const Device* device;
  void (*enter)(const u64*);
  HostIndex blocks, threads;
  unsigned sharedBytes;
  std::vector<u64> arguments;
};

// A Fault is what went wrong in a kernel, and the return addresses that led there.
struct Fault : Refusal {
  std::vector<void*> calls;
};

// run runs every thread of a launch, or throws a Fault.
void run(const Launch& launch);

// checkAccess faults unless the running thread may access the bytes.
void checkAccess(const void* address, size_t bytes, bool writes);
