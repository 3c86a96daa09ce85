// Streams, events and graphs.
//
// Work runs as late as CUDA allows, when the host waits for it, so a missing
// wait gives a wrong result every time. A reversed device first runs whatever
// is ready on its other streams, which shows work that starts too early.
#include "driver.h"

struct Queue;

// A Mark is the place in a queue after its first count entries.
struct Mark {
  std::shared_ptr<Queue> queue;
  u64 count;
};

struct Queue {
  struct Entry {
    Task task;
    Mark after;
  };
  const Device* device;
  std::deque<Entry> waiting = {};
  u64 done = 0;
  Refusal fault = {}; // The real driver spoils the whole context. Here other tests share it.
};

// Progress counts the captured tasks of each stream that something comes after.
typedef std::map<CUstream, int> Progress;

struct Capture {
  CUstream origin;
  std::vector<Task> tasks = {};
  bool spoiled = false, ended = false;
};

struct CUstream_st {
  std::shared_ptr<Queue> queue;
  std::shared_ptr<Capture> capture = {};
  Progress progress = {};

  Mark end() const { return {queue, queue->done + queue->waiting.size()}; }
};

struct CUevent_st {
  Mark mark;
  std::shared_ptr<double> time;
  std::shared_ptr<Capture> capture;
  Progress progress;
};

struct CUgraph_st { std::vector<Task> tasks; };
struct CUgraphExec_st { std::shared_ptr<std::vector<Task>> tasks; };

static Handles<CUstream_st> streams;
static Handles<CUevent_st> events;
static Handles<CUgraph_st> graphs;
static Handles<CUgraphExec_st> executables;
static thread_local std::shared_ptr<Capture> threadCapture;

static bool reached(const Mark& mark) { return !mark.queue || mark.queue->done >= mark.count; }

static void step(Queue& queue) {
  const Queue::Entry entry = std::move(queue.waiting.front());
  queue.waiting.pop_front();
  queue.done++;
  if (entry.after.queue && !queue.fault.status) queue.fault = entry.after.queue->fault;
  try {
    if (entry.task && !queue.fault.status) entry.task();
  } catch (const Refusal& fault) {
    queue.fault = fault;
  }
}

static void advance(const Mark mark) {
  while (!reached(mark)) {
    advance(mark.queue->waiting.front().after);
    for (CUstream stream : streams.live) {
      Queue& other = *stream->queue;
      if (!other.device->reversed || other.device != mark.queue->device || &other == mark.queue.get()) continue;
      while (!other.waiting.empty() && reached(other.waiting.front().after)) step(other);
    }
    if (!reached(mark)) step(*mark.queue);
  }
}

static void await(const Mark& mark) {
  advance(mark);
  if (mark.queue && mark.queue->fault.status) throw mark.queue->fault;
}

static void refuseIn(const std::shared_ptr<Capture>& capture, int status, const char* reason) {
  if (!capture || capture->ended) return;
  capture->spoiled = true;
  throw Refusal{status, reason};
}

void forbidInCapture() { refuseIn(threadCapture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the call is not allowed during capture"); }

// usable returns a stream that can take work.
static CUstream_st& usable(CUstream handle) {
  CUstream_st& stream = streams[handle];
  require(stream.queue->device == &current(), CUDA_ERROR_INVALID_HANDLE, "the stream belongs to another context");
  if (stream.queue->fault.status) throw stream.queue->fault;
  require(!stream.capture || !stream.capture->spoiled, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "an earlier error spoiled the capture");
  return stream;
}

void enqueue(CUstream handle, Task task) {
  CUstream_st& stream = usable(handle);
  if (!stream.capture) return stream.queue->waiting.push_back({std::move(task), {}});
  stream.capture->tasks.push_back(std::move(task));
  stream.progress[handle]++;
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return call([&] {
    require(flags == CU_STREAM_NON_BLOCKING, CUDA_ERROR_NOT_SUPPORTED, "the host driver has no default stream to block on");
    *stream = streams.add({std::make_shared<Queue>(Queue{&current()})});
  });
}

CUresult cuStreamDestroy(CUstream stream) { return call([&] { advance(streams[stream].end()), streams.remove(stream); }); }

CUresult cuStreamSynchronize(CUstream stream) {
  return call([&] {
    refuseIn(streams[stream].capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "a capturing stream cannot be waited for");
    forbidInCapture();
    await(usable(stream).end());
  });
}

CUresult cuEventCreate(CUevent* event, unsigned) { return call([&] { current(), *event = events.add({}); }); }
CUresult cuEventDestroy(CUevent event) { return call([&] { events.remove(event); }); }

CUresult cuEventRecord(CUevent handle, CUstream on) {
  return call([&] {
    CUevent_st& event = events[handle];
    CUstream_st& stream = usable(on);
    event = {{}, std::make_shared<double>(), stream.capture, stream.progress};
    if (stream.capture) return;
    enqueue(on, [time = event.time] { *time = seconds(); });
    event.mark = stream.end();
  });
}

CUresult cuStreamWaitEvent(CUstream on, CUevent handle, unsigned) {
  return call([&] {
    const CUevent_st& event = events[handle];
    CUstream_st& stream = usable(on);
    if (event.time && event.capture != stream.capture)
      refuseIn(stream.capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION, "a capturing stream cannot wait for work outside its graph");
    if (!event.capture) return stream.queue->waiting.push_back({nullptr, event.mark});
    require(!event.capture->ended, CUDA_ERROR_INVALID_VALUE, "the event was recorded in a capture that has ended");
    stream.capture = event.capture;
    for (auto [other, count] : event.progress) stream.progress[other] = std::max(stream.progress[other], count);
  });
}

static const CUevent_st& observable(CUevent handle) {
  const CUevent_st& event = events[handle];
  refuseIn(event.capture, CUDA_ERROR_CAPTURED_EVENT, "the event was recorded during capture");
  require(!event.capture, CUDA_ERROR_INVALID_VALUE, "the event was recorded in a capture that has ended");
  forbidInCapture();
  return event;
}

CUresult cuEventSynchronize(CUevent event) { return call([&] { await(observable(event).mark); }); }

// The work runs after the first query that it fails, so polling ends.
CUresult cuEventQuery(CUevent event) {
  return call([&] {
    const bool ready = reached(observable(event).mark);
    await(event->mark);
    require(ready, CUDA_ERROR_NOT_READY, "the event has not been reached");
  });
}

#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return call([&] {
    require(observable(start).time && observable(end).time, CUDA_ERROR_INVALID_HANDLE, "an event was never recorded");
    require(reached(start->mark) && reached(end->mark), CUDA_ERROR_NOT_READY, "an event has not been reached");
    *milliseconds = 1000 * (*end->time - *start->time);
  });
}

CUresult cuStreamBeginCapture(CUstream on, CUstreamCaptureMode mode) {
  return call([&] {
    require(mode == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, CUDA_ERROR_NOT_SUPPORTED, "the host driver has only the thread-local mode");
    require(!usable(on).capture && !threadCapture, CUDA_ERROR_ILLEGAL_STATE, "a capture has already begun");
    threadCapture = on->capture = std::make_shared<Capture>(Capture{on});
  });
}

CUresult cuStreamEndCapture(CUstream on, CUgraph* graph) {
  return call([&] {
    const std::shared_ptr<Capture> capture = streams[on].capture;
    require(capture != nullptr, CUDA_ERROR_ILLEGAL_STATE, "the stream is not capturing");
    require(capture->origin == on, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, "the capture began on another stream");
    require(capture == threadCapture, CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "the capture began on another thread");
    size_t joined = 0;
    for (auto [stream, count] : on->progress) joined += count;
    for (CUstream stream : streams.live)
      if (stream->capture == capture) stream->capture = nullptr, stream->progress.clear();
    capture->ended = true, threadCapture = nullptr, *graph = nullptr;
    require(!capture->spoiled, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "an earlier error spoiled the capture");
    require(joined == capture->tasks.size(), CUDA_ERROR_STREAM_CAPTURE_UNJOINED, "a stream that joined the capture was not waited for");
    *graph = graphs.add({std::move(capture->tasks)});
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, u64) {
  return call([&] { *executable = executables.add({std::make_shared<std::vector<Task>>(graphs[graph].tasks)}); });
}

CUresult cuGraphDestroy(CUgraph graph) { return call([&] { graphs.remove(graph); }); }
CUresult cuGraphExecDestroy(CUgraphExec executable) { return call([&] { executables.remove(executable); }); }

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return call([&] {
    refuseIn(usable(stream).capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "a graph cannot be launched during capture");
    enqueue(stream, [tasks = executables[executable].tasks] {
      for (const Task& task : *tasks) task();
    });
  });
}
