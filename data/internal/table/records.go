package table

import (
	"encoding/csv"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"
)

type record struct {
	line  int
	cells []string
}

// eachRecord visits the rows that are not empty, until visit returns false. It
// reuses the slice of cells. An error starts with its line.
func eachRecord(text string, separator byte, visit func(record) bool) error {
	var source strings.Reader
	quoted := csv.NewReader(&source)
	quoted.Comma, quoted.FieldsPerRecord, quoted.ReuseRecord = rune(separator), -1, true
	quoted.TrimLeadingSpace = separator != '\t'

	var cells []string
	for line := 1; text != ""; {
		row, lines, hasQuotes := nextRow(text)
		if text = text[len(row):]; hasQuotes {
			source.Reset(row)
			fields, err := quoted.Read()
			if err != nil {
				return fmt.Errorf("%d: %w; put the field in quotes, and double the quotes in it", line, errors.Unwrap(err))
			}
			cells = cells[:0]
			for _, field := range fields {
				cells = append(cells, tidy(field))
			}
			if separator == ' ' && cells[len(cells)-1] == "" {
				cells = cells[:len(cells)-1]
			}
		} else {
			cells = split(cells[:0], strings.TrimSuffix(row, "\n"), separator)
		}
		if !isBlank(cells) && !visit(record{line, cells}) {
			return nil
		}
		line += lines
	}
	return nil
}

// nextRow returns the first line of text, and more while a quote is open.
func nextRow(text string) (row string, lines int, hasQuotes bool) {
	end, quotes := 0, 0
	for line := range strings.Lines(text) {
		end, lines, quotes = end+len(line), lines+1, quotes+strings.Count(line, `"`)
		if quotes%2 == 0 {
			break
		}
	}
	return text[:end], lines, quotes > 0
}

// split divides a line without quotes, several times faster than [csv.Reader].
// A run of spaces counts as one separator.
func split(cells []string, line string, separator byte) []string {
	start, plain := 0, true
	for i := 0; i <= len(line); i++ {
		if i < len(line) && line[i] != separator {
			plain = plain && line[i]-'!' <= '~'-'!'
			continue
		}
		cell := line[start:i]
		if !plain {
			cell = tidy(cell)
		}
		if cell != "" || separator != ' ' {
			cells = append(cells, cell)
		}
		start, plain = i+1, true
	}
	return cells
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
