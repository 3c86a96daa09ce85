package plan

import "thalweg/autograd"

// settle gives a finished step its final grid, and every view that grid's axes.
func (f *Fused) settle() {
	if len(f.Rows) == 1 {
		f.flatten()
		return
	}
	onGrid := func(v View) View {
		v, _ = v.reshaped(append(f.Rows[:len(f.Rows):len(f.Rows)], v.Cols())...)
		return v
	}
	for i, view := range f.Inputs {
		f.Inputs[i] = onGrid(view)
	}
	for i, out := range f.Outputs {
		if !out.Folded {
			f.Outputs[i].View = onGrid(out.View)
		}
	}
}

// flatten makes one long row of a formula that does not tell rows apart, so
// that short rows waste no part of a vector.
func (f *Fused) flatten() {
	if f.Product != nil || f.Rows[0] == 1 {
		return
	}
	everywhere := func(v View) bool { return v.Shape[1] == f.Cols && v.Dense() }
	for _, term := range f.Terms {
		if term.Kind == RowReduce || term.Kind == Input && term.Varies != Uniform && !everywhere(f.Inputs[term.Input]) {
			return
		}
	}
	for _, out := range f.Outputs {
		if out.Folded && out.View.Shape[1] > 1 || !out.Folded && !everywhere(out.View) {
			return
		}
	}
	f.Rows, f.Cols = autograd.Shape{1}, f.Rows[0]*f.Cols
	for i, view := range f.Inputs {
		f.Inputs[i], _ = view.matrix(1, view.Shape.Size())
	}
	for i, out := range f.Outputs {
		f.Outputs[i].View, _ = out.View.matrix(1, out.View.Shape.Size())
	}
	for i, term := range f.Terms {
		if term.Varies == PerRow {
			f.Terms[i].Varies = PerElement
		}
	}
}
