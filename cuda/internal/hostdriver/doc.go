// Package hostdriver tests the host driver: a library, in the folder source,
// that stands in for NVIDIA's driver, NVRTC and cuBLASLt. It compiles the real
// kernel source with g++ and runs it on the CPU, so the whole back end is
// exercised without a GPU. It is evidence and not proof, and says nothing of
// speed. scripts/host-driver builds it and runs a command on it.
//
// It is as awkward as CUDA allows. Fresh memory holds NaN, queued work runs
// only when it is waited for, each warp runs alone from barrier to barrier,
// and an asynchronous copy lands at its wait. Calls that the real libraries
// refuse, during capture above all, are refused. A kernel's shared memory
// comes from dynamic_shared, and there are no atomics.
//
// HOST_DRIVER_DEVICES lists its devices, each an architecture with options:
//
//	sm_80           an A100's limits; sm_75, sm_86, sm_89 and sm_90 work too
//	sm_80,reversed  blocks, warps and lanes run last to first, and other streams run early
//	sm_80,checked   AddressSanitizer's instrumentation reports, by kernel line, an access
//	                out of range, a misaligned one, and a race in shared memory
//	sm_80,small     96 MiB of memory
//
// The default is sm_80 and sm_75, each plain, reversed and checked, and sm_80,small.
package hostdriver
