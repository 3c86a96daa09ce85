// Devices, their contexts, and memory.
#include "driver.h"

static std::vector<Device> devices;
static thread_local Device* currentDevice;
static Allocations pinned;

static const char defaultDevices[] = "sm_80 sm_80,reversed sm_75 sm_75,reversed sm_80,checked sm_75,checked sm_80,small";

Device& current() {
  require(currentDevice, CUDA_ERROR_INVALID_CONTEXT, "this thread has no current context");
  return *currentDevice;
}

static Device& numbered(int ordinal) {
  require(!devices.empty(), CUDA_ERROR_NOT_INITIALIZED, "cuInit has not succeeded");
  require(size_t(ordinal) < devices.size(), CUDA_ERROR_INVALID_DEVICE, "there is no such device");
  return devices[ordinal];
}

CUresult cuInit(unsigned flags) {
  return call([&] {
    require(flags == 0, CUDA_ERROR_INVALID_VALUE, "the flags must be 0");
    if (!devices.empty()) return;
    const char* list = getenv("HOST_DRIVER_DEVICES") ?: defaultDevices;
    char word[64];
    for (int length; sscanf(list, "%63s%n", word, &length) == 1; list += length) {
      int capability;
      require(sscanf(word, "sm_%d", &capability) == 1, CUDA_ERROR_INVALID_VALUE, "each word of HOST_DRIVER_DEVICES starts like sm_80");
      auto is = [&](const char* option) { return strstr(word, option) != nullptr; };
      devices.push_back({format("Host driver %s", word), capability, is(",reversed"), is(",checked"), size_t(is(",small") ? 96 : 4096) << 20});
    }
    require(!devices.empty(), CUDA_ERROR_NO_DEVICE, "HOST_DRIVER_DEVICES is empty");
  });
}

CUresult cuDriverGetVersion(int* version) { return *version = CUDA_VERSION, CUDA_SUCCESS; }
CUresult cuGetErrorString(CUresult, const char** text) { return *text = lastReason.c_str(), CUDA_SUCCESS; }

CUresult cuGetErrorName(CUresult status, const char** name) {
  static thread_local string text;
  text = format("status %d", status);
  return *name = text.c_str(), CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) { return call([&] { numbered(0), *count = devices.size(); }); }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { return call([&] { numbered(ordinal), *device = ordinal; }); }
CUresult cuDeviceGetName(char* name, int room, CUdevice d) { return call([&] { snprintf(name, room, "%s", numbered(d).name.c_str()); }); }
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice d) { return call([&] { *bytes = numbered(d).memory; }); }
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice d) { return call([&] { *context = &numbered(d); }); }
CUresult cuCtxSetCurrent(CUcontext context) { return currentDevice = context, CUDA_SUCCESS; }

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice d) {
  return call([&] {
    const Device& device = numbered(d);
    switch (attribute) {
      case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return *value = device.capability / 10;
      case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return *value = device.capability % 10;
      case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return *value = device.multiprocessors();
      case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return *value = device.mostShared();
      default: throw Refusal{CUDA_ERROR_INVALID_VALUE, format("the host driver lacks device attribute %d", attribute)};
    }
  });
}

// A large allocation is made of private mappings of one poisoned file, so it costs nothing until it is used.
constexpr size_t mappedFrom = 256 << 10, poisonFileBytes = 8 << 20;

static void* mapPoison(size_t bytes) {
  static const int file = [] {
    const int file = memfd_create("poison", MFD_CLOEXEC);
    require(write(file, string(poisonFileBytes, char(poison)).data(), poisonFileBytes) == poisonFileBytes, CUDA_ERROR_OUT_OF_MEMORY, "the host is out of memory");
    return file;
  }();
  char* start = (char*)mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (size_t at = 0; at < bytes; at += poisonFileBytes)
    if (start == MAP_FAILED || mmap(start + at, std::min(poisonFileBytes, bytes - at), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED, file, 0) == MAP_FAILED)
      return nullptr;
  return start;
}

static u64 allocate(Allocations& allocations, size_t bytes) {
  forbidInCapture();
  require(bytes > 0, CUDA_ERROR_INVALID_VALUE, "an allocation has no bytes");
  void* start = nullptr;
  if (bytes >= mappedFrom) start = mapPoison(bytes);
  else if (posix_memalign(&start, 256, bytes) == 0) memset(start, poison, bytes);
  require(start, CUDA_ERROR_OUT_OF_MEMORY, "the host is out of memory");
  allocations[u64(start)] = bytes;
  return u64(start);
}

static size_t release(Allocations& allocations, u64 start) {
  forbidInCapture();
  const auto allocation = allocations.extract(start);
  require(!allocation.empty(), CUDA_ERROR_INVALID_VALUE, "no allocation starts at the address");
  if (allocation.mapped() >= mappedFrom) munmap((void*)start, allocation.mapped());
  else free((void*)start);
  return allocation.mapped();
}

CUresult cuMemGetInfo(size_t* unused, size_t* total) { return call([&] { *total = current().memory, *unused = *total - current().used; }); }

CUresult cuMemAlloc(CUdeviceptr* start, size_t bytes) {
  return call([&] {
    Device& device = current();
    require(bytes <= device.memory - device.used, CUDA_ERROR_OUT_OF_MEMORY, "the device is out of memory");
    *start = allocate(device.allocations, bytes);
    device.used += bytes;
  });
}

CUresult cuMemFree(CUdeviceptr start) { return call([&] { current().used -= release(current().allocations, start); }); }
CUresult cuMemHostAlloc(void** start, size_t bytes, unsigned) { return call([&] { current(), *start = (void*)allocate(pinned, bytes); }); }
CUresult cuMemFreeHost(void* start) { return call([&] { release(pinned, u64(start)); }); }

static void copy(const Allocations& targets, u64 to, const Allocations& sources, u64 from, size_t bytes, CUstream stream) {
  require(targets.hold(to, bytes) && sources.hold(from, bytes), CUDA_ERROR_INVALID_VALUE, "a copy reaches outside its allocation");
  require(to + bytes <= from || from + bytes <= to, CUDA_ERROR_INVALID_VALUE, "the two ranges of a copy overlap");
  enqueue(stream, [=] { memcpy((void*)to, (void*)from, bytes); });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  return call([&] { copy(current().allocations, to, pinned, u64(from), bytes, stream); });
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return call([&] { copy(pinned, u64(to), current().allocations, from, bytes, stream); });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return call([&] { copy(current().allocations, to, current().allocations, from, bytes, stream); });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
  return call([&] {
    require(current().allocations.hold(to, bytes), CUDA_ERROR_INVALID_VALUE, "a fill reaches outside its allocation");
    enqueue(stream, [=] { memset((void*)to, value, bytes); });
  });
}
