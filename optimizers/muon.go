package optimizers

import (
	"cmp"
	"math"

	"thalweg/autograd"
	"thalweg/internal/usage"
)

// Muon is from Jordan et al. 2024, "Muon: An Optimizer for Hidden Layers in
// Neural Networks". It steps along the orthogonal matrix nearest to each hidden
// matrix's momentum. Filters count as a matrix with a row for each output channel.
//
//	m = momentum m + (1 - momentum) g
//	w = w - rate (scale orthogonalize(m) + decay w)
type Muon struct {
	Momentum float64
	Nesterov bool // orthogonalize momentum m + (1 - momentum) g instead
	Scaling  MuonScaling
	// AdamW updates all that is not a hidden matrix. Its WeightDecay holds for hidden matrices too.
	AdamW AdamW
}

// MuonScaling sets the size of Muon's step from a matrix's shape as it is stored.
type MuonScaling string

const (
	// MatchAdamW is 0.2 sqrt(max(rows, cols)), which gives the step about AdamW's
	// root mean square, so that one rate serves both (Liu et al. 2025, "Muon is
	// Scalable for LLM Training").
	MatchAdamW MuonScaling = "match-adamw"
	// AspectRatio is the original sqrt(max(1, rows/cols)).
	AspectRatio MuonScaling = "aspect-ratio"
)

func (s MuonScaling) of(rows, cols float64) float64 {
	if s == MatchAdamW {
		return 0.2 * math.Sqrt(max(rows, cols))
	}
	return math.Sqrt(max(1, rows/cols))
}

// Validate implements [Rule].
func (r Muon) Validate() error {
	if r.Scaling != MatchAdamW && r.Scaling != AspectRatio {
		return usage.Errorf("Muon's scaling is %q: give %q or %q", r.Scaling, MatchAdamW, AspectRatio)
	}
	return cmp.Or(Fraction("momentum", r.Momentum), r.AdamW.Validate())
}

// Separates implements [Layerwise].
func (Muon) Separates(role autograd.Role) bool { return role == autograd.Hidden }

// Update implements [Rule].
func (r Muon) Update(group *Group, w, g *autograd.Value) *autograd.Value {
	if !r.Separates(group.Role) {
		return r.AdamW.Update(group, w, g)
	}
	m := group.Average("m", r.Momentum, g)
	if r.Nesterov {
		m = m.Scale(r.Momentum).Add(g.Scale(1 - r.Momentum))
	}
	rows, cols := w.Dim(0), w.Size()/w.Dim(0)
	direction := orthogonalize(m.Reshape(rows, cols)).Scale(r.Scaling.of(float64(rows), float64(cols)))
	return group.Descend(w, group.WithDecay(direction.Reshape(w.Shape()...), w, r.AdamW.WeightDecay))
}

// orthogonalize keeps the singular vectors of x and takes its singular values to
// about 1, by Newton-Schulz iterations of s -> a s + b s³ + c s⁵.
func orthogonalize(x *autograd.Value) *autograd.Value {
	const iterations, a, b, c, eps = 5, 3.4445, -4.775, 2.0315, 1e-7
	polynomial := func(gram *autograd.Value) *autograd.Value { return gram.MatMul(gram).Scale(c).Add(gram.Scale(b)) }
	x = x.Div(frobenius(x).Max(autograd.Const(eps)))
	for range iterations {
		if x.Dim(0) <= x.Dim(1) { // the smaller Gram matrix gives the same result for less
			x = polynomial(x.MatMul(x.T())).MatMul(x).Add(x.Scale(a))
		} else {
			x = x.MatMul(polynomial(x.T().MatMul(x))).Add(x.Scale(a))
		}
	}
	return x
}
