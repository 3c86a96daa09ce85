package sharpness

import (
	"fmt"
	"slices"

	"thalweg/autograd"
	"thalweg/autograd/plan"
)

// hessian multiplies vectors by the Hessian of a loss.
type hessian struct {
	in, out vector
	// prepare saves all that the weights and the batch decide, and leaves the gradient in out.
	prepare autograd.Program
	// multiply sets out = H in.
	multiply autograd.Program
}

func compileHessian(p Problem) (h *hessian, err error) {
	h = &hessian{in: p.Layout.NewVariable("direction"), out: p.Layout.NewVariable("product")}
	store := func(parts []*autograd.Value) (assignments []autograd.Assignment) {
		for i, slot := range p.Layout.Slots() {
			assignments = append(assignments, slot.In(h.out.Value()).Assign(parts[i]))
		}
		return assignments
	}
	var directions []*autograd.Value
	for _, slot := range p.Layout.Slots() {
		directions = append(directions, slot.In(h.in.Value()))
	}
	// Expanded first, the named operations share their values with their tangents.
	expanded := expand(slices.Concat(autograd.Grad(p.Loss, p.Slots...), p.Slots))
	gradient, slots := expanded[:len(p.Slots)], expanded[len(p.Slots):]
	once, repeated := plan.Hoist([]vector{h.in}, store(autograd.Tangents(gradient, slots, directions))...)
	if h.multiply, err = p.Device.Compile(repeated...); err == nil {
		h.prepare, err = p.Device.Compile(append(once, store(gradient)...)...)
	}
	if err != nil {
		return nil, fmt.Errorf("compile the Hessian-vector product: %w", err)
	}
	return h, nil
}
