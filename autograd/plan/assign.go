package plan

import (
	"fmt"
	"slices"

	"thalweg/autograd"
)

// target finds the memory that an assignment writes.
func (b *builder) target(a autograd.Assignment, earlier []View) (View, error) {
	variable, err := a.Variable()
	if err != nil {
		return View{}, err
	}
	view := b.locate(under[autograd.Reshape](a.Target))
	if len(b.steps) > 0 {
		return View{}, fmt.Errorf("assign: the target in %q is part of a reshaped transpose or slice, which strides cannot express", variable.Name())
	}
	for _, other := range earlier {
		if view.overlaps(other) && view.Dense() && other.Dense() {
			return View{}, fmt.Errorf("assign: two targets overlap in %q", variable.Name())
		}
	}
	return view, nil
}

// storable returns v as a root of its own with the given type, or as a constant.
func (b *builder) storable(v *autograd.Value, t Type) *autograd.Value {
	source := under[autograd.Reshape](v)
	_, taken := b.types[source]
	if taken || is[autograd.View](source) || len(source.Inputs()) == 0 || b.storage(source) != t {
		v = v.Detach()
		source = v
	}
	b.types[source] = t
	return v
}

func (b *builder) assign(targets []View, values []*autograd.Value) {
	var copies []Step
	for i, target := range targets {
		result := b.locate(values[i])
		if !result.Buffer.Temporary() || !b.moveInto(result.Buffer, target) {
			copies = append(copies, &Copy{target, result})
		}
	}
	b.steps = append(b.steps, copies...)
}

// moveInto has the steps write a result straight to its target, if no step can tell.
func (b *builder) moveInto(result *Buffer, target View) bool {
	inResult := func(v View) bool { return v.Buffer == result }
	first := slices.IndexFunc(b.steps, func(s Step) bool { return slices.ContainsFunc(s.Writes(), inResult) })
	out, moved := storeOf(b.steps[first], result, target)
	if slices.ContainsFunc(exposedReads(b.steps[first], target, moved), target.overlaps) {
		return false
	}
	readLater := false
	for _, step := range b.steps[first+1:] {
		if slices.ContainsFunc(step.Reads(), target.overlaps) {
			return false
		}
		readLater = readLater || slices.ContainsFunc(step.Reads(), inResult)
	}
	switch {
	case target.Dense():
		result.Variable, result.Offset = target.Buffer.Variable, target.Offset*result.Type.Bytes()
	case out != nil && !readLater:
		out.View = moved
	default:
		return false
	}
	return true
}

// storeOf finds the output with which a formula stores the result place by
// place, and the target in that output's shape. It returns nil if there is none.
func storeOf(step Step, result *Buffer, target View) (*Output, View) {
	if fused, ok := step.(*Fused); ok {
		for i, out := range fused.Outputs {
			if out.View.Buffer != result || out.Folded {
				continue
			}
			if moved, ok := target.matrix(out.View.Shape[0], out.View.Shape[1]); ok {
				return &fused.Outputs[i], moved
			}
		}
	}
	return nil, View{}
}

// exposedReads are those of a step that its own writes to target could spoil:
// all but the ones that read each place just before writing it.
func exposedReads(step Step, target, store View) []View {
	switch step := step.(type) {
	case *Fused:
		return append(slices.DeleteFunc(slices.Clone(step.Inputs), store.same), step.Reads()[len(step.Inputs):]...)
	case *ScatterAdd:
		if step.Base.Offset == target.Offset {
			return []View{step.Rows}
		}
	}
	return step.Reads()
}
