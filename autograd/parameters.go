package autograd

import (
	"cmp"
	"fmt"
	"slices"
)

// Role is what a parameter does in its network. Optimizers choose by it, never
// by name, what to decay and what to orthogonalize.
type Role uint8

// The roles, in the order in which a Layout stores them.
const (
	// Hidden is a matrix or a convolution's filters, between two layers of activations.
	Hidden Role = iota
	// Outer is a matrix at either end of the network: an embedding or an output layer.
	Outer
	// Gain multiplies activations element by element.
	Gain
	// Bias is added to activations.
	Bias
)

// Parameter describes one tensor of weights.
type Parameter struct {
	Name  string
	Shape Shape
	Role  Role
}

// Layout places parameters end to end in one flat vector, grouped by role.
// Weights, gradients, optimizer state and directions of curvature are all such
// vectors, so a rule or a dot product is one pass whatever the model.
type Layout struct {
	slots []Slot
	size  int
}

// Slot is a parameter's place in a flat vector.
type Slot struct {
	Parameter
	Offset int
}

// NewLayout lays out parameters, whose names must differ.
func NewLayout(parameters []Parameter) (*Layout, error) {
	layout, seen := &Layout{}, map[string]bool{}
	byRole := func(p, q Parameter) int { return cmp.Compare(p.Role, q.Role) }
	for _, p := range slices.SortedStableFunc(slices.Values(parameters), byRole) {
		switch {
		case seen[p.Name]:
			return nil, fmt.Errorf("two parameters are named %q", p.Name)
		case p.Role > Bias:
			return nil, fmt.Errorf("parameter %q has the unknown role %d", p.Name, p.Role)
		case slices.ContainsFunc(p.Shape, func(n int) bool { return n < 1 }):
			return nil, fmt.Errorf("parameter %q: shape %v has no elements", p.Name, p.Shape)
		}
		seen[p.Name] = true
		layout.slots = append(layout.slots, Slot{p, layout.size})
		layout.size += p.Shape.Size()
	}
	return layout, nil
}

// Size is the length of the flat vector.
func (l *Layout) Size() int { return l.size }

// Slots lists the parameters by ascending offset. The caller must not change them.
func (l *Layout) Slots() []Slot { return l.slots }

// NewVariable declares a flat vector of this layout.
func (l *Layout) NewVariable(name string) *Variable { return NewVariable(name, Float, l.size) }

// Span is the range of the flat vector that the roles first to last fill. It may be empty.
func (l *Layout) Span(first, last Role) (start, end int) {
	for _, slot := range l.slots {
		if slot.Role < first {
			start += slot.Shape.Size()
		}
		if slot.Role <= last {
			end += slot.Shape.Size()
		}
	}
	return start, end
}

// In is the parameter's part of a flat vector, in its own shape. Each call
// makes a new value: ask for gradients of the very one that the loss was built on.
func (s Slot) In(flat *Value) *Value {
	return flat.Slice(0, s.Offset, s.Offset+s.Shape.Size()).Reshape(s.Shape...)
}
