package autograd

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"gorgonia.org/gorgonia"
)

// Lower translates the outputs of a Gorgonia graph into primitives. Inputs binds
// nodes to values of the same shapes. An input node that is not bound must hold
// a value, which becomes a constant. docs/gorgonia.md lists the ops.
func Lower(inputs map[*gorgonia.Node]*Value, outputs ...*gorgonia.Node) ([]*Value, error) {
	return LowerWithKeys(nil, inputs, outputs...)
}

// LowerWithKeys is [Lower] for a graph with Gorgonia's Dropout. Keys holds a random
// key for each example, which is the first axis of whatever is dropped, or one for all.
func LowerWithKeys(keys *Value, inputs map[*gorgonia.Node]*Value, outputs ...*gorgonia.Node) ([]*Value, error) {
	if slices.Contains(outputs, nil) {
		return nil, errors.New("lower: an output node is nil")
	}
	nodes, err := neededNodes(inputs, outputs)
	if err != nil {
		return nil, fmt.Errorf("lower: %w", err)
	}
	l := &lowering{values: map[*gorgonia.Node]*Value{}, joint: map[jointDefinition][]*Value{}, keys: keys}
	for _, node := range nodes {
		value := inputs[node]
		if value == nil {
			value = l.lower(node)
		}
		if value.err == nil && !value.shape.Equal(Shape(node.Shape())) {
			value = Invalid("the node has shape %v, but its value has shape %v", []int(node.Shape()), value.shape)
		}
		if value.err != nil {
			return nil, fmt.Errorf("lower %s: %w", nameOf(node), value.err)
		}
		l.values[node] = value
	}
	return l.valuesOf(outputs), nil
}

// VariableFor declares a variable with the name, kind and shape of a node.
func VariableFor(node *gorgonia.Node) *Variable {
	return NewVariable(nameOf(node), kindOf(node.Dtype()), node.Shape()...)
}

// SplitTo derives a key for each element of a shape from the keys of examples,
// among which the shape's rows are shared out evenly and in order.
func (x *Value) SplitTo(shape ...int) *Value {
	if len(shape) == 0 || Shape(shape[:len(shape)-1]).Size()%x.Size() != 0 {
		return x.Split(Shape(shape).Size() / x.Size()).Reshape(shape...)
	}
	rows, width := Shape(shape[:len(shape)-1]), shape[len(shape)-1]
	return x.Split(rows.Size() / x.Size()).Reshape(rows...).Split(width)
}

// neededNodes lists the outputs and all nodes between them and the inputs, in
// the order of construction. Values run in the order in which they are made.
func neededNodes(inputs map[*gorgonia.Node]*Value, outputs []*gorgonia.Node) ([]*gorgonia.Node, error) {
	needed := map[*gorgonia.Node]bool{}
	for stack := slices.Clone(outputs); len(stack) > 0; {
		node := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if needed[node] {
			continue
		}
		if err := checkIntact(node); err != nil {
			return nil, err
		}
		if needed[node] = true; inputs[node] == nil {
			stack = append(stack, operandsOf(node)...)
		}
	}
	byID := func(m, n *gorgonia.Node) int { return cmp.Compare(m.ID(), n.ID()) }
	return slices.SortedFunc(maps.Keys(needed), byID), nil
}

type lowering struct {
	values   map[*gorgonia.Node]*Value
	joint    map[jointDefinition][]*Value
	keys     *Value
	dropouts int
}

func (l *lowering) valuesOf(nodes []*gorgonia.Node) []*Value {
	found := make([]*Value, len(nodes))
	for i, node := range nodes {
		found[i] = l.values[node]
	}
	return found
}

func (l *lowering) lower(node *gorgonia.Node) *Value {
	in := l.valuesOf(operandsOf(node))
	switch op := node.Op().(type) {
	case nil:
		return lowerConstant(node)
	case *definedOp:
		if op.siblings == nil {
			return op.define(in)
		}
		if l.joint[op.siblings] == nil {
			l.joint[op.siblings] = (*op.siblings)(in)
		}
		return l.joint[op.siblings][op.index]
	}
	// Gorgonia adds and drops axes of extent 1 freely, and the node knows which.
	return l.lowerBuiltIn(node, in).Reshape(node.Shape()...)
}

func lowerConstant(node *gorgonia.Node) *Value {
	if node.Value() == nil {
		return Invalid("the input is not bound and holds no value")
	}
	numbers, err := numbersOf(node.Value())
	if err != nil {
		return Invalid("%w", err)
	}
	kind := kindOf(node.Dtype())
	if len(numbers) == 1 && kind == Float {
		return Const(numbers[0], node.Shape()...)
	}
	return NewTable(kind, numbers, node.Shape()...)
}
