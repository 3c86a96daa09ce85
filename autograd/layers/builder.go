package layers

import (
	"gorgonia.org/gorgonia"

	"thalweg/autograd"
)

// Builder adds layers to a graph. After a mistake its methods return nil and
// [Builder.Err] reports the cause, so a model checks for errors once, at its end.
type Builder struct {
	graph *gorgonia.ExprGraph
	sites int // the layers so far that draw random numbers
	err   error
}

// NewBuilder returns a builder that adds to a graph.
func NewBuilder(graph *gorgonia.ExprGraph) *Builder { return &Builder{graph: graph} }

// Err is the first mistake made, or nil.
func (b *Builder) Err() error { return b.err }

// Input adds an input: weights, data or state. Its name must be new.
func (b *Builder) Input(name string, kind autograd.Kind, shape ...int) (node *gorgonia.Node) {
	if b.err == nil {
		node, b.err = autograd.Input(b.graph, name, kind, shape...)
	}
	return node
}

// Define adds a layer that is given by its formula, as [autograd.Apply] does.
func (b *Builder) Define(name string, formula func(in []*autograd.Value) *autograd.Value, operands ...*gorgonia.Node) (node *gorgonia.Node) {
	if b.err == nil {
		node, b.err = autograd.Apply(name, formula, operands...)
	}
	return node
}

// DefineAll adds a layer with n results, as [autograd.ApplyAll] does.
func (b *Builder) DefineAll(name string, n int, formula func(in []*autograd.Value) []*autograd.Value, operands ...*gorgonia.Node) (nodes []*gorgonia.Node) {
	if b.err == nil {
		nodes, b.err = autograd.ApplyAll(name, n, formula, operands...)
	}
	if b.err != nil {
		return make([]*gorgonia.Node, n)
	}
	return nodes
}

// nextSalt sets a layer's random numbers apart from those of every other layer.
func (b *Builder) nextSalt() float64 {
	b.sites++
	return float64(b.sites)
}
