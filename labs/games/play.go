package games

import (
	"cmp"
	"context"
	"errors"

	"thalweg/autograd"
	"thalweg/labs/lab"
	"thalweg/optimizers/saddle"
)

// duel is a game of two players, who start at x and y and keep to their sets.
type duel struct {
	value      func(x, y *autograd.Value) *autograd.Value
	x, y       []float64
	xSet, ySet saddle.Set
}

// position is both players' points.
type position struct{ x, y []float64 }

// play calls visit with the last and the averaged iterate after each number of steps in stops, which rise.
func (d duel) play(ctx context.Context, method saddle.Method, rate float64, stops []int, visit func(last, mean position)) (err error) {
	device, err := lab.OpenCPU()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, device.Close()) }()
	x, y := autograd.NewVariable("x", autograd.Float, len(d.x)), autograd.NewVariable("y", autograd.Float, len(d.y))
	solver, err := saddle.New(device, saddle.Game{
		Value: d.value(x.Value(), y.Value()),
		Min:   []saddle.Player{{Point: x, Rate: rate, Within: d.xSet}},
		Max:   []saddle.Player{{Point: y, Rate: rate, Within: d.ySet}},
	}, saddle.Settings{Method: method, Average: 1})
	if err := cmp.Or(err, autograd.WriteFloats(device, x, d.x), autograd.WriteFloats(device, y, d.y)); err != nil {
		return err
	}
	read := func(v *autograd.Variable) []float64 {
		numbers, failure := autograd.ReadFloats(device, v)
		err = cmp.Or(err, failure)
		return numbers
	}
	step := 0
	for _, stop := range stops {
		if err := solver.Run(ctx, step, stop); err != nil {
			return err
		}
		step = stop
		visit(position{read(x), read(y)}, position{read(solver.Average(x)), read(solver.Average(y))})
	}
	return err
}

// upTo is 0, 1, ..., last.
func upTo(last int) (stops []int) {
	for stop := range last + 1 {
		stops = append(stops, stop)
	}
	return stops
}

// logSpaced rises from 1 to last by about a tenth at a time.
func logSpaced(last int) (stops []int) {
	for stop := 1; stop < last; stop += max(1, stop/10) {
		stops = append(stops, stop)
	}
	return append(stops, last)
}
