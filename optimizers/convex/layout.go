package convex

import (
	"math"
	"slices"
)

// economize returns the matrix in the layout that is quickest to work on. If it
// leaves out empty columns, it also returns which ones it kept.
func economize(x *Matrix) (_ *Matrix, kept []int32) {
	switch cells := x.Rows * x.Cols; {
	case !x.Sparse():
		return x, nil
	case len(x.Values) == cells:
		return Dense(x.Rows, x.Cols, x.Values), nil
	case 3*len(x.Values) > 2*cells: // no larger without its indices
		dense, rows := Dense(x.Rows, x.Cols, make([]float64, cells)), design{Matrix: x}
		for i := range x.Rows {
			rows.add(i, 1, dense.Values[i*x.Cols:])
		}
		return dense, nil
	case x.Cols <= len(x.Values) || len(x.Values) == 0:
		return x, nil
	}
	kept = slices.Compact(slices.Sorted(slices.Values(x.Indices)))
	narrow := *x
	narrow.Cols, narrow.Indices = len(kept), make([]int32, len(x.Indices))
	for k, j := range x.Indices {
		at, _ := slices.BinarySearch(kept, j)
		narrow.Indices[k] = int32(at)
	}
	return &narrow, kept
}

// restrict returns the design with only the given columns, which rise, and its intercept.
func (x *design) restrict(set []int) *design {
	if len(set) == x.Cols {
		return x
	}
	part := &design{Matrix: &Matrix{Rows: x.Rows, Cols: len(set)}, intercept: x.intercept, threads: x.threads}
	pieces := x.pieces(len(x.Values), 0)
	if !x.Sparse() {
		part.Values = make([]float64, x.Rows*len(set))
		x.split(pieces, func(_, from, to int) {
			for i := from; i < to; i++ {
				row, out := x.Values[i*x.Cols:], part.Values[i*len(set):][:len(set)]
				for k, j := range set {
					out[k] = row[j]
				}
			}
		})
		return part
	}
	place := make([]int32, x.Cols) // from 1
	for k, j := range set {
		place[j] = int32(k + 1)
	}
	part.Starts = make([]int, x.Rows+1)
	x.split(pieces, func(_, from, to int) {
		for i := from; i < to; i++ {
			count := 0
			for _, j := range x.Indices[x.Starts[i]:x.Starts[i+1]] {
				count += int(min(place[j], 1))
			}
			part.Starts[i+1] = count
		}
	})
	part.allocate()
	x.split(pieces, func(_, from, to int) {
		// Every value is written, and only a wanted one is kept: a branch would be mispredicted.
		for k, at, end := x.Starts[from], part.Starts[from], part.Starts[to]; at < end; k++ {
			j := place[x.Indices[k]]
			part.Indices[at], part.Values[at] = j-1, x.Values[k]
			at += int(min(j, 1))
		}
	})
	return part
}

// allocate turns Starts[i+1] from the length of row i into its end, and makes room.
func (x *design) allocate() {
	for i := range x.Rows {
		x.Starts[i+1] += x.Starts[i]
	}
	x.Indices, x.Values = make([]int32, x.Starts[x.Rows]), make([]float64, x.Starts[x.Rows])
}

// factor returns the matrix A, with a row for each column of x, for which AAᵀ is gram(weights).
func (x *design) factor(weights []float64) *design {
	a := &design{Matrix: &Matrix{Rows: x.width(), Cols: x.Rows}, threads: x.threads}
	var next []int // where each row of A goes on
	if x.Sparse() {
		a.Starts = make([]int, a.Rows+1)
		for _, j := range x.Indices {
			a.Starts[j+1]++
		}
		if x.intercept {
			a.Starts[a.Rows] = x.Rows
		}
		a.allocate()
		next = slices.Clone(a.Starts)
	} else {
		a.Values = make([]float64, a.Rows*a.Cols)
	}
	put := func(j, i int, v float64) {
		if next == nil {
			a.Values[j*x.Rows+i] = v
			return
		}
		a.Indices[next[j]], a.Values[next[j]] = int32(i), v
		next[j]++
	}
	for i, weight := range weights {
		scale := math.Sqrt(weight / float64(x.Rows))
		columns, values := x.Row(i)
		for k, v := range values {
			put(column(columns, k), i, scale*v)
		}
		if x.intercept {
			put(x.Cols, i, scale)
		}
	}
	return a
}
