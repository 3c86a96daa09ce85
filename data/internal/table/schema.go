package table

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"thalweg/internal/usage"
)

// A Schema is what was learned from the training rows. Runs store it as JSON.
type Schema struct {
	Format Format `json:"format"`
	Width  int    `json:"width"` // the number of features
	Sparse bool   `json:"sparse"`

	IndexBase int `json:"index_base,omitempty"` // of LIBSVM

	Columns []Column `json:"columns,omitempty"` // of CSV
	Named   bool     `json:"named,omitempty"`   // and not just numbered

	Scales []Scale `json:"scales,omitempty"`
}

// Options guide Learn.
type Options struct {
	Files       []*File  // of all splits, which share one index base
	Names       []string // for columns without a header
	Target      string   // the last column, if empty
	NoTarget    bool     // every column of a CSV file gives features
	Unused      []string // the names of columns that give no features
	Standardize bool
}

// Rows are encoded examples.
type Rows struct {
	X       Matrix
	Targets []Target
	Raw     []string // one column, as it was written
	Notes   []string
}

func (r *Rows) notef(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// Learn returns the schema of the training rows, and those rows encoded by it.
func Learn(train []Part, raw string, o Options) (*Schema, *Rows, error) {
	s := &Schema{Format: train[0].Format}
	var notes []string
	err := s.checkFormat(train)
	if err == nil && s.Format == LIBSVM {
		err = s.learnLIBSVM(train, o)
	} else if err == nil {
		notes, err = s.learnCSV(train, o)
	}
	if err != nil {
		return nil, nil, err
	}
	if s.Width == 0 {
		return nil, nil, usage.Errorf("%s has no features beside its target%s", train[0].Path, strings.Join(append([]string{""}, notes...), "; "))
	}
	rows, err := s.Encode(train, raw)
	if err != nil {
		return nil, nil, err
	}
	rows.Notes = append(notes, rows.Notes...)
	if scales := s.measure(&rows.X); o.Standardize {
		s.Scales = scales
		s.scale(&rows.X)
	} else if hint := s.hint(scales); hint != "" {
		rows.Notes = append(rows.Notes, hint)
	}
	return s, rows, nil
}

// Encode turns rows into features. Unless raw is empty, it also keeps that column.
func (s *Schema) Encode(parts []Part, raw string) (*Rows, error) {
	if err := s.checkFormat(parts); err != nil {
		return nil, err
	}
	encode := s.encodeCSV
	if s.Format == LIBSVM {
		encode = s.encodeLIBSVM
	}
	rows, err := encode(parts, raw)
	if err != nil {
		return nil, err
	}
	s.scale(&rows.X)
	return rows, nil
}

func (s *Schema) checkFormat(parts []Part) error {
	for _, p := range parts {
		if p.Format != s.Format {
			return usage.Errorf("%s is %s, but the training data is %s", p.Path, p.Format, s.Format)
		}
	}
	return nil
}

// Check reports whether a stored schema agrees with itself.
func (s *Schema) Check() error {
	width, targets := 0, 0
	for _, c := range s.Columns {
		if width += c.width(); c.Role == Label {
			targets++
		}
	}
	switch {
	case s.Width < 1 || s.Width > MaxIndex+1 || s.IndexBase < 0 || s.IndexBase > 1:
	case s.Format != LIBSVM && (s.Format != CSV || width != s.Width || targets > 1):
	case slices.ContainsFunc(s.Scales, func(c Scale) bool { return c.Feature < 0 || c.Feature >= s.Width || c.Deviation <= 0 }):
	default:
		return nil
	}
	return errors.New("its columns, width and scales disagree")
}

// Names returns the names of a CSV file's columns.
func (s *Schema) Names() []string {
	names := make([]string, len(s.Columns))
	for j, c := range s.Columns {
		names[j] = c.Name
	}
	return names
}

// Expectation returns what to expect of the files that the schema is to read.
func (s *Schema) Expectation() Expectation {
	if !s.Named {
		return Expectation{Settled: true, Columns: len(s.Columns)}
	}
	return Expectation{s.Names(), true, len(s.Columns)}
}

// HasTarget is false for a schema learned with [Options].NoTarget.
func (s *Schema) HasTarget() bool { return s.Format == LIBSVM || s.target() >= 0 }

func (s *Schema) target() int {
	return slices.IndexFunc(s.Columns, func(c Column) bool { return c.Role == Label })
}

// Target returns the name of the target column.
func (s *Schema) Target() string {
	if s.Format == LIBSVM {
		return "label"
	}
	return s.Columns[s.target()].Name
}

// Feature returns the name of a feature, such as "age" or "sex=Female".
func (s *Schema) Feature(i int) string {
	for _, c := range s.Columns {
		switch {
		case i >= c.width():
			i -= c.width()
		case c.Role == Category && c.Categories[i] != "":
			return c.Name + "=" + c.Categories[i]
		case c.Role == Category || i == 1:
			return c.Name + " is missing"
		default:
			return c.Name
		}
	}
	return strconv.Itoa(i + s.IndexBase)
}

// Quote lists the first few names for a message.
func Quote(names []string) string {
	const most = 16
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, fmt.Sprintf("%.40q", name))
	}
	if len(names) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(quoted, ", ")
}
