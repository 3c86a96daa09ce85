package table

import (
	"encoding/csv"
	"errors"
	"iter"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"
)

// A row is a line of a CSV file, and more lines while a quote is open.
type row struct {
	line      int
	text      string // without its line end
	hasQuotes bool
}

func rowsIn(text string) iter.Seq[row] {
	return func(yield func(row) bool) {
		start, end, quotes, first, next := 0, 0, 0, 1, 1
		for line := range strings.Lines(text) {
			end, next, quotes = end+len(line), next+1, quotes+strings.Count(line, `"`)
			if quotes%2 == 1 && end < len(text) {
				continue
			}
			if !yield(row{first, strings.TrimSuffix(text[start:end], "\n"), quotes > 0}) {
				return
			}
			start, quotes, first = end, 0, next
		}
	}
}

// A splitter divides single rows into tidy cells.
type splitter struct {
	source strings.Reader
	reader *csv.Reader
}

func newSplitter(separator byte) *splitter {
	s := new(splitter)
	s.reader = csv.NewReader(&s.source)
	s.reader.Comma, s.reader.FieldsPerRecord, s.reader.ReuseRecord = rune(separator), -1, true
	s.reader.TrimLeadingSpace = separator != '\t'
	return s
}

// split returns nil for a blank row. It reuses the slice of cells.
func (s *splitter) split(r row) ([]string, error) {
	s.source.Reset(r.text)
	cells, err := s.reader.Read()
	if syntax := errors.Unwrap(err); syntax != nil {
		return nil, syntax
	}
	for i, cell := range cells {
		cells[i] = tidy(cell)
	}
	if isBlank(cells) {
		return nil, nil
	} else if s.reader.Comma == ' ' && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells, nil
}

// tidy trims a cell, and gives one spelling to characters that have several.
func tidy(cell string) string {
	for i := range len(cell) {
		if cell[i] >= utf8.RuneSelf {
			cell = norm.NFC.String(width.Fold.String(cell))
			break
		}
	}
	return strings.TrimSpace(cell)
}

func isBlank(cells []string) bool {
	for _, cell := range cells {
		if cell != "" {
			return false
		}
	}
	return true
}
