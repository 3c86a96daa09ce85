package reference_test

import (
	"fmt"
	"math"
	"testing"

	"gorgonia.org/tensor"

	"thalweg/internal/reference"
)

func ExampleCompare() {
	fmt.Println(reference.Compare([]float32{1, 2.5, 3}, []float64{1, 2, 3}, 1e-3, 1e-3))
	// Output: 1 of 3 values are off; [1] is 2.5, want 2 within 0.003
}

func TestFilesAgreeWithEachOther(t *testing.T) {
	described := reference.JSON[struct {
		Parameters []string
		Count      int     `json:"parameter_count"`
		GradNorm   float64 `json:"grad_norm"`
	}](t, "gpt_tiny")
	tensors := reference.Tensors(t, "gpt_tiny")
	count, squares := 0, 0.0
	for _, name := range described.Parameters {
		count += tensors[name].Size()
		for _, g := range reference.Values[float64](t, tensors["grad."+name]) {
			squares += g * g
		}
		reference.TensorClose(t, name, reference.As[float32](t, tensors[name]), tensors[name], 1e-7)
	}
	if count == 0 || count != described.Count {
		t.Errorf("%d parameters, want %d", count, described.Count)
	}
	reference.Close(t, "gradient norm", math.Sqrt(squares), described.GradNorm, 1e-12)
}

type recorder struct {
	testing.TB
	failed bool
}

func (r *recorder) Errorf(string, ...any) { r.failed = true }

func TestToleranceRule(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	for _, c := range []struct {
		got, want       []float64
		mixed, relative bool // whether each rule passes at 1e-3
	}{
		{[]float64{0.0009}, []float64{0}, true, false},
		{[]float64{0.0011}, []float64{0}, false, false},
		{[]float64{1000.9}, []float64{1000}, true, true},
		{[]float64{1001.1}, []float64{1000}, false, false},
		{[]float64{nan}, []float64{1}, false, false},
		{[]float64{nan}, []float64{nan}, false, false},
		{[]float64{1}, []float64{inf}, false, false},
		{[]float64{inf}, []float64{inf}, true, true},
		{[]float64{1, 1}, []float64{1}, false, false},
		{nil, nil, false, false},
	} {
		mixed, relative := &recorder{TB: t}, &recorder{TB: t}
		reference.AllClose(mixed, "", c.got, c.want, 1e-3)
		reference.AllCloseRelative(relative, "", c.got, c.want, 1e-3)
		if mixed.failed == c.mixed || relative.failed == c.relative {
			t.Errorf("%+v: passed %v and %v", c, !mixed.failed, !relative.failed)
		}
	}
}

func TestShapesMustAgree(t *testing.T) {
	r := &recorder{TB: t}
	reference.TensorClose(r, "", tensor.Ones(tensor.Float64, 2, 3), tensor.Ones(tensor.Float64, 3, 2), 1)
	if !r.failed {
		t.Error("[2, 3] passed for [3, 2]")
	}
}
