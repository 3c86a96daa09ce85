package lifted

import (
	"cmp"
	"context"

	"thalweg/autograd"
)

// Shooting is the course of Newton's method on the constraints.
type Shooting struct {
	// Activations is the last iterate: [hidden layers, examples, width].
	Activations []float64
	// Residuals has the largest |h|, and Errors the largest distance from the
	// plain forward pass, at the start and after each iteration.
	Residuals, Errors []float64
}

// Shoot recovers the forward pass of rows by multiple shooting (Bock and Plitt
// 1984): Newton's method on h(a) = 0, from activations of zero. It is exact after
// as many iterations as there are hidden layers, and often much sooner.
func Shoot(ctx context.Context, n Network, rows []float64, iterations int) (s Shooting, err error) {
	p, err := n.on(rows)
	if err != nil {
		return s, err
	}
	activations := autograd.NewVariable("activations", autograd.Float, n.Model.Layers, p.batch, n.Model.Width)
	a, readings := activations.Value(), autograd.NewVariable("readings", autograd.Float, 2)

	// All layers are evaluated and linearized at once.
	z, _ := p.affine(p.stacks(n.Weights.Value()), a)
	f := p.activate(z)
	h, slopes := a.Sub(f), autograd.Grad(f.SumAll(), z)[0]
	// The Jacobian is block bidiagonal, so only a linear sweep is left to do in turn.
	steps := []*autograd.Value{h.Slice(0, 0, 1)}
	for i := 1; i < n.Model.Layers; i++ {
		carried := last(steps).MatMul(n.span(n.Weights.Value(), i, 1).w.T()).Mul(slopes.Slice(0, i, i+1))
		steps = append(steps, h.Slice(0, i, i+1).Add(carried))
	}
	newton, err := n.Device.Compile(a.Assign(a.Sub(autograd.Join(0, steps...))))
	if err != nil {
		return s, err
	}
	hidden, _ := p.forward(p.x, 0)
	judge, err := n.Device.Compile(element(readings, 0).Assign(h.Abs().MaxAll()), element(readings, 1).Assign(a.Sub(autograd.Join(0, hidden...)).Abs().MaxAll()))
	if err != nil {
		return s, err
	}
	for done := 0; ; done++ {
		if err := cmp.Or(context.Cause(ctx), judge.Run()); err != nil {
			return s, err
		}
		read, err := autograd.ReadFloats(n.Device, readings)
		if err != nil {
			return s, err
		}
		if s.Residuals, s.Errors = append(s.Residuals, read[0]), append(s.Errors, read[1]); done >= iterations {
			s.Activations, err = autograd.ReadFloats(n.Device, activations)
			return s, err
		}
		if err := newton.Run(); err != nil {
			return s, err
		}
	}
}
