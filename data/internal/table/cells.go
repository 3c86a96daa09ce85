package table

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// A grid finds the cells of a CSV file in its text: a string for each would
// take four times the memory of its offset, and keep the collector busy.
type grid struct {
	rows   []string
	starts []uint32 // of each cell in its row, and of one more; a separator ends each
	width  int
}

// addPlain appends a line without quotes, unless it may be blank or has another width.
func (g *grid) addPlain(line string, separator byte) bool {
	if separator == ' ' || line == "" || line[0] == separator || line[0]-'!' > '~'-'!' || strings.Count(line, string(rune(separator))) != g.width-1 {
		return false
	}
	g.rows, g.starts = append(g.rows, line), append(g.starts, make([]uint32, g.width+1)...)
	starts, j := g.starts[len(g.starts)-g.width:], 0
	for i := range len(line) {
		// Always writing is faster than a branch that the processor cannot foresee.
		if starts[j] = uint32(i + 1); line[i] == separator {
			j++
		}
	}
	starts[j] = uint32(len(line) + 1)
	return true
}

func (g *grid) add(cells []string) {
	g.rows, g.starts = append(g.rows, strings.Join(cells, ",")), append(g.starts, 0)
	for _, cell := range cells {
		g.starts = append(g.starts, g.starts[len(g.starts)-1]+uint32(len(cell)+1))
	}
}

// untidy returns a cell as it was written, but for its quotes.
func (g *grid) untidy(row, column int) string {
	starts := g.starts[row*(g.width+1)+column:]
	return g.rows[row][starts[0] : starts[1]-1]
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

func (v votes) plus(w votes) votes { return votes{v.point + w.point, v.comma + w.comma} }

func (c *cells) text(row int) string { return tidy(c.grid.untidy(row, c.column)) }

func (c *cells) isBlank() bool {
	for row := range c.numbers {
		if c.text(row) != "" {
			return false
		}
	}
	return true
}

func (c *cells) texts() []string {
	texts := make([]string, len(c.numbers))
	for row := range texts {
		texts[row] = c.text(row)
	}
	return texts
}

// columns reads every cell with a decimal point. Threads share the rows, and
// take a few at a time, whose text stays in the cache from column to column.
func (g *grid) columns() []cells {
	const block = 128
	rows := len(g.rows)
	columns, numbers := make([]cells, g.width), make([]float64, rows*g.width)
	for j := range columns {
		columns[j] = cells{grid: g, column: j, numbers: numbers[j*rows:][:rows]}
	}
	shares := inShares(rows, func(from, to int) []cells {
		share := slices.Clone(columns)
		for ; from < to; from += block {
			for j := range share {
				share[j].parse(from, min(from+block, to))
			}
		}
		return share
	})
	for _, share := range shares {
		for j, part := range share {
			c := &columns[j]
			c.votes, c.ambiguous = c.votes.plus(part.votes), cmp.Or(c.ambiguous, part.ambiguous)
		}
	}
	return columns
}

func (c *cells) parse(from, to int) {
	for row := from; row < to; row++ {
		cell := c.grid.untidy(row, c.column)
		if len(cell) == 1 && cell[0]-'0' <= 9 {
			c.numbers[row] = float64(cell[0] - '0')
			continue
		}
		// A point before three digits may group them, which readings considers.
		if value, decimals, ok := shortDecimal(cell); ok && decimals != 3 {
			if c.numbers[row] = value; decimals >= 0 {
				c.votes.point++
			}
			continue
		}
		cell = tidy(cell)
		point, comma := readings(cell)
		switch c.numbers[row] = point; {
		case math.IsNaN(point) && math.IsNaN(comma):
		case math.IsNaN(comma):
			c.votes.point++
		case math.IsNaN(point):
			c.votes.comma++
		case c.ambiguous == 0 && point != comma && strings.Contains(cell, ","):
			c.ambiguous = row + 1
		}
	}
}

// settleDecimalMarks reads "1,234" and "1.234" as the rest of their column
// suggests, or else as the rest of the file does.
func (f *File) settleDecimalMarks(separator byte) error {
	var all votes
	for _, c := range f.columns {
		all = all.plus(c.votes)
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
