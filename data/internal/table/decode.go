package table

import (
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"
)

// Decoded lists the columns of a CSV file that give features.
func (s *Schema) Decoded() (columns []Column) {
	for _, c := range s.Columns {
		if c.width() > 0 {
			columns = append(columns, c)
		}
	}
	return columns
}

// Decode turns features back into a cell for each of the Decoded columns. A
// category is the one whose indicator is largest, and a missing value is empty.
func (s *Schema) Decode(features []float64) (cells []string) {
	features = slices.Clone(features)
	for _, c := range s.Scales {
		features[c.Feature] = features[c.Feature]*c.Deviation + c.Mean
	}
	for _, c := range s.Columns {
		own := features[:c.width()]
		switch features = features[c.width():]; {
		case len(own) == 0:
		case c.Role == Category:
			cells = append(cells, c.Categories[floats.MaxIdx(own)])
		case c.Flagged && own[1] > 0.5:
			cells = append(cells, "")
		case c.Whole:
			cells = append(cells, formatNumber(math.Round(own[0])))
		default:
			cells = append(cells, strconv.FormatFloat(own[0], 'g', s.digits(s.Width-len(features)-len(own)), 64))
		}
	}
	return cells
}

// digits is enough to show a feature's spread to a float32's precision, however far its mean is from 0.
func (s *Schema) digits(feature int) int {
	const float32Digits = 7
	if i, found := slices.BinarySearchFunc(s.Scales, feature, func(c Scale, f int) int { return c.Feature - f }); found {
		return float32Digits + int(min(10, math.Log10(1+math.Abs(s.Scales[i].Mean)/s.Scales[i].Deviation)))
	}
	return float32Digits
}

func allWhole(sheets []sheet, column int) bool {
	for _, sh := range sheets {
		for _, row := range sh.Rows {
			if v := sh.cells[column].numbers[row]; v != math.Trunc(v) && !math.IsNaN(v) {
				return false
			}
		}
	}
	return true
}
