package lifted_test

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/cpu"
	"thalweg/internal/usage"
	"thalweg/models"
	"thalweg/optimizers"
	"thalweg/optimizers/lifted"
	"thalweg/optimizers/saddle"
)

const batch = 32

// quadrants labels points by whether their coordinates agree in sign, which no line can tell.
func quadrants(step int, rows []float64, labels []int32) {
	random := rand.NewPCG(1, uint64(step))
	for i := range rows {
		rows[i] = float64(int64(random.Uint64())) / (1 << 62)
	}
	for i := range labels {
		if labels[i] = 0; rows[2*i]*rows[2*i+1] > 0 {
			labels[i] = 1
		}
	}
}

var batches = lifted.Batches{Size: batch, Fill: func(step int, inputs []*tensor.Dense) error {
	quadrants(step, inputs[0].Float64s(), inputs[1].Int32s())
	return nil
}}

func network(t *testing.T, layers int, activation func(*autograd.Value) *autograd.Value) lifted.Network {
	device := must(cpu.Open(cpu.Options{InstructionSet: must(cpu.Best()), Precision: autograd.F64, Threads: 1}))
	t.Cleanup(func() { check(device.Close()) })
	n := must(lifted.NewNetwork(device, models.MLP{Features: 2, Layers: layers, Width: 12, Classes: 2}, 0))
	n.Activation = activation
	return n
}

func measure(trainer *lifted.Trainer, step int) float64 {
	loss, _, err := trainer.Measure(context.Background(), step)
	check(err)
	return loss
}

// teach returns the mean loss of the last ten steps.
func teach(trainer *lifted.Trainer, steps int, rate float64) (loss float64) {
	for step := range steps {
		if measured := measure(trainer, step); step >= steps-10 {
			loss += measured / 10
		}
		check(trainer.Update(step, rate))
	}
	return loss
}

// byLayer cuts a flat vector into the layers' matrices.
func byLayer(n lifted.Network, flat *autograd.Variable) (layers [][]float64) {
	all := must(autograd.ReadFloats(n.Device, flat))
	for _, slot := range n.Layout.Slots()[:n.Model.Layers+1] {
		layers = append(layers, all[slot.Offset:][:slot.Shape.Size()])
	}
	return layers
}

func largest(numbers []float64) float64 { return max(slices.Max(numbers), -slices.Min(numbers)) }

func TestEveryMethodLearnsWhatFrozenLayersCannot(t *testing.T) {
	const steps, learnt = 200, 0.2
	for _, layers := range []int{1, 3} {
		for _, method := range lifted.Methods() {
			s, rate := lifted.Defaults(method, layers), 0.02
			if method.Solves() {
				rate = 1
			}
			s.Steps = steps
			loss := teach(must(lifted.New(network(t, layers, nil), batches, s)), steps, rate)
			if t.Log(method, layers, loss); (loss < learnt) == (method == lifted.Frozen) {
				t.Errorf("%s with %d hidden layers ends at a loss of %.3f", method, layers, loss)
			}
		}
	}
}

func TestTheLossIsTheModelsOwnAndMeasuringRepeats(t *testing.T) {
	for _, method := range lifted.Methods() {
		n := network(t, 2, nil)
		trainer := must(lifted.New(n, batches, lifted.Defaults(method, 2)))
		teach(trainer, 3, 0.1)
		loss := measure(trainer, 3)
		direction, residual := must(autograd.ReadFloats(n.Device, trainer.Direction)), trainer.Residual()
		measure(trainer, 7)
		if measure(trainer, 3) != loss || trainer.Residual() != residual || !slices.Equal(direction, must(autograd.ReadFloats(n.Device, trainer.Direction))) {
			t.Errorf("%s: a second measurement differs", method)
		}
		if has := method.Lifts() || method == lifted.TargetPropagation; has != (residual > 0) {
			t.Errorf("%s has a residual of %v", method, residual)
		}

		model := must(must(n.Model.Graph(batch, false)).Lower(n.Layout, n.Weights.Value()))
		rows, labels, own := make([]float64, 2*batch), make([]int32, batch), autograd.NewVariable("loss", autograd.Float, 1)
		quadrants(3, rows, labels)
		check(cmp.Or(autograd.WriteFloats(n.Device, model.Inputs[0], rows), n.Device.Write(model.Inputs[1], 0, tensor.New(tensor.WithBacking(labels)))))
		check(must(n.Device.Compile(own.Value().Assign(model.Loss))).Run())
		if want := must(autograd.ReadFloats(n.Device, own))[0]; math.Abs(loss-want) > 1e-12 {
			t.Errorf("%s reports %v, and the model's loss is %v", method, loss, want)
		}
	}
}

// A gradient would reach the first layer at once. The error moves one layer or
// block a round instead, and the layers below get a direction of exactly zero.
func TestNoGradientCrossesALayerOrBlock(t *testing.T) {
	const layers = 6
	for _, c := range []struct {
		method                lifted.Method
		inner, block, reached int
	}{
		{lifted.Backprop, 0, 0, 7}, {lifted.DeepSupervision, 0, 0, 7}, {lifted.Frozen, 0, 0, 1},
		{lifted.Auxiliary, 1, 0, 2}, {lifted.Auxiliary, 3, 0, 4},
		{lifted.Collocation, 2, 0, 2}, {lifted.Collocation, 4, 0, 4},
		{lifted.Lagrangian, 1, 0, 1}, {lifted.Lagrangian, 3, 0, 3},
		{lifted.MovingTargets, 1, 0, 1}, {lifted.MovingTargets, 4, 0, 4},
		{lifted.BlockProp, 2, 1, 3}, {lifted.BlockProp, 1, 2, 3}, {lifted.BlockProp, 2, 2, 5},
		// Heads and inverses start at zero, and nothing else leads down.
		{lifted.DeepSupervision, 0, 4, 3}, {lifted.TargetPropagation, 0, 0, 2},
	} {
		n := network(t, layers, (*autograd.Value).Tanh)
		n.Device = interpreted(n) // It rounds alike wherever a value is computed.
		s := lifted.Defaults(c.method, layers)
		s.Inner, s.Block, s.Saddle = c.inner, c.block, saddle.Simultaneous
		trainer := must(lifted.New(n, batches, s))
		measure(trainer, 0)
		for i, direction := range byLayer(n, trainer.Direction) {
			if (largest(direction) > 0) != (i > layers-c.reached) {
				t.Errorf("%+v: the direction of layer %d reaches %v", c, i+1, largest(direction))
			}
		}
	}
}

func interpreted(n lifted.Network) autograd.Device {
	device := autograd.NewInterpreter()
	check(autograd.WriteFloats(device, n.Weights, must(autograd.ReadFloats(n.Device, n.Weights))))
	return device
}

func TestALocallySupervisedLayerIgnoresThoseAbove(t *testing.T) {
	for block, ignores := range map[int]bool{0: false, 1: true} {
		n, s := network(t, 2, nil), lifted.Defaults(lifted.DeepSupervision, 2)
		s.Block = block
		trainer := must(lifted.New(n, batches, s))
		teach(trainer, 5, 0.02)
		measure(trainer, 5)
		before := byLayer(n, trainer.Direction)[0]
		check(n.Device.Write(n.Weights, n.Layout.Slots()[1].Offset, tensor.New(tensor.WithBacking(slices.Repeat([]float64{0.3}, 100)))))
		if measure(trainer, 5); largest(before) == 0 || slices.Equal(before, byLayer(n, trainer.Direction)[0]) != ignores {
			t.Errorf("blocks of %d: the first layer's direction should ignore the second's weights: %v", block, ignores)
		}
	}
}

func TestAHighPenaltyGivesTheGradient(t *testing.T) {
	for _, method := range []lifted.Method{lifted.BlockProp, lifted.Backprop} {
		s := lifted.Defaults(method, 2)
		s.Penalty, s.Inner, s.Block = 1e5, 60, 1
		trainer := must(lifted.New(network(t, 2, (*autograd.Value).Tanh), batches, s))
		measure(trainer, 0)
		if angles := must(trainer.Angles()); !(largest(angles) < 0.01) || trainer.Residual() > 1e-5 {
			t.Errorf("%s: angles %v at a residual of %v", method, angles, trainer.Residual())
		}
	}
}

func TestFrozenLayersDoNotDecay(t *testing.T) {
	n, s := network(t, 2, nil), lifted.Defaults(lifted.Frozen, 2)
	s.Rule = optimizers.AdamW{Beta1: 0.9, Beta2: 0.99, Eps: 1e-8, WeightDecay: 1}
	before := byLayer(n, n.Weights)
	teach(must(lifted.New(n, batches, s)), 3, 0.1)
	for i, after := range byLayer(n, n.Weights) {
		if slices.Equal(before[i], after) != (i < 2) {
			t.Errorf("layer %d went from %v to %v", i+1, before[i][0], after[0])
		}
	}
}

func TestACostShrinksTheHiddenValues(t *testing.T) {
	size := func(weight float64) float64 {
		n, s := network(t, 1, nil), lifted.Defaults(lifted.MovingTargets, 1)
		s.HiddenCost = func(a *autograd.Value) *autograd.Value { return a.Abs().Scale(weight) }
		teach(must(lifted.New(n, batches, s)), 100, 0.02)
		rows := make([]float64, 2*batch)
		quadrants(0, rows, nil)
		return must(lifted.Shoot(t.Context(), n, rows, 0)).Errors[0] // from zero: the largest activation
	}
	if free, costly := size(0), size(0.3); costly > free/2 {
		t.Errorf("the hidden values reach %v for free, and %v at a cost", free, costly)
	}
}

func TestCostatesAreMinusTheGradients(t *testing.T) {
	rows, labels := make([]float64, 8), make([]int32, 4)
	quadrants(0, rows, labels)
	for _, method := range saddle.Methods() {
		c := must(lifted.FindCostates(t.Context(), network(t, 3, (*autograd.Value).Tanh), rows, labels, lifted.Settings{Saddle: method, Penalty: 1, Inner: 2000}))
		for i, gradient := range c.Gradients {
			if !(math.Abs(c.Multipliers[i]+gradient) < 1e-12) || gradient == 0 || c.Residual > 1e-12 {
				t.Fatalf("%s: multiplier %v for the gradient %v, at a residual of %v", method, c.Multipliers[i], gradient, c.Residual)
			}
		}
	}
}

func TestShootingIsExactAfterAnIterationForEachLayer(t *testing.T) {
	for _, activation := range []func(*autograd.Value) *autograd.Value{nil, (*autograd.Value).Tanh} {
		s := must(lifted.Shoot(t.Context(), network(t, 4, activation), []float64{2, -1, 0.5, 3}, 4))
		if s.Errors[1] < 1e-6 || !(s.Errors[4] < 1e-14 && s.Residuals[4] < 1e-14) {
			t.Errorf("errors %v, residuals %v", s.Errors, s.Residuals)
		}
	}
}

func TestStepsAllocateNothing(t *testing.T) {
	idle := lifted.Batches{Size: batch, Fill: func(int, []*tensor.Dense) error { return nil }}
	for _, method := range lifted.Methods() {
		trainer := must(lifted.New(network(t, 2, nil), idle, lifted.Defaults(method, 2)))
		if allocations := testing.AllocsPerRun(3, func() { teach(trainer, 2, 0.01) }); allocations > 0 {
			t.Errorf("%s allocates %v times", method, allocations)
		}
	}
}

func TestAGameStopsWithItsContext(t *testing.T) {
	s := lifted.Defaults(lifted.Lagrangian, 1)
	s.Inner = math.MaxInt
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := must(lifted.New(network(t, 1, nil), batches, s)).Measure(ctx, 0); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	for words, spoil := range map[string]func(*lifted.Settings){
		"give one of":         func(s *lifted.Settings) { s.Method = "magic" },
		"at least 1":          func(s *lifted.Settings) { s.Inner = 0 },
		"at most 64":          func(s *lifted.Settings) { s.Inner = 1e9 },
		"tie the layers":      func(s *lifted.Settings) { s.Penalty = 0 },
		"the penalty":         func(s *lifted.Settings) { s.Penalty = math.NaN() },
		"a block has 3":       func(s *lifted.Settings) { s.Block = 3 },
		"only moving-targets": func(s *lifted.Settings) { s.HiddenCost = (*autograd.Value).Abs },
		"saddle-point":        func(s *lifted.Settings) { s.Method, s.Saddle = lifted.Lagrangian, "guess" },
	} {
		s := lifted.Defaults(lifted.BlockProp, 2)
		spoil(&s)
		if _, err := lifted.New(network(t, 2, nil), batches, s); !usage.Is(err) || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
}
