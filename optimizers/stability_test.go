package optimizers_test

import (
	"math"
	"slices"
	"testing"

	"thalweg/autograd"
	"thalweg/internal/reference"
	"thalweg/optimizers"
)

// Each rule descends a quadratic from so near its minimum that the gradients
// leave the denominators as one earlier, large gradient made them.
func TestStabilityLimitsByExperiment(t *testing.T) {
	const rate, slow = 0.1, 1 - 1e-9
	for name, rule := range map[string]optimizers.Rule{
		"sgd":              optimizers.SGD{},
		"momentum":         optimizers.Momentum{Momentum: 0.7},
		"nesterov":         optimizers.Nesterov{Momentum: 0.7},
		"adagrad":          optimizers.AdaGrad{Eps: 1e-8},
		"rmsprop":          optimizers.RMSProp{Beta2: slow, Eps: 1e-8},
		"rmsprop momentum": optimizers.RMSProp{Beta2: slow, Eps: 1e-8, Momentum: 0.6, Centered: true},
		"adam":             optimizers.Adam{Beta1: 0.8, Beta2: slow, Eps: 1e-8},
		"amsgrad":          optimizers.AMSGrad{Beta1: 0.8, Beta2: 0.9, Eps: 1e-8},
		"adamw":            optimizers.AdamW{Beta1: 0.5, Beta2: slow, Eps: 1e-8},
	} {
		for share, stable := range map[float64]bool{0.99: true, 1.01: false} {
			r := newRig(t, autograd.NewInterpreter(), optimizers.Settings{Rule: rule}, []float64{0}, parameter("w", autograd.Hidden, 1))
			r.steps = 1e9 // where bias corrections hardly change
			r.step(0, 3e4)
			for range 400 { // the momentum fades
				r.step(0, 0)
			}
			limit, known := r.StabilityLimit(rate)
			if !known {
				t.Fatalf("%s has no limit", name)
			}
			curvature := share * limit
			if r.Preconditioned() {
				curvature *= r.preconditioner()[0]
			}
			const start = 1e-20
			w := []float64{start}
			r.write(r.weights, w)
			for range 600 {
				w = r.step(rate, curvature*w[0])
			}
			if growth := math.Abs(w[0]) / start; stable && growth > 0.01 || !stable && growth < 100 {
				t.Errorf("%s at %v of its limit: the weight grows by %v", name, share, growth)
			}
		}
	}
}

func (r *rig) preconditioner() []float64 {
	r.t.Helper()
	diagonal, err := r.Preconditioner(r.steps)
	must(r.t, err)
	if diagonal == nil {
		return nil
	}
	return r.read(diagonal)
}

// Without momentum, a step is rate g / P.
func TestPreconditionerIsWhatTheLastUpdateDividedBy(t *testing.T) {
	onEachDevice(t, func(t *testing.T, device autograd.Device) {
		for name, rule := range map[string]optimizers.Rule{
			"adagrad":     optimizers.AdaGrad{Eps: 0.1},
			"rmsprop":     optimizers.RMSProp{Beta2: 0.9, Eps: 0.1},
			"centered":    optimizers.RMSProp{Beta2: 0.9, Eps: 0.1, Centered: true},
			"adam":        optimizers.Adam{Beta2: 0.9, Eps: 0.1},
			"uncorrected": optimizers.Adam{Beta2: 0.9, Eps: 0.1, Uncorrected: true},
			"amsgrad":     optimizers.AMSGrad{Beta2: 0.5, Eps: 0.1},
			"adamw":       optimizers.AdamW{Beta2: 0.5, Eps: 0.1, AMSGrad: true},
		} {
			zeros := make([]float64, networkSize)
			r := newRig(t, device, optimizers.Settings{Rule: rule}, zeros, network...)
			if r.preconditioner() != nil {
				t.Errorf("%s has a preconditioner before its first update", name)
			}
			for step := range uint64(3) {
				r.write(r.weights, zeros)
				gradient := normals(step, networkSize)
				want := r.step(1, gradient...)
				for i := range want {
					want[i] = -gradient[i] / want[i]
				}
				reference.AllClose(t, name, r.preconditioner(), want, tolerance(device, 1e-13, 1e-6))
			}

			resumed := newRig(t, device, optimizers.Settings{Rule: rule}, zeros, network...)
			resumed.steps = r.steps
			for i, state := range r.State() {
				resumed.write(resumed.State()[i], r.read(state))
			}
			if !slices.Equal(resumed.preconditioner(), r.preconditioner()) {
				t.Errorf("%s: the preconditioner does not follow from the state", name)
			}
		}
	})
}

func TestNoClaimWhereNoneIsKnown(t *testing.T) {
	for name, rule := range everyRule(0.1) {
		r := newRig(t, autograd.NewInterpreter(), optimizers.Settings{Rule: rule}, normals(1, networkSize), network...)
		r.step(0.1, normals(2, networkSize)...)
		if _, known := r.StabilityLimit(0.1); known == (name == "muon" || name == "lars") {
			t.Errorf("%s: a limit is known: %v", name, known)
		}
		if _, known := r.StabilityLimit(0); known {
			t.Errorf("%s has a limit at a rate of 0", name)
		}
		adaptive := slices.Contains([]string{"adagrad", "rmsprop", "adam", "amsgrad", "adamw"}, name)
		if r.Preconditioned() != adaptive || (r.preconditioner() != nil) != adaptive {
			t.Errorf("%s is preconditioned: %v", name, r.Preconditioned())
		}
	}
}
