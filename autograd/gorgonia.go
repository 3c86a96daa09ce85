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
	if slices.Contains(outputs, nil) {
		return nil, errors.New("lower: an output node is nil")
	}
	operands := neededNodes(inputs, outputs)
	// Values run in the order in which they are made, so keep the graph's own.
	byID := func(m, n *gorgonia.Node) int { return cmp.Compare(m.ID(), n.ID()) }
	values := map[*gorgonia.Node]*Value{}
	for _, node := range slices.SortedFunc(maps.Keys(operands), byID) {
		value := inputs[node]
		if value == nil {
			value = lowerNode(node, valuesOf(operands[node], values))
		}
		if value.err == nil && !value.shape.Equal(Shape(node.Shape())) {
			value = Invalid("the node has shape %v, but its value has shape %v", []int(node.Shape()), value.shape)
		}
		if value.err != nil {
			return nil, fmt.Errorf("lower %s: %w", node.Name(), value.err)
		}
		values[node] = value
	}
	return valuesOf(outputs, values), nil
}

// neededNodes maps the outputs, and all nodes between them and the inputs, to their operands.
func neededNodes(inputs map[*gorgonia.Node]*Value, outputs []*gorgonia.Node) map[*gorgonia.Node][]*gorgonia.Node {
	construction.Lock()
	defer construction.Unlock()
	operands := map[*gorgonia.Node][]*gorgonia.Node{}
	for stack := slices.Clone(outputs); len(stack) > 0; {
		node := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if _, seen := operands[node]; seen {
			continue
		}
		if operands[node] = nil; inputs[node] == nil {
			operands[node] = operandsOf(node)
			stack = append(stack, operands[node]...)
		}
	}
	return operands
}

// operandsOf keeps order and repeats. The caller holds the construction lock.
func operandsOf(node *gorgonia.Node) (operands []*gorgonia.Node) {
	if node.Graph() == nil {
		return nil
	}
	for children := node.Graph().From(node.ID()); children.Next(); {
		operands = append(operands, children.Node().(*gorgonia.Node))
	}
	return operands
}

func valuesOf(nodes []*gorgonia.Node, values map[*gorgonia.Node]*Value) []*Value {
	found := make([]*Value, len(nodes))
	for i, node := range nodes {
		found[i] = values[node]
	}
	return found
}

func lowerNode(node *gorgonia.Node, in []*Value) *Value {
	switch op := node.Op().(type) {
	case nil:
		return lowerConstant(node)
	case *definedOp:
		return op.define(in)
	}
	return Invalid("the op %T is not supported", node.Op())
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

// VariableFor declares a variable with the name, kind and shape of a node.
func VariableFor(node *gorgonia.Node) *Variable {
	return NewVariable(node.Name(), kindOf(node.Dtype()), node.Shape()...)
}
