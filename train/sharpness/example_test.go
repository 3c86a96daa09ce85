package sharpness_test

import (
	"context"
	"fmt"
	"log"

	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/train/sharpness"
)

// Plain power iteration would call -10 the sharpness of this quadratic.
func Example() {
	layout, err := autograd.NewLayout([]autograd.Parameter{{Name: "w", Shape: autograd.Shape{3}}})
	if err != nil {
		log.Fatal(err)
	}
	device, weights, diagonal := autograd.NewInterpreter(), layout.NewVariable("weights"), layout.NewVariable("diagonal")
	if err := device.Write(diagonal, 0, tensor.New(tensor.WithBacking([]float64{-10, 3, 1}))); err != nil {
		log.Fatal(err)
	}
	w := layout.Slots()[0].In(weights.Value())
	probe, err := sharpness.New(sharpness.Problem{
		Device: device, Source: device, Layout: layout, Weights: weights,
		Slots: []*autograd.Value{w}, Loss: w.Square().Mul(diagonal.Value()).SumAll().Scale(0.5),
	})
	if err != nil {
		log.Fatal(err)
	}
	options := sharpness.Options{Method: sharpness.Lanczos, Top: 1, Bottom: true, Products: 10, Tolerance: 1e-6}
	found, err := probe.Measure(context.Background(), options, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("top %.4g, bottom %.4g, converged %v\n", found.Raw.Sharpness(), found.Raw.Bottom.Value, found.Raw.Converged)
	// Output: top 3, bottom -10, converged true
}
