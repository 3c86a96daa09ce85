package data

import (
	"fmt"
	"io"
	"unsafe"

	"thalweg/data/internal/table"
)

// A Matrix holds a table's features in float64, a row for each example. It is
// dense and row-major, or in compressed sparse rows:
//
//	columns, values := m.Row(i) // columns is nil unless m.Sparse()
type Matrix = table.Matrix

// Examples is one split of a [Dataset]. What its methods return must not be changed.
type Examples struct {
	encoding *Encoding
	labels   []int32   // for classification
	targets  []float64 // for regression

	matrix *Matrix
	raw    []string

	pixels []byte  // of a whole store
	rows   []int32 // the images of the store that belong to this split
	digest string  // of pixels
}

// Len returns the number of examples.
func (e *Examples) Len() int {
	if e.matrix != nil {
		return e.matrix.Rows
	}
	return len(e.labels)
}

// Labels returns each example's index into the classes, or nil for regression.
func (e *Examples) Labels() []int32 { return e.labels }

// Targets returns each example's number to predict, or nil for classification.
func (e *Examples) Targets() []float64 { return e.targets }

// Matrix returns the features of a table, or nil for images.
func (e *Examples) Matrix() *Matrix { return e.matrix }

// Raw returns each example's cell in the column that [ExampleOptions.Raw] names.
func (e *Examples) Raw() []string { return e.raw }

// writeTo writes all that identifies the examples.
func (e *Examples) writeTo(hash io.Writer) {
	_, _ = fmt.Fprintln(hash, e.Len(), e.digest)
	writeNumbers(hash, e.labels)
	writeNumbers(hash, e.targets)
	writeNumbers(hash, e.rows)
	if e.matrix != nil {
		writeMatrix(hash, e.matrix)
	}
}

func writeMatrix(hash io.Writer, m *Matrix) {
	writeNumbers(hash, m.Values)
	writeNumbers(hash, m.Indices)
	writeNumbers(hash, m.Starts)
}

// writeNumbers assumes a little-endian machine with 64 bits, as stored weights do.
func writeNumbers[T int | int32 | float64](hash io.Writer, numbers []T) {
	if len(numbers) > 0 {
		_, _ = hash.Write(unsafe.Slice((*byte)(unsafe.Pointer(&numbers[0])), len(numbers)*int(unsafe.Sizeof(numbers[0]))))
	}
}
