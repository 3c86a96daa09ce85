package autograd_test

import (
	"fmt"
	"log"

	"thalweg/autograd"
)

// Gradient descent fits a line. One program is the whole step.
func Example() {
	x := autograd.NewTable(autograd.Float, []float64{1, 0, 1, 1, 1, 2}, 3, 2)
	y := autograd.NewTable(autograd.Float, []float64{1, 3, 5}, 3, 1)
	w := autograd.NewVariable("w", autograd.Float, 2, 1).Value()
	loss := x.MatMul(w).Sub(y).Square().MeanAll()

	device := autograd.NewInterpreter()
	step, err := device.Compile(w.Assign(w.Sub(autograd.Grad(loss, w)[0].Scale(0.3))))
	if err != nil {
		log.Fatal(err)
	}
	for range 100 {
		if err := step.Run(); err != nil {
			log.Fatal(err)
		}
	}
	fitted, _ := device.Eval(w)
	fmt.Printf("%.3f\n", fitted)
	// Output: [1.000 2.000]
}

// A Hessian-vector product is the tangent of a gradient. Here the Hessian is diag(6x).
func ExampleTangents() {
	x := autograd.NewTable(autograd.Float, []float64{1, 2}, 2)
	direction := autograd.NewTable(autograd.Float, []float64{1, -1}, 2)
	gradient := autograd.Grad(x.Square().Mul(x).SumAll(), x)
	product := autograd.Tangents(gradient, []*autograd.Value{x}, []*autograd.Value{direction})
	fmt.Println(autograd.NewInterpreter().Eval(product[0]))
	// Output: [6 -12] <nil>
}

func ExampleFormat() {
	x := autograd.NewVariable("x", autograd.Float, 2, 3).Value()
	fmt.Print(autograd.Format(x.MatMul(x.T()).Tanh()))
	// Output:
	// v0 = load "x" [2 3]
	// v1 = transpose [1 0] [3 2] v0
	// v2 = matmul [2 2] v0 v1
	// v3 = tanh [2 2] v2
}

func ExampleValue_Err() {
	x := autograd.NewVariable("x", autograd.Float, 2, 3).Value()
	fmt.Println(x.Add(x.T()).Tanh().SumAll().Err())
	// Output: add: shapes [2 3] and [3 2] do not broadcast
}

func ExampleLayout() {
	layout, err := autograd.NewLayout([]autograd.Parameter{
		{Name: "b", Shape: autograd.Shape{3}, Role: autograd.Bias},
		{Name: "w", Shape: autograd.Shape{2, 3}, Role: autograd.Hidden},
	})
	if err != nil {
		log.Fatal(err)
	}
	weights := layout.NewVariable("weights").Value()
	for _, slot := range layout.Slots() {
		fmt.Println(slot.Name, slot.Offset, slot.In(weights).Shape())
	}
	// Output:
	// w 0 [2 3]
	// b 6 [3]
}
