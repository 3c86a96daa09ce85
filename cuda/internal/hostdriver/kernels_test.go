package hostdriver

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"thalweg/cuda/internal/driver"
	"thalweg/cuda/internal/driver/drivertest"
)

// everywhere runs a test on each device. On a real GPU it shows that the host driver has the instructions right.
func everywhere(t *testing.T, test func(*testing.T, *drivertest.Rig)) {
	for _, device := range drivertest.Devices(t) {
		t.Run(device.Name, func(t *testing.T) {
			t.Parallel()
			test(t, drivertest.Open(t, device.Ordinal))
		})
	}
}

const sharedBytes = 2048

// execute runs a kernel body in one block, over the arrays in and out.
func execute(r *drivertest.Rig, body string, threads int, in []float32, outputs int) ([]float32, error) {
	kernel := r.Compile(`extern "C" __global__ void run(const float* in, float* out) {
  const int i = threadIdx.x;
  float* shared = (float*)dynamic_shared();`+body+"\n}\n", sharedBytes)
	out := drivertest.Put(r, make([]float32, outputs))
	launch := driver.Launch{Grid: [3]int{1, 1, 1}, Block: [3]int{threads, 1, 1}, Shared: sharedBytes, Args: []uint64{uint64(drivertest.Put(r, in)), uint64(out)}}
	if err := r.Stream.Launch(kernel, launch); err != nil {
		return nil, err
	}
	if err := r.Stream.Sync(); err != nil {
		return nil, err
	}
	return drivertest.Get[float32](r, out, outputs), nil
}

func numbers(count int, of func(i int) int) []float32 {
	values := make([]float32, count)
	for i := range values {
		values[i] = float32(of(i))
	}
	return values
}

func expect(t *testing.T, r *drivertest.Rig, body string, threads int, in, want []float32) {
	t.Helper()
	got, err := execute(r, body, threads, in, len(want))
	drivertest.Check(t, err)
	if !slices.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func identity(i int) int { return i }

func TestShufflesAndBallots(t *testing.T) {
	const body = `
  float sum = in[i];
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(0xffffffff, sum, distance);
  out[i] = sum, out[64 + i] = __ballot_sync(0xffffffff, i % 32 == 3 + i / 32);
  if (i % 2) out[128 + i] = __shfl_sync(0xaaaaaaaa, double(in[i]), 5);`
	want := slices.Concat(
		numbers(64, func(i int) int { return 496 + i/32*1024 }),
		numbers(64, func(i int) int { return 8 << (i / 32) }),
		numbers(64, func(i int) int { return i % 2 * (i/32*32 + 5) }))
	everywhere(t, func(t *testing.T, r *drivertest.Rig) { expect(t, r, body, 64, numbers(64, identity), want) })
}

func TestTensorCoresMultiply(t *testing.T) {
	// A and B are 16 x 16. The product's left half comes from B, and its right half from a transposed copy.
	const body = `
  typedef %s T;
  T *a = (T*)shared, *b = a + 256, *flipped = b + 256;
  for (int j = i; j < 256; j += 32) a[j] = narrow<T>(in[j]), b[j] = flipped[j %% 16 * 16 + j / 16] = narrow<T>(in[256 + j]);
  __syncwarp();
  u32 left[4], right[2][2];
  ldmatrix_x4(left, a + i %% 16 * 16 + i / 16 * 8);
  ldmatrix_x2_trans(right[0], b + i %% 16 * 16);
  ldmatrix_x2(right[1], flipped + (8 + i %% 8) * 16 + i %% 16 / 8 * 8);
  for (int half = 0; half < 2; half++) {
    float sums[4] = {1, 1, 1, 1};
    mma<T>(sums, left, right[half][0], right[half][1]);
    for (int j = 0; j < 4; j++) out[(i / 4 + j / 2 * 8) * 16 + 8 * half + i %% 4 * 2 + j %% 2] = sums[j];
  }`
	random := rand.New(rand.NewPCG(1, 2))
	in := numbers(512, func(int) int { return random.IntN(31) - 15 })
	want := numbers(256, func(i int) (sum int) {
		for k := range 16 {
			sum += int(in[i/16*16+k] * in[256+k*16+i%16])
		}
		return sum + 1
	})
	everywhere(t, func(t *testing.T, r *drivertest.Rig) {
		expect(t, r, fmt.Sprintf(body, "f16"), 32, in, want)
		if r.Info().Capability >= 80 {
			expect(t, r, fmt.Sprintf(body, "bf16"), 32, in, want)
		}
	})
}

func TestSixteenBitsRoundToNearestEven(t *testing.T) {
	const body = `
  out[2 * i] = unpack<f16>(pack<f16>(in[i], 0)).x, out[2 * i + 1] = unpack<bf16>(pack<bf16>(0, in[i])).y;`
	cases := [][3]float32{ // a number, as f16, and as bf16
		{1 + 0x1p-11, 1, 1}, {1 + 0x3p-11, 1 + 0x1p-9, 1}, {-1 - 0x1p-8, -1 - 0x1p-8, -1}, {1 + 0x3p-8, 1 + 0x3p-8, 1 + 0x1p-6},
		{65519, 65504, 65536}, {65520, float32(math.Inf(1)), 65536},
		{0x1p-25, 0, 0x1p-25}, {-0x3p-25, -0x1p-23, -0x3p-25}, {0x1p-14 - 0x1p-26, 0x1p-14, 0x1p-14},
	}
	var in, want []float32
	for _, c := range cases {
		in, want = append(in, c[0]), append(want, c[1:]...)
	}
	everywhere(t, func(t *testing.T, r *drivertest.Rig) { expect(t, r, body, len(in), in, want) })
}

// Each warp reads what the one before it wrote, so the forward order hides a missing barrier.
const handOn = `
  shared[i] = in[i];
  __syncthreads();
  out[i] = shared[max(i - 32, i % 32)];`

var handedOn = numbers(96, func(i int) int { return max(i-32, i%32) })

const copyAsync = `
  copy_async16(shared + 4 * i, in + 4 * i, i < 23);
  copy_commit();
  copy_wait<0>();
  for (int j = 4 * i; j < 4 * i + 4; j++) out[j] = shared[j];`

var copied = numbers(96, func(i int) int { return i * (1 - i/92) })

func TestSharedMemory(t *testing.T) {
	everywhere(t, func(t *testing.T, r *drivertest.Rig) {
		expect(t, r, handOn, 96, numbers(96, identity), handedOn)
		expect(t, r, copyAsync, 24, numbers(96, identity), copied)
	})
}

func TestPlantedRacesGiveWrongResults(t *testing.T) {
	for _, c := range []struct {
		device, body, removed string
		threads               int
		right                 []float32
		shows                 bool
	}{
		{"sm_80", handOn, "__syncthreads();", 96, handedOn, false},
		{"sm_80,reversed", handOn, "__syncthreads();", 96, handedOn, true},
		{"sm_80", copyAsync, "copy_wait<0>();", 24, copied, true},
		{"sm_80", copyAsync, "copy_commit();", 24, copied, true},
	} {
		r := drivertest.Open(t, drivertest.Host(t, c.device))
		got, err := execute(r, strings.Replace(c.body, c.removed, "", 1), c.threads, numbers(96, identity), 96)
		drivertest.Check(t, err)
		if slices.Equal(got, c.right) == c.shows {
			t.Errorf("%s without %s gave %v", c.device, c.removed, got)
		}
	}
}

func TestPlantedFaultsAreNamed(t *testing.T) {
	for name, c := range map[string]struct{ line, want string }{
		"missing barrier":     {"shared[i] = in[i], out[i] = shared[i % 32];", "a barrier is missing"},
		"write after read":    {"out[i] = shared[0]; if (i == 63) shared[i / 64] = 1;", "a barrier is missing"},
		"write past the end":  {"out[i + 1] = 0;", "thread 63: it writes 4 bytes out of range of every allocation"},
		"read before start":   {"out[i] = in[i - 1];", "thread 0: it reads 4 bytes out of range of every allocation"},
		"past shared memory":  {"shared[i * 16] = 0;", "thread 32: it writes 4 bytes out of range of shared memory"},
		"past a local array":  {"float x[4] = {}; out[i] = x[i];", "thread 4: an index is out of range"},
		"misaligned vector":   {"const float4 x = *(const float4*)(in + i); out[i] = x.x;", "thread 1: an address is not aligned"},
		"misaligned ldmatrix": {"u32 r[4]; ldmatrix_x4(r, shared + 2 * i);", "thread 1: an address is not aligned to 16 bytes"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, err := execute(drivertest.Open(t, drivertest.Host(t, "sm_80,checked")), "\n"+c.line, 64, make([]float32, 64), 64)
			if text := fmt.Sprint(err); !strings.Contains(text, c.want) || !strings.Contains(text, "kernels.cu:4: "+c.line) {
				t.Errorf("got %v\nwant %q and the line", err, c.want)
			}
		})
	}
}

func TestADividedWarpIsReported(t *testing.T) {
	for body, want := range map[string]string{
		"if (i % 2) __syncthreads(); else __syncwarp();": "never come",
		"u32 r[4]; if (i < 16) ldmatrix_x4(r, shared);":  "all 32 lanes",
	} {
		_, err := execute(drivertest.Open(t, drivertest.Host(t, "sm_80")), body, 32, nil, 0)
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gave %v", body, err)
		}
	}
}
