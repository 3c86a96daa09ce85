package convex

import (
	"math"
	"math/bits"
	"slices"
)

// economize returns the matrix in the layout that is quickest to work on. If it
// leaves out empty columns, it also returns which ones it kept.
func economize(x *Matrix, threads int) (_ *Matrix, kept []int32) {
	switch cells := x.Rows * x.Cols; {
	case !x.Sparse():
		return x, nil
	case len(x.Values) == cells:
		return Dense(x.Rows, x.Cols, x.Values), nil
	case 3*len(x.Values) > 2*cells: // no larger without its indices
		dense, rows := Dense(x.Rows, x.Cols, make([]float64, cells)), design{Matrix: x, threads: threads}
		rows.split(rows.pieces(cells, 0), func(_, from, to int) {
			for i := from; i < to; i++ {
				columns, values := x.Row(i)
				for k, j := range columns {
					dense.Values[i*x.Cols+int(j)] = values[k] // a page that is read first faults twice
				}
			}
		})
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
	for i := range x.Rows {
		part.Starts[i+1] += part.Starts[i]
	}
	part.Indices, part.Values = make([]int32, part.Starts[x.Rows]), make([]float64, part.Starts[x.Rows])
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

// sizeOf is that of restrict(set).
func (m *model) sizeOf(set []int) size {
	s := m.size()
	s.width += float64(len(set) - m.Cols)
	if s.stored = s.rows * float64(len(set)); m.Sparse() && len(set) == m.Cols {
		s.stored = float64(len(m.Values))
	} else if m.Sparse() {
		s.stored = 0
		for _, j := range set {
			s.stored += float64(m.columnLengths()[j])
		}
	}
	return s
}

func (m *model) columnLengths() []int32 {
	if m.lengths == nil {
		m.lengths = make([]int32, m.Cols)
		for _, j := range m.Indices {
			m.lengths[j]++
		}
	}
	return m.lengths
}

// resized reuses a buffer's memory if it can. The content is arbitrary.
func resized[T any](buffer []T, n int) []T {
	if cap(buffer) < n {
		return make([]T, n, 2*n) // the system supplies no page before its first use
	}
	return buffer[:n]
}

// factor overwrites a with the matrix A that has a row for each column of the
// set, and one for an intercept, and for which AAᵀ is the loss's Hessian in them.
func (m *model) factor(a *Matrix, set []int) {
	scales := make([]float64, m.Rows)
	for i, curvature := range m.curvatures {
		scales[i] = math.Sqrt(curvature / float64(m.Rows))
	}
	if a.Rows, a.Cols = len(set), m.Rows; m.Sparse() {
		m.transposeSparse(a, set, scales)
	} else {
		m.transposeDense(a, set, scales)
	}
	if m.intercept {
		if a.Rows, a.Values = a.Rows+1, append(a.Values, scales...); m.Sparse() {
			for i := range scales {
				a.Indices = append(a.Indices, int32(i))
			}
			a.Starts = append(a.Starts, len(a.Values))
		}
	}
}

func (m *model) transposeDense(a *Matrix, set []int, scales []float64) {
	const tile = 16 // rows, so that whole cache lines are written
	a.Values = resized(a.Values, len(set)*m.Rows)
	m.split(m.pieces(len(a.Values), 0), func(_, from, to int) {
		for ; from < to; from += tile {
			scales := scales[from:min(from+tile, to)]
			for k, j := range set {
				out, in := a.Values[k*m.Rows+from:][:len(scales)], m.Values[from*m.Cols+j:]
				for i, scale := range scales {
					out[i] = scale * in[i*m.Cols]
				}
			}
		}
	})
}

func (m *model) transposeSparse(a *Matrix, set []int, scales []float64) {
	// Other columns write to a spare first place, and stay there: a branch would be mispredicted.
	next, end := make([]int, m.Cols), 0
	a.Starts = append(a.Starts[:0], 0)
	for _, j := range set {
		next[j] = 1 + end
		end += int(m.columnLengths()[j])
		a.Starts = append(a.Starts, end)
	}
	m.indices, m.values = resized(m.indices, 1+end), resized(m.values, 1+end)
	indices, values := m.indices, m.values
	for i, scale := range scales {
		columns, row := m.Row(i)
		for k, j := range columns {
			at := next[j]
			indices[at], values[at], next[j] = int32(i), scale*row[k], at+int(uint(-at)>>(bits.UintSize-1))
		}
	}
	a.Indices, a.Values = indices[1:], values[1:]
}
