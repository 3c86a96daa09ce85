package table

import (
	"math"
	"strings"
)

// A grid holds the cells of a CSV file end to end: a string for each would take
// four times the memory of its offset, and keep the collector busy.
type grid struct {
	text   strings.Builder
	starts []int    // of each row in text
	bounds []uint32 // of the cells within their row, width+1 to a row
	width  int
}

func (g *grid) add(row []string) {
	start := g.text.Len()
	g.starts, g.bounds = append(g.starts, start), append(g.bounds, 0)
	for _, cell := range row {
		if len(cell) == 1 { // which is common, and not worth a call to memmove
			g.text.WriteByte(cell[0])
		} else {
			g.text.WriteString(cell)
		}
		g.bounds = append(g.bounds, uint32(g.text.Len()-start))
	}
}

// cells is a column of a CSV file.
type cells struct {
	grid    *grid // nil if the file lacks the column
	column  int
	numbers []float64 // NaN where the text is none

	votes     votes
	ambiguous int // the first row, from 1, whose comma could be either mark
}

// votes counts the cells that only one decimal mark explains.
type votes struct{ point, comma int }

func (c *cells) text(row int) string {
	g := c.grid
	bounds, start := g.bounds[row*(g.width+1)+c.column:], g.starts[row]
	return g.text.String()[start+int(bounds[0]) : start+int(bounds[1])]
}

func (c *cells) texts() []string {
	texts := make([]string, len(c.numbers))
	for row := range texts {
		texts[row] = c.text(row)
	}
	return texts
}

// add reads the column's next cell with a decimal point.
func (c *cells) add(cell string) {
	if len(cell) == 1 && cell[0]-'0' <= 9 {
		c.numbers = append(c.numbers, float64(cell[0]-'0'))
		return
	}
	point, comma := readings(cell)
	switch c.numbers = append(c.numbers, point); {
	case math.IsNaN(point) && math.IsNaN(comma):
	case math.IsNaN(comma):
		c.votes.point++
	case math.IsNaN(point):
		c.votes.comma++
	case c.ambiguous == 0 && point != comma && strings.Contains(cell, ","):
		c.ambiguous = len(c.numbers)
	}
}

// settleDecimalMarks reads "1,234" and "1.234" as the rest of their column
// suggests, or else as the rest of the file does.
func (f *File) settleDecimalMarks(separator byte) error {
	var all votes
	for _, c := range f.columns {
		all.point, all.comma = all.point+c.votes.point, all.comma+c.votes.comma
	}
	for _, c := range f.columns {
		v := c.votes
		if v == (votes{}) {
			v = all
		}
		if v.comma > v.point {
			for row := range c.numbers {
				_, c.numbers[row] = readings(c.text(row))
			}
		} else if row := c.ambiguous - 1; row >= 0 && v.comma == v.point {
			point, comma := readings(c.text(row))
			if separator != ',' {
				return f.Errorf(row, "%.40q may be %s or %s, and no other number in the file tells which; save it with decimal points and without grouping",
					c.text(row), formatNumber(point), formatNumber(comma))
			}
			f.notef("%q is read as %s", c.text(row), formatNumber(point))
		}
	}
	return nil
}
