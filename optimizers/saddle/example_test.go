package saddle_test

import (
	"context"
	"fmt"
	"log"

	"thalweg/autograd"
	"thalweg/optimizers"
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

func vector(name string, n int) *autograd.Variable {
	return autograd.NewVariable(name, autograd.Float, n)
}

// On xy, descent-ascent spirals away from the saddle point, and extrapolation spirals in.
func Example() {
	x, y := vector("x", 1), vector("y", 1)
	game := saddle.Game{
		Value: x.Value().Mul(y.Value()),
		Min:   []saddle.Player{{Point: x, Rate: 0.3}},
		Max:   []saddle.Player{{Point: y, Rate: 0.3}},
	}
	for _, method := range saddle.Methods() {
		device := autograd.NewInterpreter() // or any other
		check(autograd.WriteFloats(device, x, []float64{1}))
		solver := must(saddle.New(device, game, saddle.Settings{Method: method}))
		check(solver.Run(context.Background(), 0, 100))
		fmt.Printf("%-13s %.2f %.2f\n", method, must(autograd.ReadFloats(device, x)), must(autograd.ReadFloats(device, y)))
	}
	// Output:
	// simultaneous  [-47.87] [-56.90]
	// alternating   [0.12] [-0.98]
	// extragradient [0.01] [0.01]
	// optimistic    [0.00] [0.00]
}

// Mirror-prox finds the mixed strategies of a matrix game.
func ExampleEntropicSimplex() {
	device, rows, columns := autograd.NewInterpreter(), vector("rows", 2), vector("columns", 2)
	check(autograd.WriteFloats(device, rows, []float64{0.5, 0.5}))
	check(autograd.WriteFloats(device, columns, []float64{0.5, 0.5}))
	payoff := autograd.NewTable(autograd.Float, []float64{3, -1, -2, 1}, 2, 2)
	solver := must(saddle.New(device, saddle.Game{
		Value: rows.Value().Reshape(1, 2).MatMul(payoff).MatMul(columns.Value().Reshape(2, 1)),
		Min:   []saddle.Player{{Point: rows, Rate: 0.3, Within: saddle.EntropicSimplex{}}},
		Max:   []saddle.Player{{Point: columns, Rate: 0.3, Within: saddle.EntropicSimplex{}}},
	}, saddle.Settings{Method: saddle.MirrorProx, Average: 1}))
	check(solver.Run(context.Background(), 0, 1000))
	fmt.Printf("%.2f %.2f\n", must(autograd.ReadFloats(device, solver.Average(rows))), must(autograd.ReadFloats(device, solver.Average(columns))))
	// Output: [0.43 0.57] [0.29 0.71]
}

// A network's hidden values become variables, tied to its first layer by
// multipliers. Each of the three players has its own rule and rate.
func ExamplePlayer() {
	layout := must(autograd.NewLayout([]autograd.Parameter{
		{Name: "first", Shape: autograd.Shape{1, 2}, Role: autograd.Hidden},
		{Name: "second", Shape: autograd.Shape{2, 1}, Role: autograd.Outer},
	}))
	device, weights, hidden, multipliers := autograd.NewInterpreter(), layout.NewVariable("weights"), vector("hidden", 4), vector("multipliers", 4)
	check(autograd.WriteFloats(device, weights, []float64{0.5, -0.3, 0.2, 0.4}))
	first, second := layout.Slots()[0].In(weights.Value()), layout.Slots()[1].In(weights.Value())
	inputs, targets := autograd.NewTable(autograd.Float, []float64{1, -1}, 2, 1), autograd.NewTable(autograd.Float, []float64{0.5, -0.5}, 2, 1)

	a := hidden.Value().Reshape(2, 2)
	residual := a.Sub(inputs.MatMul(first).Tanh())
	loss := a.MatMul(second).Sub(targets).Square().SumAll()
	penalty := residual.Square().SumAll()
	solver := must(saddle.New(device, saddle.Game{
		Value: loss.Add(penalty).Add(residual.Mul(multipliers.Value().Reshape(2, 2)).SumAll()),
		Min: []saddle.Player{
			{Point: weights, Layout: layout, Rate: 0.01, Rule: optimizers.Adam{Beta1: 0.5, Beta2: 0.99, Eps: 1e-8}},
			{Point: hidden, Rate: 0.1},
		},
		Max:   []saddle.Player{{Point: multipliers, Rate: 0.1}},
		Watch: []*autograd.Value{loss, penalty},
	}, saddle.Settings{Method: saddle.Optimistic}))

	const steps = 300
	for step := range steps {
		check(solver.Step(step, 1-float64(step)/steps))
	}
	fmt.Printf("loss and residual: %.4f\n", must(solver.Measure(steps)).Watched)
	fmt.Println("state:", len(solver.State()), "vectors")
	// Output:
	// loss and residual: [0.0000 0.0000]
	// state: 8 vectors
}
