// Found before the toolkit's cuda.h. CUDA 13 changed five functions that
// gorgonia.org/cu wraps. Thalweg calls none of them, so they only have to compile.
#pragma once
#include_next <cuda.h>

#if CUDA_VERSION >= 13000
#define RETIRED(name, ...) static inline CUresult retired_##name(__VA_ARGS__) { return CUDA_ERROR_NOT_SUPPORTED; }
RETIRED(cuCtxCreate, CUcontext* c, unsigned flags, CUdevice d)
RETIRED(cuMemAdvise, CUdeviceptr p, size_t n, CUmem_advise advice, CUdevice d)
RETIRED(cuMemPrefetchAsync, CUdeviceptr p, size_t n, CUdevice d, CUstream s)
RETIRED(cuGraphAddDependencies, CUgraph g, const CUgraphNode* from, const CUgraphNode* to, size_t n)
RETIRED(cuGraphGetEdges, CUgraph g, CUgraphNode* from, CUgraphNode* to, size_t* n)
#undef cuCtxCreate
#undef cuMemAdvise
#undef cuMemPrefetchAsync
#undef cuGraphAddDependencies
#undef cuGraphGetEdges
#define cuCtxCreate retired_cuCtxCreate
#define cuMemAdvise retired_cuMemAdvise
#define cuMemPrefetchAsync retired_cuMemPrefetchAsync
#define cuGraphAddDependencies retired_cuGraphAddDependencies
#define cuGraphGetEdges retired_cuGraphGetEdges
#endif
