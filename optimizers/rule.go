package optimizers

import (
	"math"
	"slices"

	"thalweg/autograd"
)

// Rule is a method of optimization, with its hyperparameters.
type Rule interface {
	// Validate refuses hyperparameters that are out of range.
	Validate() error
	// Update returns the next weights of a group, from its weights w and its
	// clipped gradient g. It runs once for each group, to build the program that
	// every step then runs.
	Update(group *Group, w, g *autograd.Value) *autograd.Value
}

// Layerwise is a Rule that treats some parameters as wholes.
type Layerwise interface {
	Rule
	// Separates reports whether each parameter of a role is a group of its own, in its own shape.
	Separates(role autograd.Role) bool
}

// Group is the weights that one call of [Rule.Update] is about: all those of one
// role as a vector, or one parameter for a [Layerwise] rule.
type Group struct {
	Role autograd.Role

	build    *builder
	place    autograd.Slot // within the weights of its role
	advanced []string      // names of states
}

// Rate is the learning rate of the step.
func (group *Group) Rate() *autograd.Value { return group.build.rate }

// Scalar is a number that depends on the update's number t, which counts from 1.
// The host computes it in float64 before each step.
func (group *Group) Scalar(of func(t float64) float64) *autograd.Value {
	return group.build.scalar(func(s step) float64 { return of(float64(s.number + 1)) })
}

// State advances a quantity that has one element for each weight and starts at
// zero. It keeps next(last) for the following step, and returns it. The name
// identifies the quantity in checkpoints.
func (group *Group) State(name string, next func(last *autograd.Value) *autograd.Value) *autograd.Value {
	last := group.place.In(group.build.state(group.Role, name).Value())
	value := next(last)
	if slices.Contains(group.advanced, name) {
		value = autograd.Invalid("the state %q is advanced twice in one update: give each quantity its own name", name)
	}
	group.advanced = append(group.advanced, name)
	group.build.assign(last, value)
	return value
}

// Average is the state a = beta a + (1 - beta) x.
func (group *Group) Average(name string, beta float64, x *autograd.Value) *autograd.Value {
	return group.State(name, func(a *autograd.Value) *autograd.Value { return a.Scale(beta).Add(x.Scale(1 - beta)) })
}

// Accumulate is the state s = beta s + x.
func (group *Group) Accumulate(name string, beta float64, x *autograd.Value) *autograd.Value {
	return group.State(name, func(s *autograd.Value) *autograd.Value { return s.Scale(beta).Add(x) })
}

// Unbias is average / (1 - beta^t), which undoes the pull of an Average towards its start at zero.
func (group *Group) Unbias(average *autograd.Value, beta float64) *autograd.Value {
	return average.Mul(group.Scalar(func(t float64) float64 { return -1 / math.Expm1(t*math.Log(beta)) }))
}

// WithDecay is x + decay w, or just x for gains and biases. Added to the gradient
// it is an L2 penalty; added to the direction of the step it is decoupled decay.
func (group *Group) WithDecay(x, w *autograd.Value, decay float64) *autograd.Value {
	if decay == 0 || !isMatrix(group.Role) {
		return x
	}
	return x.Add(w.Scale(decay))
}

// Descend is w - rate direction.
func (group *Group) Descend(w, direction *autograd.Value) *autograd.Value {
	return w.Sub(group.Rate().Mul(direction))
}

func isMatrix(role autograd.Role) bool { return role == autograd.Hidden || role == autograd.Outer }

// Precondition is x / (sqrt(v) + eps). With eps = 0, a weight that has seen no
// gradient stays where it is instead of turning NaN. The denominator is the
// rule's [Optimizer.Preconditioner], so v must follow from states and scalars.
func (group *Group) Precondition(x, v *autograd.Value, eps float64) *autograd.Value {
	denominator := v.Sqrt().Shift(eps)
	group.build.denominators = append(group.build.denominators, denominatorOf{group, denominator})
	if eps >= smallestFloat32 {
		return x.Div(denominator)
	}
	return denominator.Select(x.Div(denominator), autograd.Const(0))
}

// smallestFloat32 is the least positive number that no device flushes to zero.
const smallestFloat32 = 0x1p-126

func frobenius(x *autograd.Value) *autograd.Value { return x.Square().SumAll().Sqrt() }
