package cpu

import (
	"unsafe"

	"thalweg/autograd"
	"thalweg/autograd/plan"
	"thalweg/cpu/internal/kernel"
)

// fold is an output that is reduced over all rows. Each task reduces its own
// rows into a row of partial sums.
type fold struct {
	operand
	out            plan.Output
	partials, cols int
}

func (c *compiler) newFold(out plan.Output, partials, cols int) fold {
	size := c.float.Bytes()
	stride := roundUp(cols*size, 64)
	return fold{operand{place: c.temporary(partials * stride), colStride: size, taskStride: stride}, out, partials, cols}
}

// startFolds resets some columns of a task's partial sums.
func (f *boundFormula) startFolds(w *worker, partial, col, cols int) {
	for i := range f.folds {
		o := &f.folds[i]
		at, identity := unsafe.Add(o.address(w), partial*o.taskStride+col*o.colStride), o.out.Func.Identity()
		switch {
		case identity == 0:
			clear(elements[byte](at, cols*o.colStride))
		case o.out.View.Buffer.Type == plan.F64:
			fill(elements[float64](at, cols), identity)
		default:
			fill(elements[float32](at, cols), float32(identity))
		}
	}
}

func fill[T any](s []T, x T) {
	for i := range s {
		s[i] = x
	}
}

// finishFolds combines the partial sums in order, into the first, and stores the result.
func (c *compiler) finishFolds(folds []fold) {
	if len(folds) == 0 {
		return
	}
	var finish []func(*worker)
	for _, f := range folds {
		d, to := c.Device, c.locate(f.out.View)
		combine, store := c.accumulator(f.out.Func, f.cols, f.taskStride), c.foldStore(f)
		finish = append(finish, func(w *worker) {
			if f.partials > 1 {
				w.frame.Operands[0], w.frame.Operands[1] = f.plus(f.taskStride).address(w), f.address(w)
				d.call(w, combine, f.partials-1)
			}
			w.frame.Operands[0], w.frame.Operands[1] = f.address(w), to.address(w)
			d.call(w, store, 1)
		})
	}
	c.add("partial sums", 1, func(w *worker, _ int) {
		for _, f := range finish {
			f(w)
		}
	})
}

var firstInput = plan.Term{Kind: plan.Input, Varies: plan.PerElement}

// accumulator folds rows of its first operand into the one row of its second.
func (c *compiler) accumulator(f autograd.Func, cols, rowStride int) kernel.Kernel {
	return c.formulaKernel(kernel.Formula{
		Cols:    cols,
		Inputs:  []kernel.Operand{{Type: c.float, RowStride: rowStride}},
		Terms:   []plan.Term{firstInput},
		Outputs: []kernel.Output{{Operand: kernel.Operand{Type: c.float}, Folded: true, Func: f}},
	})
}

// foldStore copies a row, or reduces it if the output is a total.
func (c *compiler) foldStore(f fold) kernel.Kernel {
	row := kernel.Operand{Type: c.float}
	spec := kernel.Formula{Cols: f.cols, Inputs: []kernel.Operand{row}, Terms: []plan.Term{firstInput}}
	total := f.out.View.Shape[1] == 1
	if total {
		spec.Terms = append(spec.Terms, plan.Term{Kind: plan.RowReduce, Varies: plan.PerRow, Func: f.out.Func, Args: []int{0}})
	}
	spec.Outputs = []kernel.Output{{Operand: row, Term: len(spec.Terms) - 1, PerRow: total}}
	return c.formulaKernel(spec)
}
