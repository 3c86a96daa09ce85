package optimizers_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"thalweg/autograd"
	"thalweg/internal/reference"
	"thalweg/optimizers"
)

func TestLARSFollowsItsPaper(t *testing.T) {
	const momentum, trust, decay = 0.9, 0.02, 0.1
	onEachDevice(t, func(t *testing.T, device autograd.Device) {
		weights, velocity := normals(0, networkSize), make([]float64, networkSize)
		clear(weights[:15]) // a matrix that starts at zero must still move
		rule := optimizers.LARS{Momentum: momentum, Trust: trust, WeightDecay: decay}
		r := newRig(t, device, optimizers.Settings{Rule: rule}, weights, network...)
		for step := range 8 {
			rate, gradient := 1/float64(step+1), normals(uint64(step+1), networkSize)
			if step == 3 {
				clear(gradient)
			}
			start := 0
			for _, p := range network {
				end := start + p.Shape.Size()
				w, g, v := weights[start:end], gradient[start:end], velocity[start:end]
				local, beta := 1.0, 0.0
				if start < matrixSize {
					beta = decay
					if wNorm, gNorm := floats.Norm(w, 2), floats.Norm(g, 2); wNorm > 0 && gNorm > 0 {
						local = trust * wNorm / (gNorm + beta*wNorm)
					}
				}
				for i := range w {
					v[i] = momentum*v[i] + rate*local*(g[i]+beta*w[i])
					w[i] -= v[i]
				}
				start = end
			}
			reference.AllClose(t, fmt.Sprint("step ", step), r.step(rate, gradient...), weights, tolerance(device, 1e-12, 1e-5))
		}
	})
}

func TestMuonOrthogonalizesFiltersAndLeavesTheRestToAdamW(t *testing.T) {
	onEachDevice(t, func(t *testing.T, device autograd.Device) {
		rules, gradient := everyRule(0.1), normals(1, networkSize)
		initial := append(make([]float64, hiddenSize), normals(0, networkSize-hiddenSize)...)
		muon := newRig(t, device, optimizers.Settings{Rule: rules["muon"]}, initial, network...).step(1, gradient...)
		adamW := newRig(t, device, optimizers.Settings{Rule: rules["adamw"]}, initial, network...).step(1, gradient...)
		reference.AllClose(t, "what is not hidden", muon[hiddenSize:], adamW[hiddenSize:], 0)

		// The iteration acts on each singular value alone.
		var svd mat.SVD
		svd.Factorize(mat.NewDense(4, 6, gradient[15:hiddenSize]), mat.SVDThin)
		values := svd.Values(nil)
		floats.Scale(1/floats.Norm(values, 2), values)
		for i, s := range values {
			for range 5 {
				s = 3.4445*s - 4.775*s*s*s + 2.0315*math.Pow(s, 5)
			}
			values[i] = -0.2 * math.Sqrt(6) * s
		}
		var u, v, want mat.Dense
		svd.UTo(&u)
		svd.VTo(&v)
		want.Product(&u, mat.NewDiagDense(4, values), v.T())
		reference.AllClose(t, "filters", muon[15:hiddenSize], want.RawMatrix().Data, tolerance(device, 1e-12, 2e-5))
	})
}

func TestDecaySparesGainsAndBiasesByRole(t *testing.T) {
	onEachDevice(t, func(t *testing.T, device autograd.Device) {
		for name, rule := range everyRule(0.5) {
			initial := normals(0, networkSize)
			r := newRig(t, device, optimizers.Settings{Rule: rule}, initial, network...)
			before := r.read(r.weights)
			for i, after := range r.step(0.01, make([]float64, networkSize)...) {
				if decayed := (before[i]-after)*before[i] > 0; decayed != (i < matrixSize) || !decayed && after != before[i] {
					t.Errorf("%s: weight %d went from %v to %v without a gradient", name, i, before[i], after)
				}
			}
		}
	})
}

// Each case is one weight that starts at 0, at rate 1, worked out on paper.
func TestSmallCases(t *testing.T) {
	onEachDevice(t, func(t *testing.T, device autograd.Device) {
		for name, c := range map[string]struct {
			rule      optimizers.Rule
			gradients []float64
			want      float64
		}{
			"eps is outside the root": {optimizers.Adam{Beta1: 0.9, Beta2: 0.999, Eps: 1e-8}, []float64{1e-8}, -0.5},
			"beta1 0 keeps no past":   {optimizers.Adam{Beta2: 0.5}, []float64{4, 0}, -1},
			"beta2 0 keeps no past":   {optimizers.Adam{}, []float64{4, 0.001, -7, 2}, -2},
			"momentum 0 is SGD":       {optimizers.Nesterov{}, []float64{1, 2}, -3},
			// v is 8, then 4.5; the maximum 8 is corrected by 1 - 1/4.
			"AMSGrad corrects after its maximum": {optimizers.AMSGrad{Beta2: 0.5}, []float64{4, 1}, -1 - 1/math.Sqrt(8/0.75)},
			"eps 0 and no gradient is not NaN":   {optimizers.AdaGrad{}, []float64{0, 3, 4}, -1.8},
			// In float32, 1 - beta2 would be off by a fifth.
			"a bias correction near 0": {optimizers.Adam{Beta1: 0.999999, Beta2: 0.9999999}, []float64{3, 3}, -2},
		} {
			r := newRig(t, device, optimizers.Settings{Rule: c.rule}, []float64{0}, parameter("w", autograd.Hidden, 1))
			for _, g := range c.gradients {
				r.step(1, g)
			}
			reference.Close(t, name, r.read(r.weights)[0], c.want, tolerance(device, 1e-10, 1e-6))
		}
	})
}

func TestCenteredRMSPropSurvivesASteadyGradient(t *testing.T) {
	onEachDevice(t, func(t *testing.T, device autograd.Device) {
		rule := optimizers.RMSProp{Beta2: 0.3, Eps: 1e-8, Centered: true}
		r := newRig(t, device, optimizers.Settings{Rule: rule}, []float64{0}, network...)
		for range 50 {
			r.step(1e-3, normals(0, networkSize)...)
		}
		if slices.ContainsFunc(r.read(r.weights), math.IsNaN) {
			t.Error("a weight is NaN")
		}
	})
}
