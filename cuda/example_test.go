package cuda_test

import (
	"fmt"

	"thalweg/autograd"
	"thalweg/cuda"
)

// A planner shows what a program costs on a GPU, on a machine that has none.
func ExamplePlanner() {
	x := autograd.NewVariable("x", autograd.Float, 256, 512).Value()
	w := autograd.NewVariable("w", autograd.Float, 512, 128).Value()
	y := autograd.NewVariable("y", autograd.Float, 256, 128).Value()

	planner := cuda.NewPlanner(autograd.F32)
	program, err := planner.Compile(y.Assign(x.MatMul(w).Softmax(1)))
	if err == nil {
		err = program.Run()
	}
	for _, launch := range planner.Launches {
		fmt.Printf("%s: %d KiB\n", launch.Name, launch.Bytes>>10)
	}
	fmt.Println(planner.MemoryBytes()>>10, "KiB in all", err)
	// Output:
	// product 256x512x128 (0 in, 1 terms, 1 out): 896 KiB
	// formula 256x128 (1 in, 6 terms, 1 out): 256 KiB
	// 1024 KiB in all <nil>
}
