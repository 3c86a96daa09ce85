package saddle

import (
	"math"
	"math/bits"

	"thalweg/autograd"
	"thalweg/optimizers"
)

// Set is where a player's point stays. [optimizers.Box] is one. Project gets each
// tensor of the player's layout in its own shape, and the sets here constrain
// each row along the last axis.
//
// For a set that ties elements together, the nearest point is the Euclidean one,
// whatever the rule. An adaptive rule may then settle beside the solution: use
// plain steps or momentum.
type Set interface {
	// Validate refuses a set that is empty.
	Validate() error
	// Project returns the nearest point of the set.
	Project(x *autograd.Value) *autograd.Value
}

// Mirror is a set with a geometry of its own. A step is taken from Dual(x), the
// gradient of the geometry's potential, and Project maps the result back.
type Mirror interface {
	Set
	Dual(x *autograd.Value) *autograd.Value
	// Euclidean is the same set with the usual distance.
	Euclidean() Set
}

// SetFunc is the set that a function projects onto. The function may read other
// variables, as the pixels around an image do.
type SetFunc func(x *autograd.Value) *autograd.Value

// Validate implements [Set].
func (SetFunc) Validate() error { return nil }

// Project implements [Set].
func (f SetFunc) Project(x *autograd.Value) *autograd.Value { return f(x) }

// NonNegative is the set of the multipliers of inequalities.
func NonNegative() Set { return optimizers.Box{Low: 0, High: math.Inf(1)} }

// Ball holds the rows whose Euclidean norm is at most Radius.
type Ball struct{ Radius float64 }

// Validate implements [Set].
func (b Ball) Validate() error { return optimizers.NonNegative("the ball's radius", b.Radius) }

// Project implements [Set].
func (b Ball) Project(x *autograd.Value) *autograd.Value {
	radius, norm := autograd.Const(b.Radius), x.Square().Sum(lastAxis(x)).Sqrt()
	return x.Mul(radius.Less(norm).Select(radius.Div(norm), autograd.Const(1)))
}

// Simplex holds the rows that are probability distributions.
type Simplex struct{}

// Validate implements [Set].
func (Simplex) Validate() error { return nil }

// Project implements [Set] without sorting. The result is max(x - level, 0), and
// Newton's method finds the level at which that sums to 1 (Michelot 1986).
func (Simplex) Project(x *autograd.Value) *autograd.Value {
	axis, n := lastAxis(x), x.Dim(-1)
	x = x.Sub(x.MaxOver(axis))
	level := autograd.Const(-1)
	// Each round drops an element or is the last. It also quarters the product of
	// the excess and the count, which starts below n² and is lost in rounding at 2^-54.
	for range min(n, bits.Len(uint(n))+27) {
		above := level.Less(x)
		level = above.Select(x, autograd.Const(0)).Sum(axis).Shift(-1).Div(above.Sum(axis))
	}
	return x.Sub(level).ReLU()
}

// EntropicSimplex is the [Simplex] with the Kullback-Leibler divergence for a
// distance, which makes a plain step the rule of multiplicative weights.
type EntropicSimplex struct{ entropy }

// Project implements [Set].
func (EntropicSimplex) Project(u *autograd.Value) *autograd.Value { return u.Softmax(lastAxis(u)) }

// Euclidean implements [Mirror].
func (EntropicSimplex) Euclidean() Set { return Simplex{} }

// EntropicOrthant is the positive numbers with the same divergence: a plain step
// multiplies each by exp(-rate gradient). Start above 0.
type EntropicOrthant struct{ entropy }

// Project implements [Set].
func (EntropicOrthant) Project(u *autograd.Value) *autograd.Value { return u.Exp() }

// Euclidean implements [Mirror].
func (EntropicOrthant) Euclidean() Set { return NonNegative() }

type entropy struct{}

// Validate implements [Set].
func (entropy) Validate() error { return nil }

// Dual implements [Mirror]. The floor lets an element that has underflowed come back.
func (entropy) Dual(x *autograd.Value) *autograd.Value { return x.Max(autograd.Const(0x1p-100)).Log() }

func lastAxis(x *autograd.Value) int { return len(x.Shape()) - 1 }
