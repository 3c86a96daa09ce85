package lifted

import (
	"cmp"
	"context"
	"fmt"

	"thalweg/autograd"
	"thalweg/optimizers"
	"thalweg/optimizers/saddle"
)

// Costates are where a game between activations and multipliers ended.
type Costates struct {
	// Multipliers is [hidden layers, examples, width]. Gradients is the same for
	// backpropagation's gradient of the summed loss by the activations.
	Multipliers, Gradients []float64
	// Distances has the largest |multiplier + gradient| after each round.
	Distances []float64
	// Residual is the root mean square of the constraints.
	Residual float64
}

// FindCostates looks for the Lagrangian's stationary point with the weights held,
// from activations and multipliers of zero. There the activations are the forward
// pass, and the multipliers are minus the gradients (LeCun 1988), which play no
// part in the search. Of the settings it reads Saddle, Penalty and Inner.
func FindCostates(ctx context.Context, n Network, rows []float64, labels []int32, s Settings) (c Costates, err error) {
	p, err := n.on(rows)
	if err != nil {
		return c, err
	}
	if len(labels) != p.batch {
		return c, fmt.Errorf("there are %d rows and %d labels", p.batch, len(labels))
	}
	if err := optimizers.NonNegative("the penalty", s.Penalty); err != nil {
		return c, err
	}
	numbers := make([]float64, len(labels))
	for i, label := range labels {
		numbers[i] = float64(label)
	}
	p.labels = autograd.NewTable(autograd.Int, numbers, p.batch)

	l := p.lift(s.Penalty)
	hidden, logits := p.forward(p.x, 0)
	gradients, readings := autograd.NewVariable("gradients", autograd.Float, l.a.shape...), autograd.NewVariable("readings", autograd.Float, 2)
	start, err := n.Device.Compile(append(l.start(autograd.Const(0)), gradients.Value().Assign(autograd.Join(0, autograd.Grad(p.loss(logits), hidden...)...)))...)
	if err != nil {
		return c, err
	}
	played, h := l.lagrangian(p.stacks(n.Weights.Value()))
	solver, err := saddle.New(n.Device, played, saddle.Settings{Method: s.Saddle})
	if err != nil {
		return c, err
	}
	judge, err := n.Device.Compile(
		element(readings, 0).Assign(l.multipliers.value().Add(gradients.Value()).Abs().MaxAll()), element(readings, 1).Assign(rootMeanSquare(h)))
	if err != nil {
		return c, err
	}
	if err := start.Run(); err != nil {
		return c, err
	}
	for round := range s.Inner {
		if err := cmp.Or(context.Cause(ctx), solver.Step(round, 1), judge.Run()); err != nil {
			return c, err
		}
		read, err := autograd.ReadFloats(n.Device, readings)
		if err != nil {
			return c, err
		}
		c.Distances, c.Residual = append(c.Distances, read[0]), read[1]
	}
	if c.Multipliers, err = autograd.ReadFloats(n.Device, l.multipliers.point); err != nil {
		return c, err
	}
	c.Gradients, err = autograd.ReadFloats(n.Device, gradients)
	return c, err
}

// on is the problem of fixed rows, which lie end to end.
func (n Network) on(rows []float64) (problem, error) {
	if err := n.validate(); err != nil {
		return problem{}, err
	}
	features := n.Model.Features
	if len(rows) == 0 || len(rows)%features != 0 {
		return problem{}, fmt.Errorf("%d numbers are not one or more rows of %d features", len(rows), features)
	}
	batch := len(rows) / features
	return problem{Network: n, x: autograd.NewTable(autograd.Float, rows, 1, batch, features), batch: batch}, nil
}
