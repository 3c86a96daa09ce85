package cpu

import (
	"slices"
	"unsafe"

	"thalweg/autograd"
	"thalweg/autograd/plan"
	"thalweg/cpu/internal/kernel"
)

const (
	// taskElements is the least that is worth handing to another thread.
	taskElements = 12 << 10
	// maxFoldTasks bounds the partial sums that one thread has to add up at the end.
	maxFoldTasks = 64
	// foldedRow is the width to which one long row is folded.
	foldedRow = 512
)

// operand is a formula's input or output. Strides are in bytes.
type operand struct {
	place
	rowStride, colStride int
	runs                 []int // where each run of rows starts, if there are several
	taskStride           int   // from one task's partial sums to the next's
}

// boundFormula is a step's formula with the places of its operands.
type boundFormula struct {
	spec     kernel.Formula
	operands []operand
	folds    []fold
}

// minRun is the fewest rows that make a call of a kernel worth its cost.
const minRun = 4

// runAxis is the row axis that a kernel goes along: the last that is long enough.
func runAxis(rows autograd.Shape) int {
	for axis, n := range slices.Backward(rows) {
		if n >= minRun {
			return axis
		}
	}
	return len(rows) - 1
}

// bind prepares a formula whose folded outputs have a number of partial sums,
// each cols wide.
func (c *compiler) bind(step *plan.Fused, partials, cols int) *boundFormula {
	f := &boundFormula{spec: kernel.Formula{Terms: step.Terms}}
	along, last := runAxis(step.Rows), len(step.Rows)
	add := func(v plan.View) kernel.Operand {
		strides := slices.Clone(v.Strides)
		for i := range strides {
			strides[i] *= v.Buffer.Type.Bytes()
		}
		o := operand{place: c.locate(v), rowStride: strides[along], colStride: strides[last]}
		if cols != step.Cols {
			o.rowStride = cols * o.colStride
		}
		if slices.Max(strides[:last]) > 0 && last > 1 {
			o.runs = autograd.Offsets(slices.Delete(slices.Clone(step.Rows), along, along+1), slices.Delete(strides, along, along+1), 0)
		}
		f.operands = append(f.operands, o)
		return kernel.Operand{Type: v.Buffer.Type, RowStride: o.rowStride}
	}
	for _, view := range step.Inputs {
		f.spec.Inputs = append(f.spec.Inputs, add(view))
	}
	for _, out := range step.Outputs {
		spec := kernel.Output{Term: out.Term, Folded: out.Folded, Func: out.Func}
		if out.Folded {
			partial := c.newFold(out, partials, cols)
			spec.Type, f.folds, f.operands = c.float, append(f.folds, partial), append(f.operands, partial.operand)
		} else {
			spec.Operand, spec.PerRow = add(out.View), out.View.Cols() != step.Cols
		}
		f.spec.Outputs = append(f.spec.Outputs, spec)
	}
	return f
}

// aim points the worker's frame at a place in the grid, and at one of the partial sums.
func (f *boundFormula) aim(w *worker, run, row, col, partial int) {
	for i := range f.operands {
		o := &f.operands[i]
		offset := row*o.rowStride + col*o.colStride + partial*o.taskStride
		if o.runs != nil {
			offset += o.runs[run]
		}
		w.frame.Operands[i] = unsafe.Add(o.address(w), offset)
	}
}

func (c *compiler) kernelFor(f *boundFormula, cols int, tile kernel.Tile) kernel.Kernel {
	spec := f.spec
	spec.Cols, spec.Tile = cols, tile
	return c.formulaKernel(spec)
}

// formula cuts a step into runs of rows.
func (c *compiler) formula(step *plan.Fused) {
	rows, cols, rest := step.Rows.Size(), step.Cols, 0
	run := step.Rows[runAxis(step.Rows)]
	if rows == 1 && cols > 2*foldedRow && canFoldRow(step) {
		rows, run, cols, rest = cols/foldedRow, cols/foldedRow, foldedRow, cols%foldedRow
	}
	taskRows := ceilDiv(taskElements, cols)
	if slices.ContainsFunc(step.Outputs, func(out plan.Output) bool { return out.Folded }) {
		taskRows = max(taskRows, ceilDiv(rows, maxFoldTasks))
	}
	taskRows = ceilDiv(rows, max(1, rows/taskRows)) // a short last task is not worth a thread
	tasks := ceilDiv(rows, taskRows)
	f := c.bind(step, tasks, cols)
	whole := c.kernelFor(f, cols, kernel.Tile{})
	var partial kernel.Kernel
	if rest > 0 {
		partial = c.kernelFor(f, rest, kernel.Tile{})
	}
	d := c.Device
	c.add(step.String(), tasks, func(w *worker, task int) {
		f.startFolds(w, task, 0, cols)
		for row, end := task*taskRows, min(rows, (task+1)*taskRows); row < end; {
			count := min(end-row, run-row%run)
			f.aim(w, row/run, row%run, 0, task)
			d.call(w, whole, count)
			row += count
		}
		if rest > 0 && task == tasks-1 {
			f.aim(w, 0, rows, 0, task)
			d.call(w, partial, 1)
		}
	})
	c.finishFolds(f.folds)
}

// canFoldRow reports whether a single row may be treated as many shorter ones.
func canFoldRow(step *plan.Fused) bool {
	return !slices.ContainsFunc(step.Terms, func(t plan.Term) bool { return t.Kind == plan.RowReduce }) &&
		!slices.ContainsFunc(step.Outputs, func(out plan.Output) bool { return !out.Folded && out.View.Cols() == 1 })
}
