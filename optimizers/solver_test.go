package optimizers_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/internal/reference"
	"thalweg/optimizers"
)

// bowl is the loss sum(w²) + b², of a matrix and a scalar, on a TapeMachine.
type bowl struct {
	w, b    *gorgonia.Node
	machine gorgonia.VM
}

func newBowl[T float32 | float64](t *testing.T, initial []float64) bowl {
	numbers, g := reference.Convert[T](initial), gorgonia.NewGraph()
	w := gorgonia.NodeFromAny(g, tensor.New(tensor.WithShape(2, 3), tensor.WithBacking(numbers[:6])), gorgonia.WithName("w"))
	b := gorgonia.NodeFromAny(g, numbers[6], gorgonia.WithName("b"))
	squares := gorgonia.Must(gorgonia.Sum(gorgonia.Must(gorgonia.Square(w))))
	_, err := gorgonia.Grad(gorgonia.Must(gorgonia.Add(squares, gorgonia.Must(gorgonia.Square(b)))), w, b)
	must(t, err)
	machine := gorgonia.NewTapeMachine(g, gorgonia.BindDualValues(w, b))
	t.Cleanup(func() { must(t, machine.Close()) })
	return bowl{w, b, machine}
}

// The nodes are listed against the order of their roles.
func (m bowl) solver(t *testing.T, settings optimizers.Settings) gorgonia.Solver {
	solver, err := optimizers.NewSolver(autograd.NewInterpreter(), settings, falling,
		optimizers.Learnable{Node: m.b, Role: autograd.Bias}, optimizers.Learnable{Node: m.w, Role: autograd.Hidden})
	must(t, err)
	return solver
}

func falling(step int) float64 { return 0.1 / float64(1+step) }

func (m bowl) step(t *testing.T, solver gorgonia.Solver, nodes ...*gorgonia.Node) error {
	m.machine.Reset()
	must(t, m.machine.RunAll())
	return solver.Step(gorgonia.NodesToValueGrads(nodes))
}

func (m bowl) weights(t *testing.T) []float64 {
	b := tensor.New(tensor.FromScalar(m.b.Value().Data()))
	return slices.Concat(reference.Values[float64](t, m.w.Value().(tensor.Tensor)), reference.Values[float64](t, b))
}

func TestSolverTrainsOnATapeMachine(t *testing.T) {
	for name, rule := range everyRule(0.1) {
		settings, want := optimizers.Settings{Rule: rule, Clip: 2}, normals(0, 7)
		r := newRig(t, autograd.NewInterpreter(), settings, want, parameter("w", autograd.Hidden, 2, 3), parameter("b", autograd.Bias))
		bowls := map[float64]bowl{1e-12: newBowl[float64](t, want), 1e-5: newBowl[float32](t, want)}
		for step := range 5 {
			for i := range want {
				want[i] *= 2 // the gradient
			}
			want = r.step(falling(step), want...)
		}
		for tolerance, m := range bowls {
			solver := m.solver(t, settings)
			for range 5 {
				must(t, m.step(t, solver, m.b, m.w))
			}
			reference.AllClose(t, name, m.weights(t), want, tolerance)
		}
	}
}

func TestSolverRefusesWithoutChangingWeights(t *testing.T) {
	initial := []float64{1, 2, 3, 4, 5, math.MaxFloat64, 7}
	m := newBowl[float64](t, initial)
	solver := m.solver(t, optimizers.Settings{Rule: optimizers.SGD{}})
	for want, nodes := range map[string]gorgonia.Nodes{"made for 2 nodes": {m.w}, "in the order": {m.w, m.b}, "norm is +Inf": {m.b, m.w}} {
		if err := m.step(t, solver, nodes...); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got the error %v, want one about %q", err, want)
		}
		reference.AllClose(t, want, m.weights(t), initial, 0)
	}
}
