// NVRTC's stand-in labels a source with its architecture, and that text is the image.
// It is also compiled, for its errors and so that loading finds it on disk.
#include "driver.h"

struct _nvrtcProgram { string source, image, log; };

static const int architectures[] = {75, 80, 86, 89, 90};

const char* nvrtcGetErrorString(nvrtcResult) { return "the host driver could not compile it"; }
nvrtcResult nvrtcVersion(int* major, int* minor) { return *major = *minor = 0, NVRTC_SUCCESS; }
nvrtcResult nvrtcGetNumSupportedArchs(int* count) { return *count = std::size(architectures), NVRTC_SUCCESS; }
nvrtcResult nvrtcGetSupportedArchs(int* to) { return memcpy(to, architectures, sizeof architectures), NVRTC_SUCCESS; }

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char*, int, const char* const*, const char* const*) {
  return *program = new _nvrtcProgram{source, "", ""}, NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) { return delete *program, *program = nullptr, NVRTC_SUCCESS; }

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* options) {
  for (int i = 0, capability; i < count; i++)
    if (sscanf(options[i], "--gpu-architecture=%*[a-z]_%d", &capability) == 1)
      program->image = format("#define __CUDA_ARCH__ %d0\n#include <builtins.h>\n", capability) + program->source;
  const nvrtcResult result = unlocked<nvrtcResult>([&] {
    require(!program->image.empty(), NVRTC_ERROR_INVALID_OPTION, "no architecture was given");
    Build(program->image, false, false).load(NVRTC_ERROR_COMPILATION);
  });
  if (result != NVRTC_SUCCESS) program->log = lastReason;
  return result;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t* bytes) { return *bytes = program->log.size() + 1, NVRTC_SUCCESS; }
nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* to) { return strcpy(to, program->log.c_str()), NVRTC_SUCCESS; }
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t* bytes) { return *bytes = program->image.size() + 1, NVRTC_SUCCESS; }
nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* to) { return strcpy(to, program->image.c_str()), NVRTC_SUCCESS; }
nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, size_t* bytes) { return nvrtcGetCUBINSize(program, bytes); }
nvrtcResult nvrtcGetPTX(nvrtcProgram program, char* to) { return nvrtcGetCUBIN(program, to); }
