// CUDA's built-in names, and the PTX instructions of intrinsics.cuh, in plain C++.
// It is put before every kernel source. It includes no system header, so it costs a few milliseconds.
#pragma once
#include "calls.h"

#define HOST_DRIVER
#define __device__
#define __global__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __align__(bytes) alignas(bytes)

#define threadIdx host_place.thread
#define blockIdx host_place.block
#define blockDim host_place.threads
#define gridDim host_place.blocks
inline char* dynamic_shared() { return host_place.shared; }

struct alignas(8) float2 { float x, y; };
struct alignas(16) float4 { float x, y, z, w; };
struct alignas(16) uint4 { unsigned x, y, z, w; };
inline float2 make_float2(float x, float y) { return {x, y}; }
inline float4 make_float4(float x, float y, float z, float w) { return {x, y, z, w}; }
inline uint4 make_uint4(unsigned x, unsigned y, unsigned z, unsigned w) { return {x, y, z, w}; }

template <class To, class From> inline To host_bits(From x) {
  union { unsigned long long all; From from; To to; } bits = {0};
  bits.from = x;
  return bits.to;
}

// A HostArgument becomes whatever type its parameter has.
struct HostArgument {
  unsigned long long bits;
  template <class T> operator T() const { return host_bits<T>(bits); }
};

#define UNARY(name) \
  extern "C" double name(double); \
  extern "C" float name##f(float); \
  inline float name(float x) { return name##f(x); }
#define BINARY(name) \
  extern "C" double name(double, double); \
  extern "C" float name##f(float, float); \
  inline float name(float x, float y) { return name##f(x, y); }
UNARY(exp) UNARY(exp2) UNARY(log) UNARY(log2) UNARY(tanh) UNARY(sqrt) UNARY(fabs) UNARY(floor)
BINARY(fmax) BINARY(fmin) BINARY(copysign)
#undef UNARY
#undef BINARY
extern "C" float fmaf(float, float, float);

template <class A, class B> inline auto min(A a, B b) { return b < a || a != a ? b : a; }
template <class A, class B> inline auto max(A a, B b) { return b > a || a != a ? b : a; }
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline float __expf(float x) { return expf(x); }
inline float __logf(float x) { return logf(x); }
inline float __fdividef(float a, float b) { return a / b; }
inline float __fmul_rn(float a, float b) { return a * b; }
inline double __dmul_rn(double a, double b) { return a * b; }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __popc(unsigned x) { return __builtin_popcount(x); }
template <class T> inline T __ldg(const T* p) { return *p; }

inline void __syncthreads() { host_sync_block(); }
inline void __syncwarp(unsigned lanes = ~0u) { host_sync_warp(lanes); }
inline unsigned __ballot_sync(unsigned lanes, int vote) { return host_ballot(lanes, vote); }
inline int __any_sync(unsigned lanes, int vote) { return host_ballot(lanes, vote) != 0; }
template <class T> inline T __shfl_sync(unsigned lanes, T x, int from) {
  return host_bits<T>(host_shuffle(lanes, host_bits<unsigned long long>(x), from & 31));
}
template <class T> inline T __shfl_xor_sync(unsigned lanes, T x, int flip) {
  return __shfl_sync(lanes, x, (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) ^ flip);
}

namespace ptx {

inline float cvt_f32_f16(unsigned short x) { return host_from_f16(x); }
inline unsigned short cvt_f16(float x) { return host_to_f16(x); }
inline float ex2(float x) { return x < -126 ? 0 : exp2f(x); }
// It keeps 11 bits, which is all that the real one promises.
inline float tanh(float x) { return x != x ? x : __uint_as_float((__float_as_uint(tanhf(x)) + 0x1000) & ~0x1fffu); }

inline void ldmatrix_x2(unsigned* r, const void* row) { host_ldmatrix(r, row, 2, false); }
inline void ldmatrix_x4(unsigned* r, const void* row) { host_ldmatrix(r, row, 4, false); }
inline void ldmatrix_x2_trans(unsigned* r, const void* row) { host_ldmatrix(r, row, 2, true); }
inline void ldmatrix_x4_trans(unsigned* r, const void* row) { host_ldmatrix(r, row, 4, true); }

inline void mma_k8_f16(float* sums, unsigned a0, unsigned a1, unsigned b) {
  const unsigned a[] = {a0, a1};
  host_mma(sums, a, &b, 8, false);
}

#if __CUDA_ARCH__ >= 800
inline unsigned cvt_f16x2(float high, float low) { return unsigned(host_to_f16(high)) << 16 | host_to_f16(low); }
inline unsigned cvt_bf16x2(float high, float low) { return unsigned(host_to_bf16(high)) << 16 | host_to_bf16(low); }

inline void mma_k16_f16(float* sums, const unsigned* a, unsigned b0, unsigned b1) {
  const unsigned b[] = {b0, b1};
  host_mma(sums, a, b, 16, false);
}
inline void mma_k16_bf16(float* sums, const unsigned* a, unsigned b0, unsigned b1) {
  const unsigned b[] = {b0, b1};
  host_mma(sums, a, b, 16, true);
}

inline void cp_async(void* shared, const void* global, unsigned bytes) { host_copy_async(shared, global, bytes); }
inline void cp_async_commit() { host_copy_commit(); }
template <int Pending> inline void cp_async_wait() { host_copy_wait(Pending); }
#endif

}  // namespace ptx
