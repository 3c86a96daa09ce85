package lifted

import (
	"slices"

	"thalweg/autograd"
)

// blockProp is Gotmare et al. 2018: gradient steps on the activations between
// blocks, then one on each block's weights.
func (t *Trainer) blockProp() formulas {
	rho, size := t.settings.Penalty, t.settings.Block
	hidden, logits := t.forward(t.x, size)
	blocks := slices.Collect(slices.Chunk(t.layers(t.Weights.Value()), size))

	// a[i] stands for the output of block i, and is the input of the next.
	var a, stiffness []*autograd.Value
	for i, above := range blocks[1:] {
		gain := autograd.Const(rho)
		if i+2 == len(blocks) {
			gain = autograd.Const(lossCurvature)
		}
		for _, layer := range above {
			gain = gain.Mul(layer.gain())
		}
		a, stiffness = append(a, hidden[(i+1)*size-1].Detach()), append(stiffness, gain.Shift(rho))
	}
	objective := func() (value, h *autograd.Value) {
		gaps := []*autograd.Value{a[0].Sub(hidden[size-1])}
		for i := 1; i < len(a); i++ {
			gaps = append(gaps, a[i].Sub(t.activate(t.through(blocks[i], a[i-1]))))
		}
		value = t.loss(t.through(last(blocks), last(a)))
		for _, gap := range gaps {
			value = value.Add(halfSquare(gap).Scale(rho))
		}
		return value, autograd.Join(0, gaps...)
	}
	for range t.settings.Inner {
		value, _ := objective()
		for i, slope := range autograd.Grad(value, a...) {
			a[i] = a[i].Sub(slope.Div(stiffness[i])).Detach()
		}
	}
	value, h := objective()
	return formulas{logits, rootMeanSquare(h), t.gradient(value.Scale(1 / float64(t.batch)))}
}

// through applies a block, but not its last nonlinearity.
func (n Network) through(block []stack, x *autograd.Value) *autograd.Value {
	for _, layer := range block[:len(block)-1] {
		x = n.activate(layer.affine(x))
	}
	return last(block).affine(x)
}
