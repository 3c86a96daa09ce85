package autograd

import (
	"encoding/binary"
	"errors"
	"fmt"
	stdhash "hash"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/chewxy/hm"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// construction guards Gorgonia, whose graphs share state even when they share no nodes.
var construction sync.Mutex

var lastOp atomic.Uint32

// Input adds a named input to a Gorgonia graph: Float64 for a Float, Int32 for
// an Int. The name must be new, or Gorgonia would hand back the older node.
// Unlike Gorgonia's own constructors, it is safe for concurrent use.
func Input(g *gorgonia.ExprGraph, name string, kind Kind, shape ...int) (*gorgonia.Node, error) {
	if err := Const(0, shape...).err; err != nil {
		return nil, fmt.Errorf("input %q: shape %v has no elements", name, shape)
	}
	construction.Lock()
	defer construction.Unlock()
	if name == "" || len(g.ByName(name)) > 0 {
		return nil, fmt.Errorf("input %q: an input needs a name that no other node has", name)
	}
	return gorgonia.NewTensor(g, F64.Dtype(kind), len(shape), gorgonia.WithShape(shape...), gorgonia.WithName(name)), nil
}

// Apply adds a node to its operands' graph, whose op is defined in primitives.
// [Lower] replaces the node by the definition. Gorgonia's own machines run it
// through the interpreter, and gorgonia.Grad differentiates it. So define is
// called more than once, and must depend on its argument alone.
//
// Gorgonia never merges the node with another. Apply is safe for concurrent use.
func Apply(name string, define func(in []*Value) *Value, operands ...*gorgonia.Node) (*gorgonia.Node, error) {
	op, err := newDefinedOp(name, define, operands)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	construction.Lock()
	defer construction.Unlock()
	node, err := gorgonia.ApplyOp(op, slices.Clone(operands)...)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if node.Op() != gorgonia.Op(op) || !slices.EqualFunc(operandsOf(node), operands, sameNode) {
		return nil, fmt.Errorf("%s: Gorgonia took an operand for another constant that prints alike; make it a named input", name)
	}
	return node, nil
}

// ApplyAll is [Apply] for a definition with several results, which [Lower]
// computes together. It adds a node for each of the first n.
func ApplyAll(name string, n int, define func(in []*Value) []*Value, operands ...*gorgonia.Node) ([]*gorgonia.Node, error) {
	nodes := make([]*gorgonia.Node, n)
	for i := range nodes {
		node, err := Apply(name, func(in []*Value) *Value {
			if results := define(in); len(results) >= n {
				return results[i]
			}
			return Invalid("the definition has fewer than %d results", n)
		}, operands...)
		if err != nil {
			return nil, err
		}
		op := node.Op().(*definedOp)
		nodes[i], op.siblings, op.index = node, &define, i
	}
	return nodes, nil
}

// jointDefinition is shared by the ops of one [ApplyAll].
type jointDefinition = *func(in []*Value) []*Value

// sameNode allows for Gorgonia's copying a constant when it first enters a graph.
func sameNode(got, want *gorgonia.Node) bool {
	if got == want || want.Graph() != nil || got.Value() == nil {
		return got == want
	}
	gotNumbers, gotErr := numbersOf(got.Value())
	wantNumbers, wantErr := numbersOf(want.Value())
	return gotErr == nil && wantErr == nil && got.Dtype() == want.Dtype() &&
		slices.Equal(got.Shape(), want.Shape()) && slices.Compare(gotNumbers, wantNumbers) == 0
}

// definedOp is a gorgonia.SDOp.
type definedOp struct {
	name   string
	serial uint32
	define func(in []*Value) *Value
	stand  []*Value  // one for each operand
	result *Value    // define(stand)
	types  []hm.Type // of the operands, then of the result
	dtype  tensor.Dtype

	siblings jointDefinition // nil unless the op is one of several results
	index    int
}

func newDefinedOp(name string, define func([]*Value) *Value, operands []*gorgonia.Node) (*definedOp, error) {
	if len(operands) == 0 || slices.Contains(operands, nil) {
		return nil, errors.New("an operand is missing")
	}
	op := &definedOp{name: name, serial: lastOp.Add(1), define: define, dtype: tensor.Float64}
	for _, node := range operands {
		op.stand = append(op.stand, NewVariable("operand", kindOf(node.Dtype()), node.Shape()...).value)
		op.types = append(op.types, node.Type())
		if node.Dtype() == tensor.Float32 {
			op.dtype = tensor.Float32
		}
	}
	if op.result = define(slices.Clone(op.stand)); op.result.err != nil {
		return nil, op.result.err
	}
	if op.result.kind == Int {
		op.dtype = tensor.Int32
	}
	if rank := len(op.result.shape); rank > 0 {
		op.types = append(op.types, gorgonia.TensorType{Dims: rank, Of: op.dtype})
	} else {
		op.types = append(op.types, op.dtype)
	}
	return op, nil
}

func (op *definedOp) String() string       { return op.name }
func (op *definedOp) Arity() int           { return len(op.stand) }
func (op *definedOp) ReturnsPtr() bool     { return false }
func (op *definedOp) CallsExtern() bool    { return false }
func (op *definedOp) OverwritesInput() int { return -1 }
func (op *definedOp) Hashcode() uint32     { return op.serial }

func (op *definedOp) WriteHash(h stdhash.Hash) {
	_, _ = h.Write(binary.LittleEndian.AppendUint32([]byte(op.name), op.serial)) // a hash cannot fail
}

// Type is new each time, since Gorgonia recycles what it gets.
func (op *definedOp) Type() hm.Type { return hm.NewFnType(op.types...) }

func (op *definedOp) InferShape(...gorgonia.DimSizer) (tensor.Shape, error) {
	return tensor.Shape(slices.Clone(op.result.shape)), nil
}

func (op *definedOp) Do(operands ...gorgonia.Value) (gorgonia.Value, error) {
	known := map[*Value][]float64{}
	for i, operand := range operands {
		numbers, err := numbersOf(operand)
		if err != nil {
			return nil, fmt.Errorf("%s: operand %d: %w", op.name, i, err)
		}
		if len(numbers) != op.stand[i].Size() {
			return nil, fmt.Errorf("%s: operand %d has shape %v, not %v", op.name, i, operand.Shape(), op.stand[i].shape)
		}
		known[op.stand[i]] = numbers
	}
	return gorgoniaValue(evaluate(op.result, known), op.dtype, op.result.shape), nil
}

func (op *definedOp) DiffWRT(int) []bool {
	varies := make([]bool, len(op.stand))
	for i, x := range op.stand {
		varies[i] = x.kind == Float && op.result.kind == Float
	}
	return varies
}

// SymDiff makes each share of the gradient another defined op, of the operands and the gradient.
func (op *definedOp) SymDiff(operands gorgonia.Nodes, _, grad *gorgonia.Node) (gorgonia.Nodes, error) {
	n := len(operands)
	shares := make(gorgonia.Nodes, n)
	for i, varies := range op.DiffWRT(n) {
		if !varies {
			continue
		}
		share := func(in []*Value) *Value {
			// The derivative is partial, even if another operand is, or depends on, this one.
			own := slices.Clone(in[:n])
			own[i] = newValue(Reshape{}, Float, in[i].shape, in[i])
			return PullBack(op.define(own), in[n], own[i])[0]
		}
		var err error
		if shares[i], err = Apply(op.name+" gradient", share, append(slices.Clone(operands), grad)...); err != nil {
			return nil, err
		}
	}
	return shares, nil
}
