package table

// A Matrix holds a row for each example: dense and row-major, or else in
// compressed sparse rows.
type Matrix struct {
	Rows, Cols int
	Values     []float64
	// In a sparse matrix, row i is Values[Starts[i]:Starts[i+1]], and Indices
	// gives each value's column, rising within a row. Both are nil in a dense one.
	Starts  []int
	Indices []int32
}

// Sparse reports whether the matrix leaves out zeros.
func (m *Matrix) Sparse() bool { return m.Starts != nil }

// Row returns the stored values of a row and their columns, which are nil if
// the matrix is dense. Both share the matrix's memory.
func (m *Matrix) Row(i int) (columns []int32, values []float64) {
	if !m.Sparse() {
		return nil, m.Values[i*m.Cols : (i+1)*m.Cols]
	}
	return m.Indices[m.Starts[i]:m.Starts[i+1]], m.Values[m.Starts[i]:m.Starts[i+1]]
}

// newMatrix returns room for rows that put and endRow then fill in order.
func newMatrix(rows, cols, stored int, sparse bool) Matrix {
	if !sparse {
		return Matrix{Cols: cols, Values: make([]float64, rows*cols)}
	}
	return Matrix{Cols: cols, Values: make([]float64, 0, stored), Indices: make([]int32, 0, stored), Starts: make([]int, 1, rows+1)}
}

func (m *Matrix) put(column int, value float64) {
	if m.Sparse() {
		m.Indices, m.Values = append(m.Indices, int32(column)), append(m.Values, value)
	} else {
		m.Values[m.Rows*m.Cols+column] = value
	}
}

func (m *Matrix) endRow() {
	if m.Rows++; m.Sparse() {
		m.Starts = append(m.Starts, len(m.Values))
	}
}
