package table

import (
	"math"
	"strings"
)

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
		return strings.TrimSuffix(t.Text, ".")
	}
	return formatNumber(t.Value)
}

// Errorf returns an error of the user's that starts with the target's file and line.
func (t Target) Errorf(format string, args ...any) error {
	return t.file.errorf(t.file.lines[t.row], format, args...)
}
