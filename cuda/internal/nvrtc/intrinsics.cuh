// What every kernel source may use beyond CUDA's built-in functions.

typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef long long i64;

struct bf16 { u16 bits; };
struct f16 { u16 bits; };

#define INTRINSIC __device__ __forceinline__

// Rounds to nearest, ties to even.
template <class T> INTRINSIC T narrow(float x);
// Two 16-bit numbers in one register, the first in its low half.
template <class T> INTRINSIC u32 pack(float low, float high);
// acc[16, 8] += a[16, 16] * b[16, 8], over a warp, in the layout of mma.m16n8k16.
template <class T> INTRINSIC void mma(float (&acc)[4], const u32 (&a)[4], u32 b0, u32 b1);

// One PTX instruction each. The tests' host driver defines them in C++.
#ifndef HOST_DRIVER
namespace ptx {

INTRINSIC u32 shared_address(const void* p) { return (u32)__cvta_generic_to_shared(p); }

INTRINSIC float cvt_f32_f16(u16 x) { float y; asm("cvt.f32.f16 %0, %1;" : "=f"(y) : "h"(x)); return y; }
INTRINSIC u16 cvt_f16(float x) { u16 y; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(y) : "f"(x)); return y; }
INTRINSIC float ex2(float x) { float y; asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x)); return y; }
INTRINSIC float tanh(float x) { float y; asm("tanh.approx.f32 %0, %1;" : "=f"(y) : "f"(x)); return y; }

#define LDMATRIX(name, shape) \
  INTRINSIC void ldmatrix_x2##name(u32* r, const void* row) { \
    asm volatile("ldmatrix.sync.aligned.m8n8.x2" shape ".shared.b16 {%0, %1}, [%2];" \
                 : "=r"(r[0]), "=r"(r[1]) : "r"(shared_address(row)) : "memory"); \
  } \
  INTRINSIC void ldmatrix_x4##name(u32* r, const void* row) { \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" shape ".shared.b16 {%0, %1, %2, %3}, [%4];" \
                 : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3]) : "r"(shared_address(row)) : "memory"); \
  }
LDMATRIX(, "")
LDMATRIX(_trans, ".trans")
#undef LDMATRIX

INTRINSIC void mma_k8_f16(float* acc, u32 a0, u32 a1, u32 b) {
  asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
               : "+f"(acc[0]), "+f"(acc[1]), "+f"(acc[2]), "+f"(acc[3]) : "r"(a0), "r"(a1), "r"(b));
}

#if __CUDA_ARCH__ >= 800
#define SIXTEEN_BIT(type) \
  INTRINSIC u32 cvt_##type##x2(float high, float low) { \
    u32 y; \
    asm("cvt.rn." #type "x2.f32 %0, %1, %2;" : "=r"(y) : "f"(high), "f"(low)); \
    return y; \
  } \
  INTRINSIC void mma_k16_##type(float* acc, const u32* a, u32 b0, u32 b1) { \
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." #type "." #type ".f32" \
                 " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
                 : "+f"(acc[0]), "+f"(acc[1]), "+f"(acc[2]), "+f"(acc[3]) \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1)); \
  }
SIXTEEN_BIT(f16)
SIXTEEN_BIT(bf16)
#undef SIXTEEN_BIT

INTRINSIC void cp_async(void* shared, const void* global, u32 bytes) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
               :: "r"(shared_address(shared)), "l"(__cvta_generic_to_global(global)), "r"(bytes) : "memory");
}
INTRINSIC void cp_async_commit() { asm volatile("cp.async.commit_group;" ::: "memory"); }
template <int Pending> INTRINSIC void cp_async_wait() { asm volatile("cp.async.wait_group %0;" :: "n"(Pending) : "memory"); }
#endif

}  // namespace ptx

INTRINSIC char* dynamic_shared() {
  extern __shared__ __align__(16) char dynamic_shared_bytes[];
  return dynamic_shared_bytes;
}
#endif

INTRINSIC float widen(float x) { return x; }
INTRINSIC float widen(f16 x) { return ptx::cvt_f32_f16(x.bits); }
INTRINSIC float widen(bf16 x) { return __uint_as_float((u32)x.bits << 16); }

template <> INTRINSIC float narrow<float>(float x) { return x; }
template <> INTRINSIC f16 narrow<f16>(float x) { return f16{ptx::cvt_f16(x)}; }

template <class T> INTRINSIC float2 unpack(u32 pair) {
  return make_float2(widen(T{(u16)pair}), widen(T{(u16)(pair >> 16)}));
}

INTRINSIC float fast_exp2(float x) { return ptx::ex2(x); }
// The relative error is up to 2^-11.
INTRINSIC float fast_tanh(float x) { return ptx::tanh(x); }

// Lane 8i + j gives row j of matrix i: 16 aligned bytes of shared memory.
INTRINSIC void ldmatrix_x2(u32 (&r)[2], const void* row) { ptx::ldmatrix_x2(r, row); }
INTRINSIC void ldmatrix_x4(u32 (&r)[4], const void* row) { ptx::ldmatrix_x4(r, row); }
INTRINSIC void ldmatrix_x2_trans(u32 (&r)[2], const void* row) { ptx::ldmatrix_x2_trans(r, row); }
INTRINSIC void ldmatrix_x4_trans(u32 (&r)[4], const void* row) { ptx::ldmatrix_x4_trans(r, row); }

#if __CUDA_ARCH__ >= 800

template <> INTRINSIC bf16 narrow<bf16>(float x) { return bf16{(u16)ptx::cvt_bf16x2(0.0f, x)}; }
template <> INTRINSIC u32 pack<bf16>(float low, float high) { return ptx::cvt_bf16x2(high, low); }
template <> INTRINSIC u32 pack<f16>(float low, float high) { return ptx::cvt_f16x2(high, low); }

template <> INTRINSIC void mma<f16>(float (&acc)[4], const u32 (&a)[4], u32 b0, u32 b1) { ptx::mma_k16_f16(acc, a, b0, b1); }
template <> INTRINSIC void mma<bf16>(float (&acc)[4], const u32 (&a)[4], u32 b0, u32 b1) { ptx::mma_k16_bf16(acc, a, b0, b1); }

// Copies 16 aligned bytes, or zeros. They have arrived, for this thread, once
// copy_wait has left at most Pending of the committed groups in flight.
INTRINSIC void copy_async16(void* shared, const void* global, bool valid) { ptx::cp_async(shared, global, valid ? 16 : 0); }
INTRINSIC void copy_commit() { ptx::cp_async_commit(); }
template <int Pending> INTRINSIC void copy_wait() { ptx::cp_async_wait<Pending>(); }

#else

template <> INTRINSIC bf16 narrow<bf16>(float x) {
  u32 bits = __float_as_uint(x);
  return bf16{(u16)(x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
}
template <class T> INTRINSIC u32 pack(float low, float high) { return narrow<T>(low).bits | (u32)narrow<T>(high).bits << 16; }

template <> INTRINSIC void mma<f16>(float (&acc)[4], const u32 (&a)[4], u32 b0, u32 b1) {
  ptx::mma_k8_f16(acc, a[0], a[1], b0);
  ptx::mma_k8_f16(acc, a[2], a[3], b1);
}
template <> __device__ void mma<bf16>(float (&acc)[4], const u32 (&a)[4], u32 b0, u32 b1) = delete;

INTRINSIC void copy_async16(void* shared, const void* global, bool valid) {
  *(uint4*)shared = valid ? *(const uint4*)global : make_uint4(0, 0, 0, 0);
}
INTRINSIC void copy_commit() {}
template <int Pending> INTRINSIC void copy_wait() {}

#endif

#undef INTRINSIC
