package models_test

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"thalweg/autograd"
	"thalweg/cpu"
	"thalweg/internal/reference"
)

// tolerances are the reference's own, but for bf16. One rounding to it is off by
// up to 2^-8. A gradient passes through some 25 matrix products with two rounded
// operands each, and 50 independent errors add up to about 7 times one.
// PyTorch's own bf16 is off by up to 3.2 times one on this model.
var tolerances = map[autograd.Precision]float64{autograd.F64: 1e-10, autograd.F32: 1e-5, autograd.BF16: 7.0 / 256}

// eachDevice runs a test on every device, with the tolerance of its precision.
func eachDevice(t *testing.T, test func(t *testing.T, device autograd.Device, tolerance float64)) {
	t.Run("interpreter", func(t *testing.T) { test(t, autograd.NewInterpreter(), tolerances[autograd.F64]) })
	for _, set := range cpu.InstructionSets() {
		for precision, tolerance := range tolerances {
			if !set.Supports(precision) {
				continue
			}
			t.Run(fmt.Sprint(set, "/", precision), func(t *testing.T) {
				device := must(cpu.Open(cpu.Options{InstructionSet: set, Precision: precision, Threads: 2}))
				defer device.Close()
				test(t, device, tolerance)
			})
		}
	}
}

// wantClose compares each element, and also the whole against its own size.
func wantClose(t *testing.T, what string, got, want []float64, tolerance float64) {
	t.Helper()
	if tolerance != tolerances[autograd.BF16] {
		reference.AllClose(t, what, got, want, tolerance)
	} else if err := reference.Compare(got, want, tolerance*floats.Norm(want, math.Inf(1)), 0); err != nil {
		// A sum near zero keeps the errors of its terms, so the scale is the tensor's and not the element's.
		t.Errorf("%s: %v", what, err)
	}
	reference.Close(t, "relative error of "+what, floats.Distance(got, want, 2)/floats.Norm(want, 2), 0, tolerance)
}
