package table

import (
	"fmt"
	"iter"
	"regexp"
	"strings"

	"thalweg/internal/usage"
)

// A Format is a way to save a table.
type Format string

// The formats.
const (
	CSV    Format = "CSV"
	LIBSVM Format = "LIBSVM"
)

// A File is a parsed table.
type File struct {
	Path   string
	Format Format
	Notes  []string

	lines []int // of each row

	// CSV
	header  []string // nil if there is none
	columns []cells

	// LIBSVM
	labels         []string
	entries        Matrix // its columns are the indices as written
	zeroLine, last int    // the first line with index 0, and the highest index
}

// Len returns the number of rows.
func (f *File) Len() int { return len(f.lines) }

// HasHeader reports whether the first row was taken for names.
func (f *File) HasHeader() bool { return f.header != nil }

// Errorf returns an error of the user's that starts with the file and the line of a row.
func (f *File) Errorf(row int, format string, args ...any) error {
	return f.errorf(f.lines[row], format, args...)
}

func (f *File) errorf(line int, format string, args ...any) error {
	return usage.Errorf("%s:%d: %s", f.Path, line, fmt.Sprintf(format, args...))
}

func (f *File) notef(format string, args ...any) {
	f.Notes = append(f.Notes, f.Path+": "+fmt.Sprintf(format, args...))
}

// An Expectation helps to tell a header from a first row of data.
type Expectation struct {
	// Names are those of some columns. A first row that holds one is a header.
	Names []string
	// Settled says that Names is complete, so other words are no reason to see a header.
	Settled bool
	// Columns, if not 0, is how many a file without a header has, even if an outer one is empty.
	Columns int
}

// Expectation returns what to expect of the files that go with this one.
func (f *File) Expectation() Expectation { return Expectation{f.header, true, len(f.columns)} }

// Read parses text whose lines end in "\n".
func Read(path, text string, expected Expectation) (*File, error) {
	f := &File{Path: path, Format: CSV}
	var err error
	if strings.TrimSpace(text) == "" {
		return nil, usage.Errorf("%s is empty", path)
	} else if IsLIBSVM(text) {
		f.Format = LIBSVM
		err = f.readLIBSVM(text)
	} else {
		err = f.readCSV(text, expected)
	}
	if err == nil && f.Len() == 0 {
		err = usage.Errorf("%s holds no rows of data", path)
	}
	return f, err
}

var libsvmLine = regexp.MustCompile(`^\s*([-+.,\w]+\s+)?(qid:\S+\s+)?-?\d+:[-+.\w]+(\s+\d+:\S*)*\s*$`)

// IsLIBSVM judges text by the first of its lines that holds more than a label.
func IsLIBSVM(text string) bool {
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line[:min(len(line), 1<<10)], "#")
		fields := strings.Fields(line)
		if len(fields) == 0 {
			continue
		}
		if _, ok := plainNumber(fields[0]); !ok || len(fields) > 2 || len(fields) == 2 && !strings.HasPrefix(fields[1], "qid:") {
			return libsvmLine.MatchString(strings.Join(fields[:min(len(fields), 3)], " "))
		}
	}
	return false
}

// A Part is some of the rows of a file.
type Part struct {
	*File
	Rows []int
}

// Whole returns all the rows of the file.
func (f *File) Whole() Part {
	rows := make([]int, f.Len())
	for i := range rows {
		rows[i] = i
	}
	return Part{f, rows}
}

func countRows(parts []Part) (n int) {
	for _, p := range parts {
		n += len(p.Rows)
	}
	return n
}

func rowsOf(parts []Part) iter.Seq2[*File, int] {
	return func(yield func(*File, int) bool) {
		for _, p := range parts {
			for _, row := range p.Rows {
				if !yield(p.File, row) {
					return
				}
			}
		}
	}
}
