package data

import (
	"thalweg/data/internal/order"
	"thalweg/data/internal/synthetic"
	"thalweg/data/internal/table"
)

// DemoModes describes the demo of the task [Generate]: eight equally likely,
// nearly Gaussian clusters on a circle.
func DemoModes() (centres [][2]float64, deviation float64) { return synthetic.Modes() }

func (d *Dataset) generateMixture(seed uint64) {
	columns := []table.Column{{Name: "x", Role: table.Number}, {Name: "y", Role: table.Number}}
	d.Encoding = &Encoding{Format: encodingFormat, Kind: Table, Shape: []int{2}, Schema: &table.Schema{Format: table.CSV, Width: 2, Named: true, Columns: columns}}
	split := func(seed uint64, n int) *Examples {
		return &Examples{encoding: d.Encoding, matrix: &Matrix{Rows: n, Cols: 2, Values: synthetic.Mixture(seed, n)}}
	}
	d.Train, d.Val = split(order.Mix(seed, 0), demoTrainRows), split(order.Mix(seed, 1), demoValRows)
}

// A Field is a column of a CSV file that gives features.
type Field struct {
	Name string
	// Text says that it holds categories, and not numbers.
	Text bool
}

// Fields lists the columns that [Encoding.Decode] fills.
func (e *Encoding) Fields() (fields []Field) {
	for _, c := range e.Schema.Decoded() {
		fields = append(fields, Field{c.Name, c.Role == table.Category})
	}
	return fields
}

// Decode turns a row of a CSV file's features back into cells, in the file's own
// units. It takes the nearest category, and rounds where the file had whole numbers.
func (e *Encoding) Decode(features []float64) []string { return e.Schema.Decode(features) }

// FillRows writes the first rows of a batch of a table, without targets, until
// rows [examples, features] is full. It allocates nothing.
func FillRows[I float32 | float64](b Batch, rows []I) {
	m := b.examples.matrix
	for i := range len(rows) / m.Cols {
		fillRow(rows[i*m.Cols:][:m.Cols], m, b.Example(i))
	}
}
