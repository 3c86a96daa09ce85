package table

import (
	"math"
	"strings"

	"thalweg/internal/usage"
)

func (s *Schema) encodeCSV(parts []Part, raw string) (*Rows, error) {
	sheets, rows, err := s.sheets(parts)
	if err != nil {
		return nil, err
	}
	rawColumn := -1
	if raw != "" {
		if rawColumn, err = find(s.Names(), raw); err != nil {
			return nil, err
		}
	}
	places := make([]map[string]int, len(s.Columns))
	for j, c := range s.Columns {
		places[j] = make(map[string]int, len(c.Categories))
		for place, name := range c.Categories {
			places[j][name] = place
		}
	}

	out := &Rows{X: newMatrix(rows, s.Width, rows*len(s.Columns), s.Sparse), Targets: make([]Target, 0, rows)}
	unseen := make([]int, len(s.Columns))
	for _, sh := range sheets {
		if rawColumn >= 0 && sh.cells[rawColumn].grid == nil {
			return nil, usage.Errorf("%s lacks the column %q", sh.Path, raw)
		}
		for _, row := range sh.Rows {
			feature := 0
			for j := range s.Columns {
				c, cells := &s.Columns[j], &sh.cells[j]
				switch c.Role {
				case Label:
					out.Targets = append(out.Targets, Target{cells.text(row), cells.numbers[row], sh.File, row})
				case Category:
					if place, ok := places[j][categoryOf(cells.text(row))]; ok {
						out.X.put(feature+place, 1)
					} else {
						unseen[j]++
					}
				case Number:
					if !math.IsNaN(cells.numbers[row]) {
						out.X.put(feature, cells.numbers[row])
					} else if !isMissing(cells.text(row)) {
						return nil, sh.Errorf(row, "column %q: %.40q is not a number; leave the cell empty if the value is missing", c.Name, cells.text(row))
					} else if out.X.put(feature, c.Mean); c.Flagged {
						out.X.put(feature+1, 1)
					} else {
						unseen[j]++
					}
				}
				feature += c.width()
			}
			if out.X.endRow(); rawColumn >= 0 {
				out.Raw = append(out.Raw, strings.Clone(sh.cells[rawColumn].text(row)))
			}
		}
	}

	if dropped := countRows(parts) - rows; dropped > 0 {
		out.notef("rows without a value for the target %q are left out (%d of them)", s.Target(), dropped)
	}
	for j, c := range s.Columns {
		if unseen[j] > 0 && c.Role == Number {
			out.notef("column %q lacks %d of its numbers: the training mean stands in", c.Name, unseen[j])
		} else if unseen[j] > 0 {
			out.notef("column %q has a category unseen in training in %d of %d rows, which count as none of its categories", c.Name, unseen[j], rows)
		}
	}
	return out, nil
}
