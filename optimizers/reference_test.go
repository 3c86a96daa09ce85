package optimizers_test

import (
	"fmt"
	"slices"
	"testing"

	"thalweg/autograd"
	"thalweg/cpu"
	"thalweg/internal/reference"
	"thalweg/optimizers"
)

// pyTorch is the reference file: what torch.optim does to w [5, 7] and b [11].
type pyTorch struct {
	Initial     tensors
	Gradients   []tensors
	Cases, Muon map[string]pyTorchRun
	Clip        map[string]struct {
		MaxNorm        float64 `json:"max_norm"`
		TotalNorm      float64 `json:"total_norm"`
		Grads, Clipped tensors
	}
}

type tensors struct{ W, B []float64 }

func (x tensors) flat() []float64 { return slices.Concat(x.W, x.B) }

// PyTorch decays both, so neither is a Bias here.
var wAndB = []autograd.Parameter{parameter("w", autograd.Hidden, 5, 7), parameter("b", autograd.Outer, 11)}

type pyTorchRun struct {
	Optimizer string
	Hyper     struct {
		LR, Momentum, Alpha, Eps    float64
		Betas                       [2]float64
		WeightDecay                 float64 `json:"weight_decay"`
		Scaling                     string  `json:"adjust_lr_fn"`
		Nesterov, Centered, AMSGrad bool
	}
	Transposed    bool
	Params        []tensors
	ParamsFloat64 []tensors `json:"params_float64"`
}

func (run pyTorchRun) rule() optimizers.Rule {
	h := run.Hyper
	adam := optimizers.Adam{Beta1: h.Betas[0], Beta2: h.Betas[1], Eps: h.Eps, WeightDecay: h.WeightDecay}
	adamW := optimizers.AdamW{Beta1: h.Betas[0], Beta2: h.Betas[1], Eps: h.Eps, WeightDecay: h.WeightDecay, AMSGrad: h.AMSGrad}
	switch name := run.Optimizer; {
	case name == "SGD" && h.Nesterov:
		return optimizers.Nesterov{Momentum: h.Momentum, WeightDecay: h.WeightDecay}
	case name == "SGD" && h.Momentum > 0:
		return optimizers.Momentum{Momentum: h.Momentum, WeightDecay: h.WeightDecay}
	case name == "SGD":
		return optimizers.SGD{WeightDecay: h.WeightDecay}
	case name == "Adagrad":
		return optimizers.AdaGrad{Eps: h.Eps}
	case name == "RMSprop":
		return optimizers.RMSProp{Beta2: h.Alpha, Eps: h.Eps, Momentum: h.Momentum, Centered: h.Centered}
	case name == "Adam" && h.AMSGrad:
		return optimizers.AMSGrad(adam)
	case name == "Adam":
		return adam
	case name == "AdamW":
		return adamW
	case name == "Muon":
		scalings := map[string]optimizers.MuonScaling{"original": optimizers.AspectRatio, "match_rms_adamw": optimizers.MatchAdamW}
		return optimizers.Muon{Momentum: h.Momentum, Nesterov: h.Nesterov, Scaling: scalings[h.Scaling], AdamW: adamW}
	}
	return nil
}

func loadPyTorch(t *testing.T) pyTorch {
	want := reference.JSON[pyTorch](t, "optimizers")
	if len(want.Cases) != 13 || len(want.Muon) != 3 || len(want.Clip) != 6 || len(want.Gradients) != 20 {
		t.Fatal("the reference file was not read whole")
	}
	return want
}

func TestRulesMatchPyTorch(t *testing.T) {
	want := loadPyTorch(t)
	onEachDevice(t, func(t *testing.T, device autograd.Device) {
		for name, run := range want.Cases {
			r := newRig(t, device, optimizers.Settings{Rule: run.rule()}, want.Initial.flat(), wAndB...)
			for k, gradient := range want.Gradients {
				got := r.step(run.Hyper.LR, gradient.flat()...)
				reference.AllClose(t, fmt.Sprint(name, " step ", k), got, run.Params[k].flat(), tolerance(device, 1e-12, 1e-5))
			}
		}
	})
}

func TestMuonMatchesPyTorch(t *testing.T) {
	want := loadPyTorch(t)
	onEachDevice(t, func(t *testing.T, device autograd.Device) {
		for name, run := range want.Muon {
			w, stored := parameter("w", autograd.Hidden, 5, 7), slices.Clone[[]float64]
			if run.Transposed {
				w, stored = parameter("w", autograd.Hidden, 7, 5), transposed
			}
			r := newRig(t, device, optimizers.Settings{Rule: run.rule()}, stored(want.Initial.W), w)
			for k, gradient := range want.Gradients {
				got, what := r.step(run.Hyper.LR, stored(gradient.W)...), fmt.Sprint(name, " step ", k)
				reference.AllClose(t, what, got, run.ParamsFloat64[k].W, tolerance(device, 1e-12, 2e-5))
				reference.AllClose(t, what+" against bfloat16", got, run.Params[k].W, 5e-3)
			}
		}
	})
}

// In bf16 the iteration rounds its matrices, as PyTorch's own does.
func TestMuonInBF16(t *testing.T) {
	want, best := loadPyTorch(t), cpu.InstructionSets()[0]
	if !best.Supports(autograd.BF16) {
		t.Skip("this processor has no bf16")
	}
	run := want.Muon["wide"]
	r := newRig(t, openCPU(t, best, autograd.BF16), optimizers.Settings{Rule: run.rule()}, want.Initial.W, wAndB[0])
	for k, gradient := range want.Gradients {
		reference.AllClose(t, fmt.Sprint("step ", k), r.step(run.Hyper.LR, gradient.W...), run.Params[k].W, 5e-3)
	}
}

// transposed turns [5, 7] into [7, 5].
func transposed(x []float64) []float64 {
	y := make([]float64, len(x))
	for i := range x {
		y[i%7*5+i/7] = x[i]
	}
	return y
}

func TestClippingMatchesPyTorch(t *testing.T) {
	want := loadPyTorch(t)
	onEachDevice(t, func(t *testing.T, device autograd.Device) {
		for name, c := range want.Clip {
			r := newRig(t, device, optimizers.Settings{Rule: optimizers.SGD{}, Clip: c.MaxNorm}, []float64{0}, wAndB...)
			relative := tolerance(device, 1e-12, 1e-6)
			reference.AllCloseRelative(t, name+" norm", []float64{r.norm(c.Grads.flat())}, []float64{c.TotalNorm}, relative)
			// From zero at rate 1, the weights become minus the clipped gradient.
			clipped := r.step(1, c.Grads.flat()...)
			for i := range clipped {
				clipped[i] = -clipped[i]
			}
			reference.AllCloseRelative(t, name, clipped, c.Clipped.flat(), relative)
		}
	})
}
