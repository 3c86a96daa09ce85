package plot

import (
	"cmp"
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"
)

// CSV writes every point, unthinned and with all its digits: one row for each,
// under its series' name. Marks are left out.
func (c Chart) CSV(w io.Writer) error {
	if err := c.check(); err != nil {
		return err
	}
	header := []string{"series", Cell(cmp.Or(c.X.Label, "x")), Cell(cmp.Or(c.Y.Label, "y"))}
	if slices.ContainsFunc(c.Series, func(s Series) bool { return s.Low != nil }) {
		header = append(header, "low", "high")
	}
	table := csv.NewWriter(w)
	if err := table.Write(header); err != nil {
		return err
	}
	for _, s := range c.Series {
		row := make([]string, len(header))
		row[0] = Cell(s.Name)
		for i := range s.X {
			row[1], row[2] = c.X.cell(s.X[i]), c.Y.cell(s.Y[i])
			if s.Low != nil {
				row[3], row[4] = c.Y.cell(s.Low[i]), c.Y.cell(s.High[i])
			}
			if err := table.Write(row); err != nil {
				return err
			}
		}
	}
	table.Flush()
	return table.Error()
}

func (a Axis) cell(v float64) string {
	if i := int(v); float64(i) == v && i >= 0 && i < len(a.Names) {
		return Cell(a.Names[i])
	} else if float64(i) == v {
		return strconv.Itoa(i)
	}
	return strconv.FormatFloat(v, 'g', -1, 64)
}

// Cell puts an apostrophe before text that a spreadsheet would take for a formula.
func Cell(text string) string {
	if strings.IndexAny(strings.TrimSpace(text), "=+-@") == 0 {
		return "'" + text
	}
	return text
}
