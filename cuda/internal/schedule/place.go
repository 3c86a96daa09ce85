package schedule

import (
	"fmt"
	"math"
	"strings"

	"thalweg/autograd/plan"
)

// tile and chunk are expressions for the block's share of the columns, and of the rows.
func (g geometry) tile() string  { return digit("block", 1, g.tiles, g.blocks()) }
func (g geometry) chunk() string { return digit("block", g.tiles, g.chunks, g.blocks()) }

// hasIdleRows reports whether some threads are past the last row.
func (f *formula) hasIdleRows() bool { return f.chunks*f.turns*f.slots() > f.Rows.Size() }

// place defines a thread's row, and its first column.
func (f *formula) place() {
	index, suffix := "u32", "u"
	if max(f.Rows.Size(), f.Cols) > math.MaxInt32 {
		index, suffix = "u64", "ull"
	}
	f.line("typedef %s index;", index)
	lane, slot := digit("threadIdx.x", 1, f.lanes, blockThreads), digit("threadIdx.x", f.lanes, f.slots(), blockThreads)
	row := total(times(f.chunk(), f.turns*f.slots(), suffix), times("turn", f.slots(), ""), slot)
	if f.hasIdleRows() {
		// The others take part in shuffles and barriers, and store nothing.
		f.line("const bool live = %s < %d;", row, f.Rows.Size())
		row = fmt.Sprintf("live ? %s : 0", row)
	}
	f.line("[[maybe_unused]] const index row = %s, first = %s;", row, total(times(f.tile(), f.lanes*f.steps*f.width, suffix), times(lane, f.width, "")))
}

// eachVector visits the thread's vectors of a row. Each has the number n and starts at col.
func (f *formula) eachVector(visit func()) {
	unroll := "#pragma unroll 2"
	if f.held {
		unroll = "#pragma unroll"
	}
	f.loop("n", f.steps, unroll, func() {
		f.line("[[maybe_unused]] const index col = first + n * index(%d);", f.lanes*f.width)
		f.when(f.Cols%(f.lanes*f.steps*f.width) != 0, fmt.Sprint("col < ", f.Cols), visit)
	})
}

// address is where the vector at col lies in the current row of a view.
func (f *formula) address(pointer string, v plan.View) string {
	along := "0"
	if variesAlongRow(v) {
		along = times("col", v.Strides[len(v.Strides)-1], "ll")
	}
	return total(pointer, offset("row", axes(v, 0, len(v.Shape)-1)), along)
}

// offset is the expression for how far element number index of a view lies from its first.
func offset(index string, v plan.View) string {
	v = v.Merged()
	var terms []string
	for axis, inner := range v.Shape.Strides() {
		terms = append(terms, times(digit(index, inner, v.Shape[axis], v.Shape.Size()), v.Strides[axis], "ll"))
	}
	return total(terms...)
}

// digit is the expression x / unit % base, for an x that is below end.
func digit(x string, unit, base, end int) string {
	if base == 1 {
		return "0"
	}
	if unit > 1 {
		x += fmt.Sprint(" / ", unit)
	}
	if unit*base < end {
		x += fmt.Sprint(" % ", base)
	}
	return x
}

// times multiplies a term by a literal with the given suffix.
func times(term string, factor int, suffix string) string {
	switch {
	case term == "0" || factor == 0:
		return "0"
	case factor == 1:
		return term
	}
	return fmt.Sprintf("%s * %d%s", term, factor, suffix)
}

// total adds the terms that are not 0.
func total(terms ...string) string {
	var kept []string
	for _, term := range terms {
		if term != "0" {
			kept = append(kept, term)
		}
	}
	if kept == nil {
		return "0"
	}
	return strings.Join(kept, " + ")
}
