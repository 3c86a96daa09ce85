package train_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"os"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/optimizers"
	"thalweg/train"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// small is a transformer that trains in a moment.
func small(dir string) train.Settings {
	return train.Settings{
		Data: new("demo"), Layers: new(1), Width: new(16), Heads: new(2), Context: new(16), Vocab: new(512),
		Batch: new(4), Steps: new(30), LR: new(0.01), EvalEvery: new(0), Out: &dir,
	}
}

// Train, pause, go on, and evaluate.
func Example() {
	ctx, dir := context.Background(), must(os.MkdirTemp("", "run"))
	defer os.RemoveAll(dir)

	settings := small(dir)
	settings.StopAfter = new(10)
	summary := must(train.Run(ctx, settings, train.Options{}))
	fmt.Println(summary.Status, summary.Steps)

	summary = must(train.Resume(ctx, dir, train.Settings{}, train.Options{}))
	fmt.Println(summary.Status, summary.Steps)

	model := must(train.Load(dir, train.Settings{}, nil))
	defer model.Close()
	result := must(model.Evaluate(ctx, "demo"))
	fmt.Println("better than chance:", float64(result.Loss) < math.Log(512))
	// Output:
	// interrupted 10
	// finished 30
	// better than chance: true
}

// Least squares on a Gorgonia graph: the data follows y = 2 x₀ - 3 x₁.
func ExampleGraph() {
	g := gorgonia.NewGraph()
	x := gorgonia.NewMatrix(g, tensor.Float64, gorgonia.WithShape(8, 2), gorgonia.WithName("x"))
	y := gorgonia.NewVector(g, tensor.Float64, gorgonia.WithShape(8), gorgonia.WithName("y"))
	w := gorgonia.NewVector(g, tensor.Float64, gorgonia.WithShape(2), gorgonia.WithName("w"), gorgonia.WithInit(gorgonia.Zeroes()))
	residual := must(gorgonia.Sub(must(gorgonia.Mul(x, w)), y))
	loss := must(gorgonia.Mean(must(gorgonia.Square(residual))))

	graph := &train.Graph{
		Loss: loss, Weights: gorgonia.Nodes{w}, Inputs: gorgonia.Nodes{x, y},
		Fill: func(step int, inputs []*tensor.Dense) error {
			xs, ys := inputs[0].Float64s(), inputs[1].Float64s()
			for i := range ys {
				xs[2*i], xs[2*i+1] = math.Sincos(float64(8*step + i))
				ys[i] = 2*xs[2*i] - 3*xs[2*i+1]
			}
			return nil
		},
	}
	settings := train.Settings{Opt: new("nesterov"), LR: new(0.1), Steps: new(200)}
	must(train.Run(context.Background(), settings, train.Options{Graph: graph}))
	fmt.Printf("%.3f\n", w.Value().Data())
	// Output: [2.000 -3.000]
}

// lion is from Chen et al. 2023, "Symbolic Discovery of Optimization Algorithms".
type lion struct{ beta1, beta2 float64 }

func (r lion) Validate() error {
	return errors.Join(optimizers.Fraction("beta1", r.beta1), optimizers.Fraction("beta2", r.beta2))
}

func (r lion) Update(group *optimizers.Group, w, g *autograd.Value) *autograd.Value {
	var direction *autograd.Value
	group.State("m", func(m *autograd.Value) *autograd.Value {
		direction = m.Scale(r.beta1).Add(g.Scale(1 - r.beta1)).Sign()
		return m.Scale(r.beta2).Add(g.Scale(1 - r.beta2))
	})
	return group.Descend(w, direction)
}

// An optimizer of one's own, and a hook that adds a metric to the run's record.
func ExampleStart() {
	ctx, dir := context.Background(), must(os.MkdirTemp("", "run"))
	defer os.RemoveAll(dir)

	session := must(train.Start(ctx, small(dir), train.Options{Rule: lion{0.9, 0.99}}))
	defer session.Close()
	session.Hooks = append(session.Hooks, train.Hook{Name: "perplexity", Run: func(_ context.Context, step *train.Step) error {
		if step.Every(10) {
			step.Record("perplexity", math.Exp(step.Loss))
		}
		return nil
	}})
	summary := must(session.Run(ctx))
	fmt.Println(summary.Status, summary.Metrics["perplexity"] < 512)
	// Output: finished true
}

// parabola is gradient descent on x²/2.
type parabola struct{ x float64 }

func (p *parabola) Measure(context.Context, int) (loss, gradNorm float64, err error) {
	return p.x * p.x / 2, math.Abs(p.x), nil
}

func (p *parabola) Update(_ int, rate float64) error {
	p.x -= rate * p.x
	return nil
}

// The curvature is 1, so descent is stable up to a rate of 2.
func ExampleLoop() {
	for _, rate := range []float64{1.5, 3} {
		loop := train.Loop{Stepper: &parabola{x: 1}, Rate: func(int) float64 { return rate }}
		fmt.Println(loop.Run(context.Background(), 100))
	}
	// Output:
	// <nil>
	// diverged at step 6: the loss is 2048, and the limit is 1000
}
