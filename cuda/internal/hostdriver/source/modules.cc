// Modules, their kernels, and launches.
//
// Most kernels of a test run once, on a few numbers, so a module is compiled
// without optimization. It is compiled again when it has run for as long as that takes.
#include "driver.h"

constexpr double optimizingSeconds = 0.3, optimizingSecondsPerByte = 2e-5;
constexpr int defaultShared = 48 << 10, parameterBytes = 4096;

struct Code {
  const Device* device;
  string source;
  void* library = nullptr;
  bool optimized = false, unloaded = false;
  double ran = 0;

  void load(bool optimize) {
    optimized = optimize || Build(source, device->checked, true).cached();
    library = Build(source, device->checked, optimized).load();
  }
  const HostKernel* find(const string& name) const { return (const HostKernel*)dlsym(library, ("host_kernel_" + name).c_str()); }
};

struct CUfunc_st {
  std::shared_ptr<Code> code;
  string name;
  int mostShared = defaultShared;
};

struct CUmod_st {
  std::shared_ptr<Code> code;
  std::map<string, CUfunction> functions = {};
};

static Handles<CUmod_st> modules;
static Handles<CUfunc_st> functions;

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return unlocked([&] { // several threads may compile at once
    forbidInCapture();
    int architecture;
    require(sscanf((const char*)image, "#define __CUDA_ARCH__ %d", &architecture) == 1, CUDA_ERROR_INVALID_IMAGE, "NVRTC did not make the image");
    require(architecture / 100 == current().capability / 10 && architecture / 10 <= current().capability, CUDA_ERROR_NO_BINARY_FOR_GPU,
            "the image is for another architecture");
    const auto code = std::make_shared<Code>(Code{&current(), (const char*)image});
    code->load(false);
    call([&] { *module = modules.add({code}); });
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return call([&] {
    forbidInCapture();
    modules[module].code->unloaded = true;
    for (auto& [name, function] : module->functions) functions.remove(function);
    modules.remove(module);
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return call([&] {
    require(modules[module].code->find(name), CUDA_ERROR_NOT_FOUND, "the module has no such kernel");
    *function = module->functions[name] = module->functions[name] ?: functions.add({module->code, name});
  });
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return call([&] {
    require(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, CUDA_ERROR_INVALID_VALUE, "the host driver lacks the attribute");
    require(value >= 0 && value <= current().mostShared(), CUDA_ERROR_INVALID_VALUE, "the device has less shared memory");
    functions[function].mostShared = value;
  });
}

static void execute(Code& code, const string& name, Launch launch) {
  require(!code.unloaded, CUDA_ERROR_LAUNCH_FAILED, "a kernel ran after its module was unloaded");
  if (!code.optimized && code.ran > optimizingSeconds + optimizingSecondsPerByte * code.source.size()) code.load(true);
  launch.enter = code.find(name)->enter;
  const clock_t start = clock();
  try {
    run(launch);
  } catch (const Fault& fault) {
    throw Refusal{fault.status, "kernel " + name + ": " + fault.reason + linesOf(fault, code.source)};
  }
  code.ran += double(clock() - start) / CLOCKS_PER_SEC;
}

CUresult cuLaunchKernel(CUfunction handle, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX, unsigned blockY, unsigned blockZ,
                        unsigned sharedBytes, CUstream stream, void** arguments, void** extra) {
  return call([&] {
    const CUfunc_st& function = functions[handle];
    const HostKernel& kernel = *function.code->find(function.name);
    const u64 threads = u64(blockX) * blockY * blockZ;
    require(function.code->device == &current(), CUDA_ERROR_INVALID_HANDLE, "the kernel belongs to another context");
    require(gridX - 1 < 0x7fffffff && gridY - 1 < 0xffff && gridZ - 1 < 0xffff, CUDA_ERROR_INVALID_VALUE, "the grid is empty or too large");
    require(threads - 1 < std::min(kernel.mostThreads, 1024u) && blockZ <= 64, CUDA_ERROR_INVALID_VALUE, "the block is empty or too large");
    require(sharedBytes <= unsigned(function.mostShared), CUDA_ERROR_INVALID_VALUE, "the kernel may not have that much shared memory");
    require(kernel.parameters * sizeof(u64) <= parameterBytes && !extra, CUDA_ERROR_INVALID_VALUE, "the parameters exceed 4 KiB");
    Launch launch = {&current(), nullptr, {gridX, gridY, gridZ}, {blockX, blockY, blockZ}, sharedBytes, {}};
    for (unsigned i = 0; i < kernel.parameters; i++) launch.arguments.push_back(*(u64*)arguments[i]); // cu gives each 8 bytes
    enqueue(stream, [code = function.code, name = function.name, launch] { execute(*code, name, launch); });
  });
}
