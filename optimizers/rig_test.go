package optimizers_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/cpu"
	"thalweg/optimizers"
)

// onEachDevice runs a test on the interpreter, and on every instruction set in both precisions.
func onEachDevice(t *testing.T, test func(t *testing.T, device autograd.Device)) {
	t.Run("interpreter", func(t *testing.T) { test(t, autograd.NewInterpreter()) })
	for _, set := range cpu.InstructionSets() {
		for _, precision := range []autograd.Precision{autograd.F32, autograd.F64} {
			t.Run(fmt.Sprint(set, "/", precision), func(t *testing.T) { test(t, openCPU(t, set, precision)) })
		}
	}
}

func openCPU(t testing.TB, set cpu.InstructionSet, precision autograd.Precision) autograd.Device {
	device, err := cpu.Open(cpu.Options{InstructionSet: set, Precision: precision, Threads: 2})
	must(t, err)
	t.Cleanup(func() { must(t, device.Close()) })
	return device
}

func tolerance(device autograd.Device, f64, f32 float64) float64 {
	if device.Precision() == autograd.F64 {
		return f64
	}
	return f32
}

// rig is an optimizer with its variables. Numbers are in the layout's order.
type rig struct {
	*optimizers.Optimizer
	t                 testing.TB
	device            autograd.Device
	weights, gradient *autograd.Variable
	steps             int
}

func newRig(t testing.TB, device autograd.Device, settings optimizers.Settings, initial []float64, parameters ...autograd.Parameter) *rig {
	t.Helper()
	layout, err := autograd.NewLayout(parameters)
	must(t, err)
	r := &rig{t: t, device: device, weights: layout.NewVariable("weights"), gradient: layout.NewVariable("gradient")}
	r.Optimizer, err = optimizers.New(device, layout, r.weights, r.gradient, settings)
	must(t, err)
	r.write(r.weights, initial)
	return r
}

func (r *rig) write(v *autograd.Variable, numbers []float64) {
	r.t.Helper()
	must(r.t, r.device.Write(v, 0, tensor.New(tensor.WithBacking(numbers))))
}

func (r *rig) read(v *autograd.Variable) []float64 {
	r.t.Helper()
	numbers := make([]float64, v.Value().Size())
	must(r.t, r.device.Read(v, 0, tensor.New(tensor.WithBacking(numbers))))
	return numbers
}

func (r *rig) norm(gradient []float64) float64 {
	r.t.Helper()
	r.write(r.gradient, gradient)
	norm, err := r.GradientNorm()
	must(r.t, err)
	return norm
}

// step applies a gradient and returns the new weights.
func (r *rig) step(rate float64, gradient ...float64) []float64 {
	r.t.Helper()
	must(r.t, r.Update(r.steps, rate, r.norm(gradient)))
	r.steps++
	return r.read(r.weights)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parameter(name string, role autograd.Role, shape ...int) autograd.Parameter {
	return autograd.Parameter{Name: name, Role: role, Shape: shape}
}

// network has every role, in the layout's order, under names that mislead.
var network = []autograd.Parameter{
	parameter("bias", autograd.Hidden, 3, 5),
	parameter("filters", autograd.Hidden, 4, 2, 1, 3),
	parameter("norm", autograd.Outer, 7, 3),
	parameter("weight", autograd.Gain, 1, 3),
	parameter("embedding", autograd.Bias, 2, 2),
}

const hiddenSize, matrixSize, networkSize = 39, 60, 67

func normals(seed uint64, n int) []float64 {
	random, numbers := rand.New(rand.NewPCG(seed, 0)), make([]float64, n)
	for i := range numbers {
		numbers[i] = random.NormFloat64()
	}
	return numbers
}

// everyRule lists each rule with ordinary hyperparameters.
func everyRule(decay float64) map[string]optimizers.Rule {
	adamW := optimizers.AdamW{Beta1: 0.9, Beta2: 0.99, Eps: 1e-8, WeightDecay: decay}
	return map[string]optimizers.Rule{
		"sgd":      optimizers.SGD{WeightDecay: decay},
		"momentum": optimizers.Momentum{Momentum: 0.9, WeightDecay: decay},
		"nesterov": optimizers.Nesterov{Momentum: 0.9, WeightDecay: decay},
		"adagrad":  optimizers.AdaGrad{Eps: 1e-10, WeightDecay: decay},
		"rmsprop":  optimizers.RMSProp{Beta2: 0.99, Eps: 1e-8, Momentum: 0.5, Centered: true, WeightDecay: decay},
		"adam":     optimizers.Adam{Beta1: 0.9, Beta2: 0.99, Eps: 1e-8, WeightDecay: decay},
		"amsgrad":  optimizers.AMSGrad{Beta1: 0.9, Beta2: 0.99, Eps: 1e-8, WeightDecay: decay},
		"adamw":    adamW,
		"lars":     optimizers.LARS{Momentum: 0.9, Trust: 0.1, WeightDecay: decay},
		"muon":     optimizers.Muon{Momentum: 0.95, Nesterov: true, Scaling: optimizers.MatchAdamW, AdamW: adamW},
	}
}
