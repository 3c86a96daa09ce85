package lifted

import "thalweg/autograd"

// collocation descends in the activations alone. Its variables are the values
// before the nonlinearity, so that a layer's weights are a linear least-squares
// fit of its outputs to its inputs.
func (t *Trainer) collocation() formulas {
	hidden, logits := t.forward(t.x, 0)
	rho, start := t.settings.Penalty, t.stacks(t.Weights.Value())
	z, y := t.affine(start, autograd.Join(0, hidden...))
	stiffness := t.stiffness(rho, rho)

	w, changes := start, make([]stack, len(start))
	for range t.settings.Inner {
		// The fit is a minimum in w, so the gradient need not pass through it.
		z, y = z.Detach(), y.Detach()
		fitted, top := t.affine(w, t.activate(z))
		h := z.Sub(fitted)
		slopes := autograd.Grad(t.loss(y).Add(halfSquare(h).Add(halfSquare(y.Sub(top))).Scale(rho)), z, y)
		z, y = z.Sub(slopes[0].Div(stiffness)).Detach(), y.Sub(slopes[1].Scale(1/(rho+lossCurvature))).Detach()

		w = make([]stack, len(start))
		outputs := append(t.outputs(z), y)
		for i, x := range t.inputs(t.activate(z)) {
			changes[i] = t.fit(start[i], term{outputs[i].Sub(start[i].affine(x)), halfSquare})
			w[i] = start[i].plus(changes[i])
		}
	}
	fitted, _ := t.affine(w, t.activate(z))
	return formulas{logits, rootMeanSquare(z.Sub(fitted)), t.towards(changes)}
}
