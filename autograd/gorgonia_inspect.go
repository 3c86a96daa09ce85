package autograd

import (
	"errors"
	"fmt"
	"reflect"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// This file has all that reads Gorgonia's unexported fields. It changes none.

// builtIn reads the attributes of an op.
type builtIn struct{ fields reflect.Value }

// builtInOf also returns the name of the op's type, which is qualified unless it is Gorgonia's.
func builtInOf(op gorgonia.Op) (builtIn, string) {
	fields := reflect.Indirect(reflect.ValueOf(op))
	if fields.Type().PkgPath() != reflect.TypeFor[gorgonia.Node]().PkgPath() {
		return builtIn{fields}, fmt.Sprintf("%T", op)
	}
	return builtIn{fields}, fields.Type().Name()
}

func (b builtIn) flag(name string) bool      { return b.fields.FieldByName(name).Bool() }
func (b builtIn) number(name string) float64 { return b.fields.FieldByName(name).Float() }
func (b builtIn) integer(name string) int    { return int(b.fields.FieldByName(name).Int()) }
func (b builtIn) enum(name string) int       { return int(b.fields.FieldByName(name).Uint()) }

func (b builtIn) integers(name string) (list []int) {
	for _, element := range b.fields.FieldByName(name).Seq2() {
		list = append(list, int(element.Int()))
	}
	return list
}

// slice is a sliceOp's range along an axis of the given extent.
func (b builtIn) slice(extent int) (start, end, step int) {
	s, ok := b.fields.FieldByName("Slice").Interface().(tensor.Slice)
	if !ok {
		return 0, extent, 1
	}
	return s.Start(), min(s.End(), extent), max(s.Step(), 1)
}

func fieldOf(pointer any, name string) reflect.Value {
	return reflect.ValueOf(pointer).Elem().FieldByName(name)
}

func nodesIn(list reflect.Value) (nodes []*gorgonia.Node) {
	for i := 0; list.IsValid() && i < list.Len(); i++ {
		nodes = append(nodes, (*gorgonia.Node)(list.Index(i).UnsafePointer()))
	}
	return nodes
}

// operandsOf does not ask the graph's From, which answers for the wrong node
// once Gorgonia has removed one, as it may when it rewrites Log(1 + x).
func operandsOf(node *gorgonia.Node) []*gorgonia.Node { return nodesIn(fieldOf(node, "children")) }

// nameOf is node.Name, which for an input without a name prints a formatting error.
func nameOf(node *gorgonia.Node) string {
	if node.Op() == nil && fieldOf(node, "name").Len() == 0 {
		return "an unnamed input"
	}
	return node.Name()
}

var errRecycled = errors.New("a node 1 + x or 1 - x is in use, but Gorgonia dropped it when its Log was taken; call gorgonia.UseNonStable before building the graph")

// checkIntact reports a node that Gorgonia has recycled, or may have merged with
// a different one. A merge leaves one trace: the node is listed again, among the
// graph's leaves or among the users of its operand.
func checkIntact(node *gorgonia.Node) error {
	if node.Type() == nil {
		return errRecycled
	}
	operands := operandsOf(node)
	for _, operand := range operands {
		if operand.Graph() != node.Graph() || operand.ID() >= node.ID() {
			return errRecycled
		}
	}
	if node.Op() == nil {
		if fieldOf(node, "name").Len() == 0 && listedTwice(node, fieldOf(node.Graph(), "leaves")) {
			return fmt.Errorf("two unnamed inputs of shape %v are one node to Gorgonia; name each with gorgonia.WithName", []int(node.Shape()))
		}
		return nil
	}
	if twin := twinOf(node, operands); twin != "" && listedTwice(node, fieldOf(node.Graph(), "to").MapIndex(reflect.ValueOf(operands[0]))) {
		return fmt.Errorf("%s was made twice, and Gorgonia cannot tell it from %s; use the first node again if they are the same, and otherwise make one with autograd.Apply", node.Name(), twin)
	}
	return nil
}

// twinOf describes a different op that Gorgonia takes for the node's, if there can be one.
func twinOf(node *gorgonia.Node, operands []*gorgonia.Node) string {
	switch op, name := builtInOf(node.Op()); name {
	case "dropoutOp":
		return "another Dropout of the same operand"
	case "softmaxOp":
		return "the other of SoftMax and LogSoftMax"
	case "sliceOp":
		extent := operands[0].Shape()[op.integer("along")]
		if start, end, _ := op.slice(extent); start >= 256 || end+256 <= extent {
			return "a slice that lies a multiple of 256 away"
		}
	}
	return ""
}

func listedTwice(node *gorgonia.Node, list reflect.Value) bool {
	count := 0
	for _, listed := range nodesIn(list) {
		if listed == node {
			count++
		}
	}
	return count > 1
}
