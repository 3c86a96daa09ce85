package table

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"thalweg/internal/usage"
)

// A Role is what becomes of a CSV column.
type Role string

// The roles of a column.
const (
	Number   Role = "number"
	Category Role = "category"
	Label    Role = "target"
	Unused   Role = "unused"
)

// A Column is how one column of a CSV file is read.
type Column struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	// Categories have a feature each. The empty one stands for a missing value.
	Categories []string `json:"categories,omitempty"`
	// Mean replaces a missing number. With Flagged, a second feature marks those rows.
	Mean    float64 `json:"mean,omitempty"`
	Flagged bool    `json:"flagged,omitempty"`
	// Whole says that decoded numbers are rounded. Only a schema without a target notes it.
	Whole bool `json:"whole,omitempty"`
}

func (c *Column) width() int {
	switch {
	case c.Role == Number && c.Flagged:
		return 2
	case c.Role == Number:
		return 1
	}
	return len(c.Categories)
}

// Names gives every column a name of its own. One without is named by its number.
func (f *File) Names() []string {
	names, seen := make([]string, len(f.columns)), map[string]bool{}
	for j := range names {
		if names[j] = strconv.Itoa(j + 1); f.header != nil && f.header[j] != "" {
			names[j] = strings.Clone(f.header[j])
		}
		for seen[names[j]] {
			names[j] += "'"
		}
		seen[names[j]] = true
	}
	return names
}

// find returns the column with a name, or else with a number counted from 1.
func find(names []string, name string) (int, error) {
	j := slices.Index(names, name)
	if j < 0 {
		j = slices.IndexFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
	}
	if number, err := strconv.Atoi(name); j < 0 && err == nil && number <= len(names) {
		j = number - 1
	}
	if j < 0 {
		return 0, usage.Errorf("there is no column %q; give a number from 1 to %d, or one of %s", name, len(names), Quote(names))
	}
	return j, nil
}

// Column returns the name of a CSV file's column, given that or its number, and
// a function that gives a row's cell.
func (f *File) Column(name string) (string, func(row int) Target, error) {
	names := f.Names()
	j, err := find(names, name)
	if err != nil {
		return "", nil, fmt.Errorf("%s: %w", f.Path, err)
	}
	c := &f.columns[j]
	return names[j], func(row int) Target { return Target{c.text(row), c.numbers[row], f, row} }, nil
}

// align returns the file's columns in the schema's order: by name if both have
// names, and else by position.
func (s *Schema) align(f *File) ([]cells, error) {
	if f.header == nil || !s.Named {
		if len(f.columns) != len(s.Columns) {
			return nil, usage.Errorf("%s has %d columns, but the training data has %d", f.Path, len(f.columns), len(s.Columns))
		}
		return f.columns, nil
	}
	places := map[string]int{}
	for j, name := range f.Names() {
		places[name] = j
	}
	aligned := make([]cells, len(s.Columns))
	for j, c := range s.Columns {
		if place, ok := places[c.Name]; ok {
			aligned[j] = f.columns[place]
		} else if c.Role != Unused {
			return nil, usage.Errorf("%s lacks the column %q of the training data; it has %s", f.Path, c.Name, Quote(f.Names()))
		}
	}
	return aligned, nil
}

// A sheet is a part whose columns are aligned, less the rows without a target.
type sheet struct {
	Part
	cells []cells
}

func (s *Schema) sheets(parts []Part) (sheets []sheet, rows int, err error) {
	for _, p := range parts {
		aligned, err := s.align(p.File)
		if err != nil {
			return nil, 0, err
		}
		if s.HasTarget() {
			targets := &aligned[s.target()]
			p.Rows = slices.DeleteFunc(slices.Clone(p.Rows), func(row int) bool { return isMissing(targets.text(row)) })
		}
		sheets, rows = append(sheets, sheet{p, aligned}), rows+len(p.Rows)
	}
	if rows == 0 && !s.HasTarget() {
		return nil, 0, usage.Errorf("%s has no rows", parts[0].Path)
	} else if rows == 0 {
		return nil, 0, usage.Errorf("%s has no row with a value in the target column %q", parts[0].Path, s.Target())
	}
	return sheets, rows, nil
}

func (s *Schema) learnCSV(train []Part, o Options) (notes []string, err error) {
	first := train[0].File
	names := first.Names()
	if s.Named = first.header != nil; !s.Named && len(o.Names) == len(names) {
		names, s.Named = o.Names, true
	}
	for _, name := range names {
		s.Columns = append(s.Columns, Column{Name: name})
	}
	target := len(names) - 1
	if o.Target != "" {
		if target, err = find(names, o.Target); err != nil {
			return nil, fmt.Errorf("--target: %s: %w", first.Path, err)
		}
	}
	if o.NoTarget {
		target = -1
	} else {
		s.Columns[target].Role = Label
	}
	sheets, _, err := s.sheets(train)
	if err != nil {
		return nil, err
	}
	var categorical []string
	for j := range s.Columns {
		c := &s.Columns[j]
		if j == 0 && j != target && first.header != nil && first.header[0] == "" && isIndex(first.columns[0].texts()) {
			c.Role = Unused
			notes = append(notes, "the first column has no name and never repeats, so it is taken for row names and not used")
		} else if j != target && slices.Contains(o.Unused, c.Name) {
			c.Role = Unused
		} else if j != target {
			if note := c.learn(sheets, j); note != "" {
				notes = append(notes, fmt.Sprintf("column %q %s", c.Name, note))
			}
		}
		c.Whole = o.NoTarget && c.Role == Number && allWhole(sheets, j)
		if s.Width += c.width(); c.Role == Category {
			categorical = append(categorical, c.Name)
		}
	}
	if categorical != nil {
		notes = slices.Insert(notes, 0, "these columns hold categories, each of which is a feature: "+Quote(categorical))
	}
	s.Sparse = s.Width > 256+16*len(s.Columns)
	return notes, nil
}

func isIndex(cells []string) bool {
	return len(slices.Compact(slices.Sorted(slices.Values(cells)))) == len(cells)
}

// learn decides what column j is, and returns what a user should know of that.
func (c *Column) learn(sheets []sheet, j int) (note string) {
	var numbers, words, missing int
	var sum float64
	for _, sh := range sheets {
		for _, row := range sh.Rows {
			if value := sh.cells[j].numbers[row]; !math.IsNaN(value) {
				numbers, sum = numbers+1, sum+value
			} else if isMissing(sh.cells[j].text(row)) {
				missing++
			} else {
				words++
			}
		}
	}
	if numbers+words == 0 {
		c.Role = Unused
		return "is empty, and is not used"
	}
	// A few words among numbers are slips, which Encode reports with their line.
	if numbers > words && words <= max(1, numbers/20) {
		if c.Role, c.Mean, c.Flagged = Number, sum/float64(numbers), missing > 0; c.Flagged {
			return fmt.Sprintf("lacks %d of its numbers: the mean stands in, and one more feature marks those rows", missing)
		}
		return ""
	}

	seen := map[string]bool{}
	for _, sh := range sheets {
		for _, row := range sh.Rows {
			if name := categoryOf(sh.cells[j].text(row)); !seen[name] {
				seen[strings.Clone(name)] = true
			}
		}
	}
	if len(seen) > 20 && 2*len(seen) > numbers+words {
		c.Role = Unused
		return fmt.Sprintf("is text that seldom repeats (%d values in %d rows), and is not used", len(seen), numbers+words)
	}
	if c.Role, c.Categories = Category, slices.Sorted(maps.Keys(seen)); numbers > words {
		return fmt.Sprintf("mixes numbers and text, so it is read as %d categories", len(seen))
	}
	// Case can matter, as in the genotypes "Aa" and "aa".
	folded := map[string]string{}
	for _, name := range c.Categories {
		if other, ok := folded[strings.ToLower(name)]; ok {
			return fmt.Sprintf("has both %.40q and %.40q, which count as different categories", other, name)
		}
		folded[strings.ToLower(name)] = name
	}
	return ""
}

// categoryOf drops a closing full stop, with which some files end their rows.
func categoryOf(cell string) string {
	if isMissing(cell) {
		return ""
	}
	return strings.TrimSuffix(cell, ".")
}
