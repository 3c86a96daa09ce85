package optimizers

import (
	"cmp"

	"thalweg/autograd"
)

// LARS is algorithm 1 of You, Gitman and Ginsburg 2017, "Large Batch Training of
// Convolutional Networks". Each matrix moves by a share of its own norm.
//
//	local = trust |w| / (|g| + decay |w|)
//	m = momentum m + rate local (g + decay w)
//	w = w - m
//
// The local rate is 1 for gains and biases, and where |w| or |g| is 0.
type LARS struct {
	Momentum    float64
	Trust       float64 // the paper uses 0.001
	WeightDecay float64 // an L2 penalty
}

// Validate implements [Rule].
func (r LARS) Validate() error {
	return cmp.Or(Fraction("momentum", r.Momentum), NonNegative("trust", r.Trust), NonNegative("weight decay", r.WeightDecay))
}

// Separates implements [Layerwise].
func (LARS) Separates(role autograd.Role) bool { return isMatrix(role) }

// Update implements [Rule].
func (r LARS) Update(group *Group, w, g *autograd.Value) *autograd.Value {
	rate := group.Rate()
	if r.Separates(group.Role) {
		wNorm, gNorm := frobenius(w), frobenius(g)
		local := wNorm.Scale(r.Trust).Div(group.WithDecay(gNorm, wNorm, r.WeightDecay))
		rate = wNorm.Min(gNorm).Select(rate.Mul(local), rate)
	}
	m := group.Accumulate("m", r.Momentum, rate.Mul(group.WithDecay(g, w, r.WeightDecay)))
	return w.Sub(m)
}
