package plan

import (
	"fmt"
	"slices"
	"strings"

	"thalweg/autograd"
)

// Plan is a compiled program.
type Plan struct {
	Steps      []Step
	ArenaBytes int
}

// Options describe the back end that will run a plan.
type Options struct {
	Precision autograd.Precision
	// FastPath reports whether the back end runs a named operation itself. Nil claims none.
	FastPath func(autograd.Definition) bool
	// PlainProducts keeps a product's epilogue to what a library can do: adding
	// values that are in memory, and one store. The rest joins the next formula.
	PlainProducts bool
	// Types gives the storage of variables that differ from the precision's. A
	// fast path uses it to run a plan of its own on another plan's buffers.
	Types map[*autograd.Variable]Type
}

// Build compiles assignments.
func Build(options Options, assignments ...autograd.Assignment) (*Plan, error) {
	b := &builder{
		options: options,
		types:   map[*autograd.Value]Type{},
		buffers: map[*autograd.Value]*Buffer{},
		copies:  map[*autograd.Value]View{},
		inside:  map[*autograd.Value]func() View{},
	}
	targets, values := make([]View, len(assignments)), make([]*autograd.Value, len(assignments))
	for i, a := range assignments {
		var err error
		if targets[i], err = b.target(a, targets[:i]); err != nil {
			return nil, err
		}
		values[i] = a.Value.Reshape(targets[i].Shape...)
	}
	values = canonical(values, options)
	for i, value := range values {
		if value.Err() != nil {
			return nil, value.Err()
		}
		values[i] = b.storable(value, targets[i].Buffer.Type)
	}
	b.roots = findRoots(values)
	b.emit(b.roots.groups(options.PlainProducts), values)
	b.assign(targets, values)
	for _, step := range b.steps {
		if fused, ok := step.(*Fused); ok {
			fused.settle()
		}
	}
	return &Plan{Steps: b.steps, ArenaBytes: LayOut(b.steps)}, nil
}

// FLOPs counts the arithmetic of a step's matrix product, if it has one.
func FLOPs(step Step) float64 {
	fused, ok := step.(*Fused)
	if !ok || fused.Product == nil {
		return 0
	}
	_, _, k, _ := fused.Product.Sizes()
	return 2 * float64(fused.Rows.Size()) * float64(k) * float64(fused.Cols)
}

// Bytes counts the memory that a step reads and writes, each element once.
func Bytes(step Step) (bytes int) {
	for _, view := range slices.Concat(step.Reads(), step.Writes()) {
		bytes += view.Bytes()
	}
	return bytes
}

// String lists the steps, with what each reads and writes.
func (p *Plan) String() string {
	var text strings.Builder
	for i, step := range p.Steps {
		fmt.Fprintf(&text, "%d: %v\n", i, step)
		for _, view := range step.Reads() {
			fmt.Fprintf(&text, "\t< %v\n", view)
		}
		for _, view := range step.Writes() {
			fmt.Fprintf(&text, "\t> %v\n", view)
		}
	}
	fmt.Fprintf(&text, "arena: %d bytes\n", p.ArenaBytes)
	return text.String()
}
