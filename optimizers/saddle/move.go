package saddle

import (
	"math"

	"thalweg/autograd"
	"thalweg/optimizers"
)

// move is a player's P(z - rate F) as a rule, so that the return from an
// extrapolation, the player's own rule and the projection are one pass.
type move struct {
	optimizers.Rule
	within  Set
	ascends bool
	// paired updates come in twos, and both start from where the first did.
	paired bool
}

// anchor names the state that holds z while the point is at h.
const anchor = "anchor"

// Update implements [optimizers.Rule].
func (m move) Update(group *optimizers.Group, z, gradient *autograd.Value) *autograd.Value {
	if m.paired {
		first := group.Scalar(func(t float64) float64 { return math.Mod(t, 2) })
		z = group.State(anchor, func(kept *autograd.Value) *autograd.Value { return first.Select(z, kept) })
	}
	if mirror, ok := m.within.(Mirror); ok {
		z = mirror.Dual(z)
	}
	if m.ascends {
		gradient = gradient.Neg()
	}
	z = m.Rule.Update(group, z, gradient)
	if m.within != nil {
		z = m.within.Project(z)
	}
	return z
}

// Separates implements [optimizers.Layerwise].
func (m move) Separates(role autograd.Role) bool {
	if _, box := m.within.(optimizers.Box); m.within != nil && !box {
		return true
	}
	layerwise, ok := m.Rule.(optimizers.Layerwise)
	return ok && layerwise.Separates(role)
}
