package schedule

import (
	"slices"

	"thalweg/autograd/plan"
)

// copy is a formula of one term, so it may also convert.
func (b *builder) copy(step *plan.Copy) *part {
	to, from := mergedAlike(step.To, step.From)
	last := len(to.Shape) - 1
	f := &plan.Fused{Rows: to.Shape[:last], Cols: to.Cols(), Outputs: []plan.Output{{View: to}}}
	if numbers := from.Buffer.Numbers; len(numbers) == 1 {
		f.Terms = []plan.Term{{Kind: plan.Constant, Number: numbers[0]}}
	} else {
		f.Inputs, f.Terms = []plan.View{from}, []plan.Term{{Kind: plan.Input}}
	}
	n := needs{real: b.real}
	if to.Buffer.Type == plan.I32 {
		n.real = plan.F64 // which holds every int32
	}
	p := b.generate(step.String(), f, n)
	p.kernel, p.company = "copy", max(p.company, neighbours)
	return p
}

// mergedAlike gives two views of one shape the fewest axes that both allow, after a first of extent 1.
func mergedAlike(a, b plan.View) (plan.View, plan.View) {
	shape, aStrides, bStrides := []int{1, 1}, []int{0, 0}, []int{0, 0}
	for axis, n := range a.Shape {
		switch last := len(shape) - 1; {
		case n == 1:
		case shape[last] == 1 || aStrides[last] == a.Strides[axis]*n && bStrides[last] == b.Strides[axis]*n:
			shape[last], aStrides[last], bStrides[last] = shape[last]*n, a.Strides[axis], b.Strides[axis]
		default:
			shape, aStrides, bStrides = append(shape, n), append(aStrides, a.Strides[axis]), append(bStrides, b.Strides[axis])
		}
	}
	a.Shape, a.Strides, b.Shape, b.Strides = shape, aStrides, shape, bStrides
	return a, b
}

// repack returns a dense copy of a view in some type. The same elements are
// copied once, so a weight is rounded once for its forward and backward products.
func (b *builder) repack(from plan.View, t plan.Type) plan.View {
	merged := from.Merged()
	for _, c := range b.repacked {
		if c.To.Buffer.Type == t && c.From.Meets(from) && c.From.Start() == from.Start() &&
			c.From.Shape.Equal(merged.Shape) && slices.Equal(c.From.Strides, merged.Strides) {
			return shaped(c.To, from.Shape...)
		}
	}
	to := plan.NewTemporary(t, from.Shape...)
	if p := b.copy(&plan.Copy{To: to, From: from}); !from.Buffer.Temporary() {
		p.company = anyone // The copy of a weight lives for most of the step anyway.
	}
	b.repacked = append(b.repacked, plan.Copy{To: to, From: merged})
	return to
}

// narrowed returns a dense view in the type of a product's operands.
func (b *builder) narrowed(dense plan.View) plan.View {
	if dense.Buffer.Type == b.narrow {
		return dense
	}
	return b.repack(dense, b.narrow)
}

// asTable sees dense views as rows of some length, and finds their widest vector.
func asTable(cols int, views ...plan.View) (width int) {
	for i, v := range views {
		views[i] = shaped(v, v.Shape.Size()/cols, cols)
	}
	return widest(vectorBytes/views[0].Buffer.Type.Bytes(), views...)
}

func (b *builder) gather(step *plan.Gather) {
	count := step.Index.Shape.Size()
	cols := step.To.Shape.Size() / count
	width := asTable(cols, step.To, step.Table)
	var c code
	c.line("gather_rows<%d, %d, %d, %d>(block, out0, in0, in1);", count, step.Table.Shape.Size()/cols, cols, width)
	b.add(&part{
		name: step.String(), kernel: "gather", reads: step.Reads(), writes: step.Writes(),
		body: c.String(), headers: []string{foldHeader, movementHeader}, blocks: ceilDiv(count*cols/width, blockThreads), threads: blockThreads,
	})
}

func (b *builder) scatterAdd(step *plan.ScatterAdd) {
	const maxSteps = 4
	count := step.Index.Shape.Size()
	cols := step.Rows.Shape.Size() / count
	width := asTable(cols, step.To, step.Base, step.Rows)
	steps := min(maxSteps, ceilDiv(cols, warp*width))
	tile := steps * warp * width
	var c code
	c.line("scatter_rows<%s, %d, %d, %d, %d>(block, shared, out0, in0, in1, in2);", typeName(b.real), count, cols, steps, width)
	b.add(&part{
		name: step.String(), kernel: "scatter_add", reads: step.Reads(), writes: step.Writes(),
		body: c.String(), headers: []string{foldHeader, movementHeader},
		blocks: step.To.Shape.Size() / cols * ceilDiv(cols, tile), threads: blockThreads, sharedBytes: blockThreads * width * b.real.Bytes(),
	})
}
