package portable

import (
	"math"
	"unsafe"

	"thalweg/autograd"
	"thalweg/autograd/plan"
	"thalweg/cpu/internal/kernel"
)

// evaluate computes every term over one row, then stores the outputs.
func (f *formula[F]) evaluate(frame *kernel.Frame, row int, product []F) {
	terms := slice[F](frame.Scratch, 0, len(f.Terms)*f.Cols)
	values := func(index int) []F { return terms[index*f.Cols:][:f.Cols] }
	for index, term := range f.Terms {
		if term.Varies == plan.Uniform && row > 0 {
			continue
		}
		all := values(index)
		out := all
		if term.Varies != plan.PerElement {
			out = all[:1]
		}
		switch term.Kind {
		case plan.Input:
			in := f.Inputs[term.Input]
			load(out, in.Type, unsafe.Add(frame.Operands[term.Input], row*in.RowStride))
		case plan.Constant:
			out[0] = F(term.Number)
		case plan.Result:
			copy(out, product)
		case plan.RowReduce:
			out[0] = reduce(term.Func, values(term.Args[0]))
		case plan.Apply:
			last := len(term.Args) - 1
			apply(term.Func, out, values(term.Args[0]), values(term.Args[min(1, last)]), values(term.Args[last]))
		}
		for filled := len(out); filled < len(all); filled *= 2 {
			copy(all[filled:], all[:filled])
		}
	}
	for i, out := range f.Outputs {
		stored := slice[F](frame.Operands[len(f.Inputs)+i], row*out.RowStride, f.Cols)
		switch {
		case out.PerRow:
			stored[0] = values(out.Term)[0]
		case out.Folded:
			apply(out.Func, stored, stored, values(out.Term), stored)
		default:
			copy(stored, values(out.Term))
		}
	}
}

func load[F float](out []F, t plan.Type, from unsafe.Pointer) {
	if t != plan.I32 {
		copy(out, slice[F](from, 0, len(out)))
		return
	}
	for i, n := range slice[int32](from, 0, len(out)) {
		out[i] = F(n)
	}
}

func reduce[F float](f autograd.Func, row []F) F {
	result := f.Identity()
	for _, x := range row {
		if f == autograd.Add {
			result += float64(x)
		} else {
			result = max(result, float64(x))
		}
	}
	return F(result)
}

// apply has loops of their own for the functions that cost less than a call.
func apply[F float](f autograd.Func, out, a, b, c []F) {
	a, b, c = a[:len(out)], b[:len(out)], c[:len(out)]
	switch f {
	case autograd.Add:
		for i := range out {
			out[i] = a[i] + b[i]
		}
	case autograd.Sub:
		for i := range out {
			out[i] = a[i] - b[i]
		}
	case autograd.Mul:
		for i := range out {
			out[i] = a[i] * b[i]
		}
	case autograd.Div:
		for i := range out {
			out[i] = a[i] / b[i]
		}
	case autograd.Sqrt:
		for i := range out {
			out[i] = F(math.Sqrt(float64(a[i])))
		}
	default:
		for i := range out {
			out[i] = F(f.Eval(float64(a[i]), float64(b[i]), float64(c[i])))
		}
	}
}
