package autograd_test

import (
	"fmt"
	"log"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"thalweg/autograd"
)

// A plain Gorgonia graph is trained, and its weights go back into their node.
func ExampleLower() {
	g := gorgonia.NewGraph()
	x := gorgonia.NodeFromAny(g, tensor.New(tensor.WithShape(3, 2), tensor.WithBacking([]float64{1, 0, 0, 1, 1, 1})), gorgonia.WithName("x"))
	y := gorgonia.NodeFromAny(g, tensor.New(tensor.WithBacking([]float64{2, -3, -1})), gorgonia.WithName("y"))
	w := gorgonia.NewVector(g, gorgonia.Float64, gorgonia.WithShape(2), gorgonia.WithName("w"), gorgonia.WithInit(gorgonia.Ones()))
	residual := gorgonia.Must(gorgonia.Sub(gorgonia.Must(gorgonia.Mul(x, w)), y))
	loss := gorgonia.Must(gorgonia.Mean(gorgonia.Must(gorgonia.Square(residual))))

	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	variable := autograd.VariableFor(w)
	weights := variable.Value()
	lowered, err := autograd.Lower(map[*gorgonia.Node]*autograd.Value{w: weights}, loss) // x and y become constants
	check(err)
	gradient := autograd.Grad(lowered[0], weights)[0]

	device := autograd.NewInterpreter()
	step, err := device.Compile(weights.Assign(weights.Sub(gradient.Scale(0.5))))
	check(err)
	check(device.Write(variable, 0, w.Value().(*tensor.Dense)))
	for range 50 {
		check(step.Run())
	}
	check(device.Read(variable, 0, w.Value().(*tensor.Dense)))
	fmt.Printf("%.3f\n", w.Value().Data())
	// Output: [2.000 -3.000]
}

// A formula becomes an op that Gorgonia can run and differentiate.
func ExampleApply() {
	g := gorgonia.NewGraph()
	x := gorgonia.NewScalar(g, gorgonia.Float64, gorgonia.WithName("x"), gorgonia.WithValue(1.0))
	swish := gorgonia.Must(autograd.Apply("swish", func(in []*autograd.Value) *autograd.Value {
		return in[0].Mul(in[0].Sigmoid())
	}, x))
	slopes, err := gorgonia.Grad(swish, x)
	if err != nil {
		log.Fatal(err)
	}
	machine := gorgonia.NewTapeMachine(g)
	defer machine.Close()
	if err := machine.RunAll(); err != nil {
		fmt.Println(err)
	}
	fmt.Printf("%.4f %.4f\n", swish.Value().Data(), slopes[0].Value().Data())
	// Output: 0.7311 0.9277
}
