package optimizers_test

import (
	"math"
	"testing"

	"thalweg/autograd"
	"thalweg/internal/reference"
	"thalweg/internal/usage"
	"thalweg/optimizers"
)

func TestBoxHoldsTheWeightsAndNotTheMomentum(t *testing.T) {
	onEachDevice(t, func(t *testing.T, device autograd.Device) {
		settings := optimizers.Settings{Rule: optimizers.Momentum{Momentum: 0.5}, Within: optimizers.Box{Low: -1, High: 2}}
		r := newRig(t, device, settings, []float64{0, 0, 0}, parameter("w", autograd.Hidden, 1, 2), parameter("b", autograd.Bias, 1))
		reference.AllClose(t, "first step", r.step(1, 8, -0.5, -8), []float64{-1, 0.5, 2}, 0)
		reference.AllClose(t, "second step", r.step(1, -5, 0, 5), []float64{0, 0.75, 1}, 0)
		if w := r.step(1, math.NaN(), 0, 0); !math.IsNaN(w[0]) {
			t.Errorf("the box hid a NaN as %v", w[0])
		}
	})
}

func TestEmptyBoxIsRefused(t *testing.T) {
	for _, box := range []optimizers.Box{{Low: 1, High: -1}, {Low: math.NaN(), High: 1}} {
		if err := (optimizers.Settings{Rule: optimizers.SGD{}, Within: box}).Validate(); !usage.Is(err) {
			t.Errorf("%v: got %v", box, err)
		}
	}
}

func TestUncorrectedFirstStep(t *testing.T) {
	// m = g/2 and v = g²/16, so the step is twice the corrected one.
	adam := optimizers.Adam{Beta1: 0.5, Beta2: 15.0 / 16, Uncorrected: true}
	onEachDevice(t, func(t *testing.T, device autograd.Device) {
		for _, rule := range []optimizers.Rule{adam, optimizers.AMSGrad(adam)} {
			r := newRig(t, device, optimizers.Settings{Rule: rule}, []float64{0, 0}, parameter("w", autograd.Bias, 2))
			reference.AllClose(t, "weights", r.step(1, 3, -7), []float64{-2, 2}, tolerance(device, 1e-15, 1e-6))
		}
	})
}
