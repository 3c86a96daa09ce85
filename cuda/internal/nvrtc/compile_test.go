package nvrtc_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"thalweg/cuda/internal/nvrtc/nvrtctest"
)

const everyIntrinsic = `
template <class T> __device__ void exercise(float* x) {
  u32 a[4], b[2];
  float sums[4] = {};
  char* shared = dynamic_shared() + 16 * threadIdx.x;
  copy_async16(shared, x, threadIdx.x < 8), copy_commit(), copy_wait<0>();
  ldmatrix_x4(a, shared), ldmatrix_x2_trans(b, shared), mma<T>(sums, a, b[0], b[1]);
  ldmatrix_x4_trans(a, shared), ldmatrix_x2(b, shared), mma<T>(sums, a, b[0], b[1]);
  x[threadIdx.x] = unpack<T>(pack<T>(fast_exp2(sums[0]), fast_tanh(sums[1]))).y + widen(narrow<bf16>(sums[2]));
}
extern "C" __global__ void run(float* x) {
  exercise<f16>(x);
#if __CUDA_ARCH__ >= 800
  exercise<bf16>(x);
#endif
}`

func TestIntrinsicsAssemble(t *testing.T) {
	for _, capability := range []int{75, 80, 90} {
		nvrtctest.NoSpills(t, everyIntrinsic, capability)
	}
}

func TestASpillIsCaught(t *testing.T) {
	// 1024 threads may have 64 registers each.
	const source = `extern "C" __global__ void __launch_bounds__(1024) run(volatile float* x) {
  float kept[100];
#pragma unroll
  for (int i = 0; i < 100; i++) kept[i] = x[i];
#pragma unroll
  for (int i = 0; i < 100; i++) x[i] = kept[99 - i];
}`
	if err := nvrtctest.Assemble(t, source, 80); !strings.Contains(fmt.Sprint(err), "spill") {
		t.Errorf("got %v", err)
	}
}

func TestImages(t *testing.T) {
	compiler := nvrtctest.Compiler(t)
	const source = `extern "C" __global__ void run() {}`
	for capability, want := range map[int]string{75: "\x7fELF", 990: ".entry run"} {
		if image, err := compiler.Compile(source, capability); err != nil || !bytes.Contains(image, []byte(want)) {
			t.Errorf("sm_%d has no %q: %v", capability, want, err)
		}
	}
	if _, err := compiler.Compile("\nint x = missing;", 80); !strings.Contains(fmt.Sprint(err), `kernels.cu(2): error: identifier "missing"`) {
		t.Errorf("a mistake gave %v", err)
	}
}
