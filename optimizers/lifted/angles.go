package lifted

import (
	"math"

	"thalweg/autograd"
)

// comparison computes each layer's cosine between the direction and the gradient.
type comparison struct {
	cosines *autograd.Variable
	program autograd.Program
}

// Angles gives each layer's angle, in degrees, between the direction of the last
// Measure and the gradient that backpropagation finds on the same batch. Below 90,
// a small step lowers the loss. It is NaN where either is zero. Call it before
// Update; training never reads this gradient.
func (t *Trainer) Angles() ([]float64, error) {
	if t.comparison == nil {
		c, err := t.compileComparison()
		if err != nil {
			return nil, err
		}
		t.comparison = c
	}
	if err := t.comparison.program.Run(); err != nil {
		return nil, err
	}
	angles, err := autograd.ReadFloats(t.Device, t.comparison.cosines)
	for i, cosine := range angles {
		angles[i] = math.Acos(max(-1, min(cosine, 1))) * 180 / math.Pi
	}
	return angles, err
}

func (t *Trainer) compileComparison() (c *comparison, err error) {
	_, logits := t.forward(t.x, 0)
	gradients := t.layers(autograd.Grad(t.meanLoss(logits), t.Weights.Value())[0])
	c = &comparison{cosines: autograd.NewVariable("cosines", autograd.Float, len(gradients))}
	dot := func(s, u stack) *autograd.Value { return s.w.Mul(u.w).SumAll().Add(s.b.Mul(u.b).SumAll()) }
	var all []autograd.Assignment
	for i, d := range t.layers(t.Direction.Value()) {
		g := gradients[i]
		all = append(all, element(c.cosines, i).Assign(dot(d, g).Div(dot(d, d).Sqrt().Mul(dot(g, g).Sqrt()))))
	}
	c.program, err = t.Device.Compile(all...)
	return c, err
}
