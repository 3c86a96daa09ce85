package cpu

import (
	"cmp"
	"slices"
	"unsafe"

	"thalweg/autograd"
	"thalweg/autograd/plan"
)

// axis is one loop of a copy. Strides are in bytes.
type axis struct{ extent, to, from int }

// copyAxes merges what it can, and puts last the axis along which writes are
// adjacent, and before it the one along which reads are closest. There are at least two.
func copyAxes(step *plan.Copy) []axis {
	size := step.To.Buffer.Type.Bytes()
	var all, merged []axis
	for i, extent := range step.To.Shape {
		if extent > 1 {
			all = append(all, axis{extent, step.To.Strides[i] * size, step.From.Strides[i] * size})
		}
	}
	slices.SortStableFunc(all, func(a, b axis) int { return cmp.Compare(b.to, a.to) })
	for _, a := range all {
		if last := len(merged) - 1; last >= 0 && merged[last].to == a.to*a.extent && merged[last].from == a.from*a.extent {
			merged[last] = axis{merged[last].extent * a.extent, a.to, a.from}
		} else {
			merged = append(merged, a)
		}
	}
	for len(merged) < 2 {
		merged = slices.Insert(merged, 0, axis{1, size, size})
	}
	if last := len(merged) - 1; merged[last].from > size {
		slices.SortStableFunc(merged[:last], func(a, b axis) int { return cmp.Compare(b.from, a.from) })
	}
	return merged
}

// copy moves tiles of the last two axes, so that a transposition uses whole cache lines on both sides.
func (c *compiler) copy(step *plan.Copy) {
	to, from, size := c.locate(step.To), c.locate(step.From), step.To.Buffer.Type.Bytes()
	if to == from {
		return
	}
	axes := copyAxes(step)
	outer, rows, cols := axes[:len(axes)-2], axes[len(axes)-2], axes[len(axes)-1]
	tileCols := min(cols.extent, 4*taskElements)
	if cols.from > size {
		tileCols = min(cols.extent, 64)
	}
	tileRows := min(rows.extent, ceilDiv(taskElements, tileCols))
	across, down := ceilDiv(cols.extent, tileCols), ceilDiv(rows.extent, tileRows)
	tiles := step.To.Shape.Size() / (rows.extent * cols.extent) * across * down
	perTask := ceilDiv(taskElements, tileRows*tileCols)
	c.add(step.String(), ceilDiv(tiles, perTask), func(w *worker, task int) {
		for tile := task * perTask; tile < min(tiles, (task+1)*perTask); tile++ {
			col, top, plane := tile%across*tileCols, tile/across%down*tileRows, tile/(across*down)
			dst, src := to.plus(col*cols.to), from.plus(col*cols.from)
			for i := len(outer) - 1; i >= 0; i-- {
				at := plane % outer[i].extent
				dst, src, plane = dst.plus(at*outer[i].to), src.plus(at*outer[i].from), plane/outer[i].extent
			}
			for row := top; row < min(top+tileRows, rows.extent); row++ {
				copyStrided(dst.plus(row*rows.to).address(w), src.plus(row*rows.from).address(w),
					min(tileCols, cols.extent-col), cols.to, cols.from, size)
			}
		}
	})
}

// copyStrided copies n elements of a size. Strides are in bytes.
func copyStrided(to, from unsafe.Pointer, n, toStride, fromStride, size int) {
	switch {
	case toStride == size && fromStride == size:
		copy(elements[byte](to, n*size), elements[byte](from, n*size))
	case size == 2:
		copyEach[uint16](to, from, n, toStride, fromStride)
	case size == 4:
		copyEach[uint32](to, from, n, toStride, fromStride)
	default:
		copyEach[uint64](to, from, n, toStride, fromStride)
	}
}

func copyEach[T any](to, from unsafe.Pointer, n, toStride, fromStride int) {
	for i := range n {
		*(*T)(unsafe.Add(to, i*toStride)) = *(*T)(unsafe.Add(from, i*fromStride))
	}
}

func (c *compiler) gather(step *plan.Gather) {
	to, table, index := c.locate(step.To), c.locate(step.Table), c.locate(step.Index)
	n, width, rows := step.To.Shape[0], step.To.Shape[1], step.Table.Shape[0]
	rowBytes, perTask := width*c.float.Bytes(), ceilDiv(taskElements, width)
	c.add(step.String(), ceilDiv(n, perTask), func(w *worker, task int) {
		first := task * perTask
		indices := elements[int32](index.address(w), n)[first:min(n, first+perTask)]
		dst, src := to.plus(first*rowBytes).address(w), table.address(w)
		switch rowBytes { // A call for each row would cost more than a narrow row does.
		case 4:
			gatherEach(elements[uint32](dst, len(indices)), elements[uint32](src, rows), indices)
		case 8:
			gatherEach(elements[[2]uint32](dst, len(indices)), elements[[2]uint32](src, rows), indices)
		default:
			out, in := elements[byte](dst, len(indices)*rowBytes), elements[byte](src, rows*rowBytes)
			for i, at := range indices {
				if row := int(at); 0 <= row && row < rows {
					copy(out[i*rowBytes:][:rowBytes], in[row*rowBytes:])
				} else {
					clear(out[i*rowBytes:][:rowBytes])
				}
			}
		}
	})
}

func gatherEach[T any](out, table []T, indices []int32) {
	for i, at := range indices {
		var row T
		if 0 <= at && int(at) < len(table) {
			row = table[at]
		}
		out[i] = row
	}
}

// maxScatterTasks is small because each task reads all the indices.
const maxScatterTasks = 16

// scatterAdd gives each row of the table to one task, which adds to it in order.
func (c *compiler) scatterAdd(step *plan.ScatterAdd) {
	c.copy(&plan.Copy{To: step.To, From: step.Base})
	d, to, index, from := c.Device, c.locate(step.To), c.locate(step.Index), c.locate(step.Rows)
	n, width, rows := step.Rows.Shape[0], step.Rows.Shape[1], step.To.Shape[0]
	rowBytes, tasks := width*c.float.Bytes(), min(maxScatterTasks, ceilDiv(n*width, taskElements))
	add := c.accumulator(autograd.Add, width, 0)
	c.add(step.String(), tasks, func(w *worker, task int) {
		for i, at := range elements[int32](index.address(w), n) {
			if row := int(at); 0 <= row && row < rows && row%tasks == task {
				w.frame.Operands[0], w.frame.Operands[1] = from.plus(i*rowBytes).address(w), to.plus(row*rowBytes).address(w)
				d.call(w, add, 1)
			}
		}
	})
}
