package autograd

import (
	"fmt"
	"slices"
)

// Definition is an operation written in primitives that keeps its identity, so
// that a back end can recognise it by its type and run it by a fast path.
// Implementations are comparable structs that hold the operation's attributes.
type Definition interface {
	// Forward computes the result, followed by whatever a backward pass should save.
	Forward(in []*Value) []*Value
}

// Differentiable is a Definition with a cheaper gradient than the one that
// follows from Forward.
type Differentiable interface {
	Definition
	// Backward gives each input's share of the gradient of out[0]; nil stands for zero.
	Backward(in, out []*Value, grad *Value) []*Value
}

// Named is result Index of a definition applied to the value's operands.
type Named struct {
	Definition Definition
	Index      int
	call       *call
}

type call struct {
	stand   []*Value // one for each operand, used by nothing but body
	body    []*Value // the results in primitives
	results []*Value // the same as Named values
}

// Call applies a definition.
func Call(definition Definition, in ...*Value) []*Value {
	c := &call{}
	for _, x := range in {
		// A stand-in lets a derivative of the body stop at this operand, even
		// if it is given twice or another operand depends on it.
		c.stand = append(c.stand, newValue(Reshape{}, x.kind, x.shape, x))
	}
	c.body = definition.Forward(c.stand)
	for i, result := range c.body {
		if result.err == nil {
			result = newValue(Named{definition, i, c}, result.kind, result.shape, slices.Clone(in)...)
		}
		c.results = append(c.results, result)
	}
	return c.results
}

// Body is the same result in primitives.
func (n Named) Body() *Value { return n.call.body[n.Index] }

// Results are all results of the call that n belongs to.
func (n Named) Results() []*Value { return n.call.results }

func (n Named) String() string { return fmt.Sprintf("%T%+v[%d]", n.Definition, n.Definition, n.Index) }

func (n Named) apply(_ *Value, in []*Value) *Value { return Call(n.Definition, in...)[n.Index] }

func (n Named) eval(_ *Value, in [][]float64) []float64 {
	known := map[*Value][]float64{}
	for i, stand := range n.call.stand {
		known[stand] = in[i]
	}
	return evaluate(n.Body(), known)
}

func (n Named) reverse(out, grad *Value) []*Value {
	if definition, ok := n.Definition.(Differentiable); ok && n.Index == 0 {
		return definition.Backward(out.inputs, n.call.results, grad)
	}
	return pullBack(n.Body(), grad, n.call.stand)
}

func (n Named) forward(_ *Value, tangents []*Value) *Value {
	return pushForward([]*Value{n.Body()}, n.call.stand, tangents)[0]
}
