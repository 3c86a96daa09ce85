package optimizers_test

import (
	"cmp"
	"fmt"
	"log"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/optimizers"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// minimize takes 200 steps on |w - (3, -1)|², from zero.
func minimize(rule optimizers.Rule) []float64 {
	layout, err := autograd.NewLayout([]autograd.Parameter{{Name: "w", Shape: autograd.Shape{2}, Role: autograd.Outer}})
	check(err)
	device, weights, gradient := autograd.NewInterpreter(), layout.NewVariable("weights"), layout.NewVariable("gradient")
	w := weights.Value()
	loss := w.Sub(autograd.NewTable(autograd.Float, []float64{3, -1}, 2)).Square().SumAll()
	backward, err := device.Compile(gradient.Value().Assign(autograd.Grad(loss, w)[0]))
	check(err)

	optimizer, err := optimizers.New(device, layout, weights, gradient, optimizers.Settings{Rule: rule, Clip: 1})
	check(err)
	for step := range 200 {
		check(backward.Run())
		norm, err := optimizer.GradientNorm()
		check(err)
		check(optimizer.Update(step, 0.1*(1-float64(step)/200), norm))
	}
	result, err := device.Eval(w)
	check(err)
	return result
}

func Example() {
	fmt.Printf("%.2f\n", minimize(optimizers.Adam{Beta1: 0.9, Beta2: 0.999, Eps: 1e-8}))
	// Output: [3.00 -1.00]
}

// Lion is from Chen et al. 2023, "Symbolic Discovery of Optimization Algorithms".
type Lion struct{ Beta1, Beta2, WeightDecay float64 }

func (r Lion) Validate() error {
	return cmp.Or(optimizers.Fraction("beta1", r.Beta1), optimizers.Fraction("beta2", r.Beta2),
		optimizers.NonNegative("weight decay", r.WeightDecay))
}

func (r Lion) Update(group *optimizers.Group, w, g *autograd.Value) *autograd.Value {
	var c *autograd.Value
	group.State("m", func(m *autograd.Value) *autograd.Value {
		c = m.Scale(r.Beta1).Add(g.Scale(1 - r.Beta1))
		return m.Scale(r.Beta2).Add(g.Scale(1 - r.Beta2))
	})
	return group.Descend(w, group.WithDecay(c.Sign(), w, r.WeightDecay))
}

// A new rule is a struct with two methods, in any package.
func ExampleRule() {
	fmt.Printf("%.1f\n", minimize(Lion{Beta1: 0.9, Beta2: 0.95}))
	// Output: [3.0 -1.0]
}

func ExampleSolver() {
	g := gorgonia.NewGraph()
	w := gorgonia.NodeFromAny(g, tensor.New(tensor.WithBacking([]float64{4, -2})), gorgonia.WithName("w"))
	_, err := gorgonia.Grad(gorgonia.Must(gorgonia.Sum(gorgonia.Must(gorgonia.Square(w)))), w)
	check(err)
	machine := gorgonia.NewTapeMachine(g, gorgonia.BindDualValues(w))
	defer machine.Close()

	solver, err := optimizers.NewSolver(autograd.NewInterpreter(), optimizers.Settings{Rule: optimizers.SGD{}},
		func(int) float64 { return 0.25 }, optimizers.Learnable{Node: w, Role: autograd.Outer})
	check(err)
	for range 2 {
		check(machine.RunAll())
		check(solver.Step([]gorgonia.ValueGrad{w}))
		machine.Reset()
		fmt.Println(w.Value().Data())
	}
	// Output:
	// [2 -1]
	// [1 -0.5]
}
