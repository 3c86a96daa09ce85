package schedule_test

import (
	"fmt"
	"slices"
	"testing"

	"thalweg/autograd"
	"thalweg/autograd/named"
	"thalweg/autograd/plan"
	"thalweg/cuda/internal/cublaslt"
	"thalweg/cuda/internal/schedule"
)

func variable(shape ...int) *autograd.Value {
	return autograd.NewVariable("x", autograd.Float, shape...).Value()
}

func build(t *testing.T, options schedule.Options, values ...*autograd.Value) *schedule.Schedule {
	t.Helper()
	var assignments []autograd.Assignment
	for _, value := range values {
		assignments = append(assignments, variable(value.Shape()...).Assign(value))
	}
	s, err := schedule.Build(options, assignments...)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func Example() {
	x, w, bias, y := variable(64, 32), variable(32, 48), variable(48), variable(64, 48)
	s, err := schedule.Build(schedule.Options{Precision: autograd.BF16}, y.Assign(x.MatMul(w).Add(bias)))
	for _, l := range s.Launches {
		fmt.Println(l)
	}
	fmt.Println(err)
	// Output:
	// copy [64 32] and 1 more
	// product 64x32x48 (1 in, 3 terms, 1 out)
	// <nil>
}

func TestEqualLayersShareTheirKernels(t *testing.T) {
	names := func(layers int) (distinct []string) {
		x := variable(64, 32)
		for range layers {
			x = named.LayerNorm(x.MatMul(variable(32, 32)), variable(32), variable(32), 1e-5).Narrow()
		}
		for _, k := range build(t, schedule.Options{Precision: autograd.F32}, x).Kernels() {
			distinct = append(distinct, k.Name)
		}
		slices.Sort(distinct)
		return slices.Compact(distinct)
	}
	if few, many := names(2), names(6); len(few) == 0 || !slices.Equal(few, many) {
		t.Errorf("2 layers have the kernels %v, and 6 have %v", few, many)
	}
}

// The oldest card takes 4 KiB of parameters, and 64 KiB of shared memory a block.
func TestLaunchesFitTheT4(t *testing.T) {
	coefficients, sum := variable(700), autograd.Const(0)
	x := variable(1000)
	values := []*autograd.Value{variable(2, 9, 9, 128).Convolve(variable(3, 3, 128, 256), autograd.Window{Stride: 1})}
	for i := range coefficients.Size() {
		sum = sum.Add(x.Mul(coefficients.Slice(0, i, i+1)))
		values = append(values, variable(3).Neg())
	}
	for _, depth := range []int{16, 64, 80, 128} {
		qkv := variable(256, 3*depth)
		values = append(values, autograd.Grad(named.Attention{Batch: 1, Heads: 1}.Apply(qkv, nil).Square().SumAll(), qkv)...)
	}
	for _, l := range build(t, schedule.Options{Precision: autograd.F16}, append(values, sum)...).Launches {
		if l.Kernel != nil && (8*len(l.Args) > 4<<10 || l.Kernel.SharedBytes > 64<<10) {
			t.Errorf("%v has %d parameters and %d bytes of shared memory", l, len(l.Args), l.Kernel.SharedBytes)
		}
	}
}

func TestAProductStaysWithTheLibraryIfOnlyItsBiasIsRefused(t *testing.T) {
	options := schedule.Options{Precision: autograd.F32, Refuses: func(p cublaslt.Problem) bool { return p.Bias }}
	launches := build(t, options, variable(8, 4).MatMul(variable(4, 6)).Add(variable(6))).Launches
	if len(launches) != 2 || launches[0].Product == nil || launches[0].Product.Bias != nil {
		t.Errorf("the launches are %v", launches)
	}
}

// The host driver runs a launch's blocks one after another, so it could miss two
// parts of one launch that race, or a temporary that is overwritten while in use.
func TestNoLaunchWritesWhatItAlsoUsesOtherwise(t *testing.T) {
	x, gain, bias, w := variable(300, 64), variable(64), variable(64), variable(64, 192)
	mixed := named.Attention{Batch: 3, Heads: 2}.Apply(named.LayerNorm(x, gain, bias, 1e-5).MatMul(w), nil)
	s := build(t, schedule.Options{Precision: autograd.BF16}, autograd.Grad(mixed.Square().SumAll(), x, gain, bias, w)...)
	span := func(v plan.View) (start, end int) {
		return v.Buffer.Offset, v.Buffer.Offset + v.Buffer.Size*v.Buffer.Type.Bytes()
	}
	for _, l := range s.Launches {
		for _, written := range l.Writes() {
			for _, read := range l.Reads() {
				start, end := span(written)
				from, to := span(read)
				if written.Meets(read) || written.Buffer.Temporary() && read.Buffer.Temporary() && (start < to && from < end || end > s.ArenaBytes) {
					t.Errorf("%v writes %v and reads %v", l, written, read)
				}
			}
		}
	}
}
