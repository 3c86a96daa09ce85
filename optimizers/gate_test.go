package optimizers_test

import (
	"math"
	"slices"
	"testing"

	"thalweg/autograd"
	"thalweg/internal/reference"
	"thalweg/optimizers"
)

func TestGateClipsOnTheDeviceAndHoldsAnUpdateBack(t *testing.T) {
	for name, rule := range everyRule(0.1) {
		device, initial := autograd.NewInterpreter(), normals(1, networkSize)
		norm, open := autograd.NewVariable("norm", autograd.Float), autograd.NewVariable("open", autograd.Float)
		plain := newRig(t, device, optimizers.Settings{Rule: rule, Clip: 2}, initial, network...)
		gated := newRig(t, device, optimizers.Settings{Rule: rule, Clip: 2, Gate: &optimizers.Gate{Norm: norm.Value(), Open: open.Value()}}, initial, network...)
		measure, err := device.Compile(norm.Value().Assign(optimizers.Norm(device.Precision(), gated.gradient.Value())))
		must(t, err)
		update := func(step int, opened float64, gradient []float64) []float64 {
			gated.write(gated.gradient, gradient)
			gated.write(open, []float64{opened})
			must(t, measure.Run())
			must(t, gated.Prepare(step, 0.1))
			must(t, gated.Program().Run())
			return gated.read(gated.weights)
		}
		for step := range 3 {
			before, gradient := gated.read(gated.weights), normals(uint64(step+2), networkSize)
			if after := update(step, 0, slices.Repeat([]float64{math.NaN()}, networkSize)); !slices.Equal(after, before) {
				t.Errorf("%s: a closed gate changed the weights", name)
			}
			reference.AllClose(t, name, update(step, 1, gradient), plain.step(0.1, gradient...), 1e-14)
		}
	}
}

func TestNormSurvivesSquaresOutOfRange(t *testing.T) {
	onEachDevice(t, func(t *testing.T, device autograd.Device) {
		r := newRig(t, device, optimizers.Settings{Rule: optimizers.SGD{}}, []float64{0, 0}, parameter("w", autograd.Bias, 2))
		norm := autograd.NewVariable("norm", autograd.Float)
		measure, err := device.Compile(norm.Value().Assign(optimizers.Norm(device.Precision(), r.gradient.Value())))
		must(t, err)
		for _, size := range []float64{0, 1e-30, 1, 1e30, math.Inf(1), math.NaN()} {
			r.write(r.gradient, []float64{3 * size, -4 * size})
			must(t, measure.Run())
			if got, want := r.read(norm)[0], 5*size; got != want && !(math.Abs(got/want-1) < 1e-6) && !(math.IsNaN(got) && math.IsNaN(want)) {
				t.Errorf("the norm is %v, want %v", got, want)
			}
		}
	})
}
