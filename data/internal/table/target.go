package table

import "math"

// A Target is what one row is to predict.
type Target struct {
	Text  string
	Value float64 // NaN if the text is no number

	file *File
	row  int
}

// Class returns the target as the name of a class. Numbers are named by their
// value, so "+1" and "1.0" are one class, and a closing full stop does not count.
func (t Target) Class() string {
	if math.IsNaN(t.Value) {
		return categoryOf(t.Text)
	}
	return formatNumber(t.Value)
}

// Missing reports whether the cell is empty, or says that it has no value.
func (t Target) Missing() bool { return isMissing(t.Text) }

// Errorf returns an error of the user's that starts with the target's file and line.
func (t Target) Errorf(format string, args ...any) error {
	return t.file.Errorf(t.row, format, args...)
}
