package cuda_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/cuda"
	"thalweg/cuda/internal/driver/drivertest"
	"thalweg/internal/usage"
)

func counting(n int) []float64 {
	numbers := make([]float64, n)
	for i := range numbers {
		numbers[i] = float64(i)
	}
	return numbers
}

func TestLargeTransfersGoRoundTheRing(t *testing.T) {
	device, want := openFirst(t, autograd.F32), counting(5<<20+3)
	v := autograd.NewVariable("x", autograd.Float, len(want))
	write(t, device, v, want...)
	if !slices.Equal(read(t, device, v), want) {
		t.Error("other numbers came back")
	}
}

// Nothing here waits for the card until the end, so each run must see its own
// batch although the host has long since overwritten it.
func TestQueuedWorkKeepsItsOrder(t *testing.T) {
	const size, steps = 1 << 18, 24
	device := openFirst(t, autograd.F32)
	batch, count, sum := autograd.NewVariable("batch", autograd.Float, size), autograd.NewVariable("count", autograd.Float), autograd.NewVariable("sum", autograd.Float)
	step := device.Chain(
		must(device.Compile(count.Value().Assign(count.Value().Shift(1)))),
		must(device.Compile(sum.Value().Assign(sum.Value().Add(batch.Value().Slice(0, size-1, size).Reshape().Mul(count.Value()))))))
	host := make([]float32, size)
	var snapshots []autograd.Snapshot
	for range steps {
		snapshots = append(snapshots, must(device.NewSnapshot(sum)))
	}
	for i, snapshot := range snapshots {
		host[size-1] = float32(i + 1)
		check(t, errors.Join(device.Write(batch, 0, tensor.New(tensor.WithBacking(host))), step.Run(), snapshot.Take()))
	}
	want, got := 0.0, make([]float64, 1)
	for i, snapshot := range snapshots {
		check(t, snapshot.Read(tensor.New(tensor.WithBacking(got))))
		if want += float64((i + 1) * (i + 1)); got[0] != want {
			t.Fatalf("after step %d the sum is %v, want %v", i, got[0], want)
		}
	}
}

func TestFetchSeesTheOtherDevicesQueuedWork(t *testing.T) {
	from, x := openFirst(t, autograd.F16), autograd.NewVariable("x", autograd.Float, 3)
	write(t, from, x, 1, 2, 3)
	check(t, must(from.Compile(x.Value().Assign(x.Value().Neg()))).Run())
	to := openFirst(t, autograd.F32)
	if !must(to.Fetch(from, x)) || !slices.Equal(read(t, to, x), []float64{-1, -2, -3}) {
		t.Errorf("got %v", read(t, to, x))
	}
	if must(openFirst(t, autograd.F64).Fetch(from, x)) {
		t.Error("float32 was copied as float64")
	}
}

func TestProductsThatTheLibraryRefusesGetKernels(t *testing.T) {
	whole := func(shape ...int) *autograd.Value {
		return autograd.NewTable(autograd.Float, counting(autograd.Shape(shape).Size()), shape...).Hash(autograd.Const(1)).Scale(0x1p-20).Floor()
	}
	values := []*autograd.Value{
		whole(67, 19).MatMul(whole(19, 70)).Add(whole(70)), whole(3, 33, 5).T().MatMul(whole(3, 9, 33).T()), whole(2, 4, 6).MatMul(whole(6, 3)).Add(whole(2, 4, 3)),
	}
	for _, precision := range []autograd.Precision{autograd.F16, autograd.F64} {
		device := openFirst(t, precision)
		device.RefuseProducts()
		for i, got := range evaluate(t, device, values...) {
			if !slices.Equal(got, must(autograd.NewInterpreter().Eval(values[i]))) {
				t.Errorf("product %d is wrong in %s", i, precision)
			}
		}
	}
}

func TestTooLargeAProgramIsRefusedAndTakesNothing(t *testing.T) {
	device := openFirst(t, autograd.F32)
	x := autograd.NewVariable("x", autograd.Float, 1<<20, 2).Value()
	before := must(device.FreeMemory())
	_, err := device.Compile(store(x.MatMul(x.T()).Tanh().MatMul(x))...)
	if !usage.Is(err) || !strings.Contains(err.Error(), "TiB") {
		t.Errorf("got %v, want a usage error with the size", err)
	}
	if after := must(device.FreeMemory()); device.Card().Simulated && after != before {
		t.Errorf("%d bytes were taken", before-after)
	}
}

func TestACardWithoutBF16SaysSo(t *testing.T) {
	_, err := cuda.Open(cuda.Options{Ordinal: drivertest.Host(t, "sm_75"), Precision: autograd.BF16})
	if !usage.Is(err) || !strings.Contains(err.Error(), "use f16") {
		t.Errorf("got %v", err)
	}
}

func TestProfileRunsTheProgramAndTimesEachLaunch(t *testing.T) {
	device := openFirst(t, autograd.F32)
	x := autograd.NewVariable("x", autograd.Float, 2, 2)
	write(t, device, x, 1, 2, 3, 4)
	times := must(must(device.Compile(x.Value().Assign(x.Value().MatMul(x.Value()).Neg()))).(autograd.Profiler).Profile())
	if got := read(t, device, x); !slices.Equal(got, []float64{-7, -10, -15, -22}) || len(times) != 2 || times[0].FLOPs != 16 {
		t.Errorf("got %v in %+v", got, times)
	}
}

func TestAClosedDeviceRefusesWork(t *testing.T) {
	device, x := openFirst(t, autograd.F32), autograd.NewVariable("x", autograd.Float)
	program := must(device.Compile(x.Value().Assign(x.Value().Shift(1))))
	check(t, device.Close())
	_, err := device.Compile()
	if err == nil || program.Run() == nil || device.Read(x, 0, tensor.New(tensor.WithBacking([]float64{0}))) == nil {
		t.Error("a closed device took work")
	}
}
