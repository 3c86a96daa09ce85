package table

import (
	"slices"
	"strconv"
	"strings"

	"thalweg/internal/usage"
)

// glanceRows is how many rows decide on the separator and the header.
const glanceRows = 200

// maxRow keeps the offsets within a row to 32 bits.
const maxRow = 1 << 30

type record struct {
	line  int
	cells []string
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
	separator byte
	rows      []record
	width     int // the most common
	regular   int // rows of that width
}

// findLayout picks the separator that gives the most rows of one width. Commas
// lose ties, since they also stand in numbers.
func findLayout(text string) layout {
	var best layout
	for _, separator := range []byte("\t;|, ") {
		if strings.IndexByte(text, separator) < 0 {
			continue
		}
		l := layout{separator: separator}
		counts := map[int]int{}
		splitter := newSplitter(separator)
		for r := range rowsIn(text) {
			cells, err := splitter.split(r)
			if err != nil || len(l.rows) == glanceRows {
				break // A broken quote is reported when the file is read in full.
			} else if n := len(cells); n > 0 {
				l.rows = append(l.rows, record{r.line, slices.Clone(cells)})
				if counts[n]++; n > 1 && counts[n] >= l.regular {
					l.width, l.regular = n, counts[n]
				}
			}
		}
		if separator == ' ' && (2*best.regular > len(best.rows) || !l.isNumeric()) {
			continue // Words have spaces between them too.
		}
		if l.regular > best.regular {
			best = l
		}
	}
	return best
}

// isNumeric reports whether the last row is all numbers, but for its target.
func (l layout) isNumeric() bool {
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
		// R's header lacks one field, that of the row names, but has data below it.
		isHeader := n >= widest-1 && (i+1 == len(l.rows) || slices.ContainsFunc(l.rows[i+1].cells, isNumber))
		isTitle := n == 1 && widest > 1 || 2*n <= widest || len(r.cells) != l.width && !slices.ContainsFunc(r.cells, isNumber) && !isHeader
		if isData || !isTitle {
			return i
		}
	}
	return 0
}

// isHeader judges a first row by those below it, and by the names that are expected.
func isHeader(first []string, below []record, expected Expectation) bool {
	var words int         // that stand above numbers
	var numbers []float64 // likewise
	recurs, counts := false, len(first) > 3
	for j, cell := range first {
		if cell != "" && !isNumber(cell) && slices.Contains(expected.Names, cell) {
			return true
		}
		numeric, repeated := inspect(below, j, cell)
		if point, comma := readings(cell); numeric && isNumber(cell) {
			numbers = append(numbers, either(point, comma))
		} else if numeric && !isMissing(cell) {
			words++
		}
		recurs, counts = recurs || repeated, counts && cell == strconv.Itoa(j)
	}
	// Years and wavelengths name columns too, and they rise.
	rising := len(numbers) > 1 && slices.IsSorted(numbers) && len(slices.Compact(slices.Clone(numbers))) == len(numbers)
	switch {
	case counts: // as pandas names columns
		return true
	case words > 0:
		return words >= len(numbers) || rising
	case expected.Settled || recurs:
		return false
	}
	return len(numbers) == 0 || rising && len(numbers) > 2 && !isNumber(first[len(first)-1]) && len(below) > 20
}

// inspect reports whether column j is mostly numbers, and whether a word recurs in it.
func inspect(rows []record, j int, word string) (numeric, recurs bool) {
	numbers, words := 0, 0
	for _, r := range rows {
		switch {
		case j >= len(r.cells) || isMissing(r.cells[j]):
		case isNumber(r.cells[j]):
			numbers++
		default:
			words++
			recurs = recurs || r.cells[j] == word
		}
	}
	return numbers > 4*words, recurs
}

func (f *File) readCSV(text string, expected Expectation) error {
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
	if isHeader(first.cells, l.rows[titles+1:], expected) {
		if f.header, start = first.cells, start+1; slices.ContainsFunc(f.header, isNumber) {
			f.notef("line %d is taken for the header, although it holds numbers", first.line)
		}
	}

	if err := f.readRows(text, l.separator, first, start); err != nil {
		return err
	}
	if f.header != nil || len(f.columns) != expected.Columns {
		f.dropBlankMargins()
	}
	return f.settleDecimalMarks(l.separator)
}

// readRows takes the rows from a line on. The first row of the table sets their width.
func (f *File) readRows(text string, separator byte, first record, start int) error {
	n := len(first.cells)
	rows := min(strings.Count(text, "\n")+1, len(text)/n+1)
	g := &grid{width: n, rows: make([]string, 0, rows), starts: make([]uint32, 0, rows*(n+1))}
	f.lines = make([]int, 0, rows)
	splitter := newSplitter(separator)
	for r := range rowsIn(text) {
		if len(r.text) > maxRow {
			return f.errorf(r.line, "the row is longer than %d MiB; is a quote left open?", maxRow>>20)
		} else if r.line < start {
			continue
		}
		if r.hasQuotes || !g.addPlain(r.text, separator) {
			cells, err := splitter.split(r)
			// Rows may differ in closing separators, but in nothing else.
			switch {
			case err != nil:
				return f.errorf(r.line, "%v; put the field in quotes, and double the quotes in it", err)
			case cells == nil:
				continue
			case len(cells) == n-1 && first.cells[n-1] == "":
				cells = append(cells, "")
			case len(cells) < n || !isBlank(cells[n:]):
				return f.errorf(r.line, "the row has %d fields, but line %d has %d", len(cells), first.line, n)
			}
			g.add(cells[:n])
		}
		f.lines = append(f.lines, r.line)
	}
	f.columns = g.columns()
	return nil
}

// dropBlankMargins removes the unnamed, empty columns on either side of a table.
func (f *File) dropBlankMargins() {
	blank := func(j int) bool { return (f.header == nil || f.header[j] == "") && f.columns[j].isBlank() }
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
