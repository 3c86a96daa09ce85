// Linked in place of the driver, so that the program starts without one. Each
// function of cuda.h looks its namesake up in the driver when first called.
#include <cuda.h>
#include <dlfcn.h>

static void* find(void** known, const char* name) {
  void* address = __atomic_load_n(known, __ATOMIC_RELAXED);
  if (!address) {
    void* driver = dlopen("libcuda.so.1", RTLD_NOW);
    address = driver ? dlsym(driver, name) : 0;
    __atomic_store_n(known, address, __ATOMIC_RELAXED);
  }
  return address;
}

// gorgonia.org/cu calls this before main, and exits if it fails. Package driver
// calls the real one, and only if a GPU is wanted.
CUresult cuInit(unsigned flags) { return CUDA_SUCCESS; }

#define FORWARD(name, parameters, arguments) \
  CUresult name parameters { \
    static void* known_; \
    __typeof__(name)* real_ = find(&known_, #name); \
    return real_ ? real_ arguments : CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND; \
  }

// Written by forward.awk when the program is built.
#include "functions.inc"
