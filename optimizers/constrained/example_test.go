package constrained_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"

	"thalweg/autograd"
	"thalweg/optimizers"
	"thalweg/optimizers/constrained"
	"thalweg/optimizers/saddle"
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

func table(numbers ...float64) *autograd.Value {
	return autograd.NewTable(autograd.Float, numbers, len(numbers))
}

// The point of the unit disc that is nearest to (3, 4).
func Example() {
	device, point := autograd.NewInterpreter(), autograd.NewVariable("x", autograd.Float, 2) // or any other device
	x := point.Value()
	solver := must(constrained.New(device, constrained.Problem{
		Point:       point,
		Objective:   x.Sub(table(3, 4)).Square().SumAll(),
		Constraints: []constrained.Constraint{constrained.AtMost("disc", x.Square().SumAll(), 1)},
	}, constrained.Defaults(constrained.AugmentedLagrangian)))
	result := must(solver.Solve(context.Background(), 100, 1e-6))
	fmt.Printf("%v %.4f, at a price of %.4f\n", result.Converged, must(autograd.ReadFloats(device, point)), result.Constraints[0].Multipliers)
	// Output: true [0.6000 0.8000], at a price of [4.0000]
}

func ExampleErrInfeasible() {
	point := autograd.NewVariable("x", autograd.Float, 1)
	x := point.Value()
	solver := must(constrained.New(autograd.NewInterpreter(), constrained.Problem{
		Point: point, Objective: x.Square(),
		Constraints: []constrained.Constraint{constrained.AtLeast("floor", x, 2), constrained.AtMost("ceiling", x, 1)},
	}, constrained.Defaults(constrained.Uzawa)))
	_, err := solver.Solve(context.Background(), 100, 1e-6)
	fmt.Println(errors.Is(err, constrained.ErrInfeasible))
	fmt.Println(err)
	// Output:
	// true
	// the constraints are infeasible: the closest point found misses "floor" by 0.5 and "ceiling" by 0.5; allow more
}

// Stochastic primal-dual over Adam, on minibatches: the lowest threshold that at
// most a tenth of uniform numbers exceed. A count has no gradient, so a sigmoid
// stands in for it.
func ExampleSolver_Step() {
	device := autograd.NewInterpreter()
	threshold, batch := autograd.NewVariable("threshold", autograd.Float, 1), autograd.NewVariable("batch", autograd.Float, 100)
	excess := batch.Value().Sub(threshold.Value())
	alarms := constrained.AtMost("alarms", excess.Scale(5).Sigmoid().MeanAll(), 0.1)
	alarms.True = autograd.Const(0).Less(excess).MeanAll().Shift(-0.1)

	numbers := make([]float64, 100)
	solver := must(constrained.New(device, constrained.Problem{
		Point: threshold, Objective: threshold.Value().Square(), Constraints: []constrained.Constraint{alarms},
		Sample: func(step, draw int) error {
			random := rand.New(rand.NewPCG(uint64(step), uint64(draw)))
			for i := range numbers {
				numbers[i] = random.Float64()
			}
			return autograd.WriteFloats(device, batch, numbers)
		},
	}, constrained.Settings{
		Method: constrained.PrimalDual, Saddle: saddle.Settings{Method: saddle.Simultaneous, Average: 0.995},
		Rate: 0.02, Rule: optimizers.Adam{Beta1: 0.5, Beta2: 0.99, Eps: 1e-8}, DualRate: 0.2,
	}))
	for step := range 1500 {
		check(solver.Step(context.Background(), step, 1))
	}
	fmt.Printf("%.2f\n", must(autograd.ReadFloats(device, solver.Average(threshold))))
	// Output: [0.90]
}
