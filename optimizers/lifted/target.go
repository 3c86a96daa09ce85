package lifted

import (
	"math"

	"thalweg/autograd"
	"thalweg/optimizers/saddle"
)

// targetPropagation is difference target propagation (Lee et al. 2015), with linear inverses.
func (t *Trainer) targetPropagation() (f formulas, err error) {
	hidden, logits := t.forward(t.x, 1)
	count, width := t.Model.Layers, t.Model.Width
	var inverses stack // of each hidden layer but the first
	if count > 1 {
		var gradient *autograd.Variable
		if inverses, gradient, err = t.addHelpers("inverses", count-1, width, width); err != nil {
			return f, err
		}
		noisy := t.blur(autograd.Join(0, hidden[:count-1]...))
		miss := inverses.affine(t.activate(t.span(t.Weights.Value(), 1, count-1).affine(noisy))).Sub(noisy)
		f.assignments = saddle.Gradients(halfSquare(miss).Scale(1/float64(t.batch)), []*autograd.Variable{t.helpers}, []*autograd.Variable{gradient})
	}

	// The top target is a gradient step from the activations.
	top := last(hidden).Detach()
	shift := autograd.Grad(t.loss(last(t.layers(t.Weights.Value())).affine(top)), top)[0].Neg()
	objective, gaps := t.loss(logits), make([]*autograd.Value, count)
	for i := count - 1; i >= 0; i-- {
		gaps[i] = hidden[i].Add(shift).Detach().Sub(hidden[i])
		if objective = objective.Add(halfSquare(gaps[i])); i > 0 {
			// With a linear g, t = a - g(a') + g(t') moves a by g's matrix times t' - a'.
			shift = shift.MatMul(inverses.w.Slice(0, i-1, i).T())
		}
	}
	f.logits, f.residual = logits, rootMeanSquare(autograd.Join(0, gaps...))
	f.assignments = append(f.assignments, t.gradient(objective.Scale(1/float64(t.batch)))...)
	return f, nil
}

// blur adds uniform noise to each layer's activations, as large as they are.
func (t *Trainer) blur(a *autograd.Value) *autograd.Value {
	keys := element(t.clock, 1).Reshape(1).SplitTo(a.Shape()...)
	noise := keys.Scale(math.Ldexp(1, -autograd.HashBits)).Shift(-0.5).Scale(math.Sqrt(12))
	return a.Add(noise.Mul(a.Square().Mean(1, 2).Sqrt()))
}
