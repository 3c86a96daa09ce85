package constrained

import (
	"errors"
	"fmt"
	"math"

	"thalweg/autograd"
	"thalweg/optimizers/saddle"
)

// Problem is an objective to minimize, and what the minimizer must satisfy.
type Problem struct {
	// Point is a vector. It starts from what the device holds.
	Point *autograd.Variable
	// Layout, if not nil, divides the point into tensors, as a network's weights are.
	Layout *autograd.Layout
	// Objective is a scalar.
	Objective   *autograd.Value
	Constraints []Constraint
	// Within, if not nil, is a simple set that every iterate stays in.
	Within saddle.Set
	// Sample, if not nil, writes a batch before each evaluation; see [saddle.Game].
	// The multipliers' update after a round sees the round's last batch.
	Sample func(step, draw int) error
}

// Constraint asks that each element of Value be at most 0, or exactly 0. Each
// element has a multiplier.
type Constraint struct {
	// Name serves messages and results.
	Name     string
	Value    *autograd.Value
	Equality bool
	// True, if not nil, is the quantity that counts but has no useful gradient,
	// such as a rate of errors, and Value is its smooth surrogate. Multipliers and
	// violations follow True, and only the gradients come from Value.
	True *autograd.Value
}

// AtMost is the constraint value <= bound.
func AtMost(name string, value *autograd.Value, bound float64) Constraint {
	return Constraint{Name: name, Value: value.Shift(-bound)}
}

// AtLeast is the constraint value >= bound.
func AtLeast(name string, value *autograd.Value, bound float64) Constraint {
	return Constraint{Name: name, Value: value.Neg().Shift(bound)}
}

// Equal is the constraint value = target.
func Equal(name string, value, target *autograd.Value) Constraint {
	return Constraint{Name: name, Value: value.Sub(target), Equality: true}
}

func (p Problem) validate() error {
	if p.Point == nil || p.Objective == nil {
		return errors.New("a problem needs a point and an objective")
	}
	if err := p.Objective.Err(); err != nil {
		return fmt.Errorf("the objective: %w", err)
	}
	if p.Objective.Size() != 1 || len(p.Point.Value().Shape()) != 1 {
		return fmt.Errorf("the objective has shape %v and the point %v: they must be a single number and a vector", p.Objective.Shape(), p.Point.Value().Shape())
	}
	for _, c := range p.Constraints {
		switch {
		case c.Value == nil:
			return fmt.Errorf("constraint %q has no value", c.Name)
		case c.Value.Err() != nil:
			return fmt.Errorf("constraint %q: %w", c.Name, c.Value.Err())
		case c.True != nil && c.True.Err() != nil:
			return fmt.Errorf("constraint %q: %w", c.Name, c.True.Err())
		case c.True != nil && c.True.Size() != c.Value.Size():
			return fmt.Errorf("constraint %q has shape %v, and its surrogate %v", c.Name, c.True.Shape(), c.Value.Shape())
		}
	}
	if p.Within != nil {
		return p.Within.Validate()
	}
	return nil
}

// lagrangian has the constraints end to end in vectors, and the functions that
// the methods make of them.
type lagrangian struct {
	objective *autograd.Value
	// smooth is the constraints' Values, and actual has True where there is one.
	smooth, actual *autograd.Value
	// least is each multiplier's lower bound: 0, or -∞ for an equality.
	least *autograd.Value
	// offset holds actual - smooth still during a line search. It is nil if they do not differ.
	offset *autograd.Variable
}

func newLagrangian(p Problem) lagrangian {
	constraints := p.Constraints
	if len(constraints) == 0 { // a vector cannot be empty
		constraints = []Constraint{{Value: autograd.Const(0)}}
	}
	var smooth, actual, least []*autograd.Value
	differ := false
	for _, c := range constraints {
		n, bound, counted := c.Value.Size(), 0.0, c.Value
		if c.Equality {
			bound = math.Inf(-1)
		}
		if c.True != nil {
			counted, differ = c.True, true
		}
		smooth, actual, least = append(smooth, c.Value.Reshape(n)), append(actual, counted.Reshape(n)), append(least, autograd.Const(bound, n))
	}
	l := lagrangian{objective: p.Objective.Reshape(), smooth: autograd.Join(0, smooth...), least: autograd.Join(0, least...)}
	if l.actual = l.smooth; differ {
		l.actual, l.offset = autograd.Join(0, actual...), l.newVector("offset")
	}
	return l
}

func (l lagrangian) newVector(name string) *autograd.Variable {
	return autograd.NewVariable(name, autograd.Float, l.smooth.Size())
}

// live has the actual constraints' values, and the smooth ones' gradients.
func (l lagrangian) live() *autograd.Value {
	if l.offset == nil {
		return l.smooth
	}
	return l.smooth.Add(l.actual.Sub(l.smooth).Detach())
}

// frozen is live for a line search, whose values must agree with their gradients.
func (l lagrangian) frozen() *autograd.Value {
	if l.offset == nil {
		return l.smooth
	}
	return l.smooth.Add(l.offset.Value())
}

// project is the nearest multipliers. Of constraints, it is the violated part.
func (l lagrangian) project(x *autograd.Value) *autograd.Value { return x.Max(l.least) }

func (l lagrangian) plain(c, multipliers *autograd.Value) *autograd.Value {
	return l.objective.Add(multipliers.Mul(c).SumAll())
}

// augmented is f + (|P(λ + ρc)|² - |λ|²) / 2ρ, in a form that does not cancel.
func (l lagrangian) augmented(c, multipliers, rho *autograd.Value) *autograd.Value {
	c = c.Max(l.least.Sub(multipliers.Div(rho)))
	return l.plain(c, multipliers.Add(c.Mul(rho).Scale(0.5)))
}
