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
		for _, share := range s.encodeSheet(&out.X, sh, places) {
			if share.err != nil {
				return nil, share.err
			}
			for j, n := range share.unseen {
				unseen[j] += n
			}
		}
		target := s.target()
		for _, row := range sh.Rows {
			if target >= 0 {
				out.Targets = append(out.Targets, Target{sh.cells[target].text(row), sh.cells[target].numbers[row], sh.File, row})
			}
			if rawColumn >= 0 {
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

// An outcome counts, for each column, the cells that training did not prepare for.
type outcome struct {
	unseen []int
	err    error
}

// encodeSheet appends rows to x. Only in a dense matrix are their places known
// beforehand, so that threads can share them.
func (s *Schema) encodeSheet(x *Matrix, sh sheet, places []map[string]int) []outcome {
	if x.Sparse() {
		return []outcome{s.encodeRows(x, sh, sh.Rows, places)}
	}
	outcomes := inShares(len(sh.Rows), func(from, to int) outcome {
		share := *x
		share.Rows += from
		return s.encodeRows(&share, sh, sh.Rows[from:to], places)
	})
	x.Rows += len(sh.Rows)
	return outcomes
}

func (s *Schema) encodeRows(x *Matrix, sh sheet, rows []int, places []map[string]int) outcome {
	unseen := make([]int, len(s.Columns))
	for _, row := range rows {
		feature := 0
		for j := range s.Columns {
			c, cells := &s.Columns[j], &sh.cells[j]
			switch c.Role {
			case Label, Unused:
			case Category:
				if place, ok := places[j][categoryOf(cells.text(row))]; ok {
					x.put(feature+place, 1)
				} else {
					unseen[j]++
				}
			case Number:
				if !math.IsNaN(cells.numbers[row]) {
					x.put(feature, cells.numbers[row])
				} else if !isMissing(cells.text(row)) {
					return outcome{err: sh.Errorf(row, "column %q: %.40q is not a number; leave the cell empty if the value is missing", c.Name, cells.text(row))}
				} else if x.put(feature, c.Mean); c.Flagged {
					x.put(feature+1, 1)
				} else {
					unseen[j]++
				}
			}
			feature += c.width()
		}
		x.endRow()
	}
	return outcome{unseen: unseen}
}
