package table

import (
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"thalweg/internal/usage"
)

// glanceRows is how many rows decide on the separator and the header.
const glanceRows = 200

type record struct {
	line  int
	cells []string
}

// eachRecord visits the rows that are not empty, until visit returns false. It
// reuses the slice of cells.
func eachRecord(text string, separator rune, visit func(record) bool) error {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord = separator, -1, true
	reader.TrimLeadingSpace = separator != '\t'
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for i, cell := range cells {
			cells[i] = strings.TrimSpace(cell)
		}
		if separator == ' ' && cells[len(cells)-1] == "" {
			cells = cells[:len(cells)-1]
		}
		if line, _ := reader.FieldPos(0); filled(cells) > 0 && !visit(record{line, cells}) {
			return nil
		}
	}
}

func filled(cells []string) (n int) {
	for _, cell := range cells {
		if cell != "" {
			n++
		}
	}
	return n
}

// A layout is what the first rows of a file show under one separator.
type layout struct {
	separator rune
	rows      []record
	width     int // the most common
	regular   int // rows of that width
}

// findLayout picks the separator that gives the most rows of one width. Commas
// lose ties, since they also stand in numbers.
func findLayout(text string) layout {
	var best layout
	for _, separator := range "\t;,| " {
		l := layout{separator: separator}
		counts := map[int]int{}
		// A broken quote is reported when the file is read in full.
		_ = eachRecord(text, separator, func(r record) bool {
			l.rows = append(l.rows, record{r.line, slices.Clone(r.cells)})
			n := len(r.cells)
			if counts[n]++; n > 1 && counts[n] >= l.regular {
				l.width, l.regular = n, counts[n]
			}
			return len(l.rows) < glanceRows
		})
		if separator == ' ' && (2*best.regular > len(best.rows) || !l.endsInNumbers()) {
			continue // Words have spaces between them too.
		}
		if l.regular > best.regular {
			best = l
		}
	}
	return best
}

func (l layout) endsInNumbers() bool {
	if len(l.rows) == 0 {
		return false
	}
	cells := l.rows[len(l.rows)-1].cells
	return !slices.ContainsFunc(cells[:len(cells)-1], func(cell string) bool { return !isNumber(cell) && !isMissing(cell) })
}

// IsCSV reports whether nearly all of the first lines of text have one number of fields.
func IsCSV(text string) bool {
	l := findLayout(text)
	return l.regular > 0 && 10*l.regular >= 9*(len(l.rows)-l.titles())
}

// titles counts the rows above the table: those with one cell, and those that
// are narrower than the table and hold no data.
func (l layout) titles() int {
	widest := 0
	for _, r := range l.rows {
		widest = max(widest, filled(r.cells))
	}
	for i, r := range l.rows {
		n := filled(r.cells)
		isData := len(r.cells) == l.width && slices.ContainsFunc(r.cells, isNumber)
		isTitle := n == 1 && widest > 1 || 2*n <= widest || len(r.cells) != l.width && !slices.ContainsFunc(r.cells, isNumber) && n < widest-1
		if isData || !isTitle {
			return i
		}
	}
	return 0
}

// isHeader judges a first row by those below it.
func isHeader(first []string, below []record, known []string) bool {
	numeric, recurs, counts := 0, false, len(first) > 2
	for j, cell := range first {
		if !isNumber(cell) && cell != "" && slices.Contains(known, cell) {
			return true
		}
		numbers, words := 0, 0
		for _, r := range below {
			switch {
			case j >= len(r.cells) || isMissing(r.cells[j]):
			case isNumber(r.cells[j]):
				numbers++
			default:
				words++
				recurs = recurs || r.cells[j] == cell
			}
		}
		if numbers > 4*words {
			if !isNumber(cell) && !isMissing(cell) {
				return true
			}
			numeric += filled(first[j : j+1])
		}
		counts = counts && cell == strconv.Itoa(j)
	}
	// Without names of its own, pandas numbers the columns from 0.
	return counts && len(first) > 3 || numeric == 0 && !recurs
}

func (f *File) readCSV(text string, known []string) error {
	if first, rest, _ := strings.Cut(text, "\n"); len(first) == 5 && strings.HasPrefix(first, "sep=") {
		text = "\n" + rest // Excel's hint
	}
	l := findLayout(text)
	if l.regular == 0 {
		return usage.Errorf("%s is not a table: it needs rows of features and a target, divided by commas, semicolons or tabs", f.Path)
	}
	titles := l.titles()
	if titles > 0 {
		f.notef("what stands above line %d is passed over as a title", l.rows[titles].line)
	}
	first := l.rows[titles]
	start := first.line
	if isHeader(first.cells, l.rows[titles+1:], known) {
		f.header, start = first.cells, start+1
	}

	f.columns = make([]cells, len(first.cells))
	rows := min(strings.Count(text, "\n")+1, len(text)/len(f.columns)+1)
	for j := range f.columns {
		f.columns[j].text = make([]string, 0, rows)
	}
	var ragged error
	err := eachRecord(text, l.separator, func(r record) bool {
		if r.line < start {
			return true
		}
		if n := len(f.columns); len(r.cells) < n && filled(first.cells[len(r.cells):]) > 0 || len(r.cells) > n && filled(r.cells[n:]) > 0 {
			ragged = f.errorf(r.line, "the row has %d fields, but line %d has %d", len(r.cells), first.line, n)
			return false
		}
		for j := range f.columns {
			cell := ""
			if j < len(r.cells) {
				cell = r.cells[j]
			}
			f.columns[j].text = append(f.columns[j].text, cell)
		}
		f.lines = append(f.lines, r.line)
		return true
	})
	if syntax := new(csv.ParseError); errors.As(err, &syntax) {
		return f.errorf(syntax.StartLine, "%v; put the field in quotes, and double the quotes in it", syntax.Err)
	} else if err = errors.Join(err, ragged); err != nil {
		return err
	}
	f.dropBlankMargins()
	return f.parseNumbers(l.separator)
}

// dropBlankMargins removes the unnamed, empty columns on either side of a table.
func (f *File) dropBlankMargins() {
	blank := func(j int) bool { return (f.header == nil || f.header[j] == "") && filled(f.columns[j].text) == 0 }
	from, to := 0, len(f.columns)
	for from < to && blank(from) {
		from++
	}
	for from < to && blank(to-1) {
		to--
	}
	if f.columns = f.columns[from:to]; f.header != nil {
		f.header = f.header[from:to]
	}
}
