package optimizers

import (
	"thalweg/autograd"
	"thalweg/internal/usage"
)

// Projection is a set of allowed weights that constrains each weight by itself.
// For such a set, the nearest point is the same in the norm of every diagonal
// preconditioner, so one projection is right for the adaptive rules too.
type Projection interface {
	// Validate refuses a set that is empty.
	Validate() error
	// Project returns the nearest allowed weights.
	Project(w *autograd.Value) *autograd.Value
}

// Box keeps every weight between Low and High, which may be infinite.
type Box struct{ Low, High float64 }

// Validate implements [Projection].
func (b Box) Validate() error {
	if b.Low <= b.High {
		return nil
	}
	return usage.Errorf("the box from %v to %v is empty: give two numbers, the lesser first", b.Low, b.High)
}

// Project implements [Projection].
func (b Box) Project(w *autograd.Value) *autograd.Value {
	return w.Max(autograd.Const(b.Low)).Min(autograd.Const(b.High))
}
