package lifted_test

import (
	"context"
	"fmt"
	"log"

	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/models"
	"thalweg/optimizers/lifted"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Exclusive or, by auxiliary coordinates.
func Example() {
	device := autograd.NewInterpreter() // or any other device
	network := must(lifted.NewNetwork(device, models.MLP{Features: 2, Layers: 2, Width: 8, Classes: 2}, 0))
	trainer := must(lifted.New(network, lifted.Batches{Size: 4, Fill: func(_ int, inputs []*tensor.Dense) error {
		copy(inputs[0].Float64s(), []float64{-1, -1, -1, 1, 1, -1, 1, 1})
		copy(inputs[1].Int32s(), []int32{0, 1, 1, 0})
		return nil
	}}, lifted.Defaults(lifted.Auxiliary, 2)))
	for step := range 61 {
		loss, _, err := trainer.Measure(context.Background(), step)
		check(err)
		if step%60 == 0 {
			fmt.Printf("loss %.1f\n", loss)
		}
		check(trainer.Update(step, 1))
	}
	// Output:
	// loss 0.7
	// loss 0.0
}
