package table

import (
	"strconv"
	"strings"

	"thalweg/internal/usage"
)

// MaxIndex is the highest feature index. A model keeps weights for every index
// up to the highest, used or not.
const MaxIndex = 1 << 25

func (f *File) readLIBSVM(text string) error {
	rows := strings.Count(text, "\n") + 1
	f.entries = newMatrix(rows, 0, strings.Count(text, ":"), true)
	f.last = -1
	number := 0
	for line := range strings.Lines(text) {
		number++
		line, _, _ = strings.Cut(line, "#")
		label, line := nextField(line)
		if label == "" {
			continue
		}
		if strings.ContainsAny(label, ",:") {
			return f.errorf(number, "the row starts with %.40q, but needs exactly one label", label)
		} else if _, ok := plainNumber(label); !ok {
			return f.errorf(number, "the label %.40q is not a number", label)
		}
		if err := f.readEntries(line, number); err != nil {
			return err
		}
		f.labels, f.lines = append(f.labels, label), append(f.lines, number)
	}
	return nil
}

func (f *File) readEntries(line string, number int) error {
	previous := int64(-1)
	for field, rest := nextField(line); field != ""; field, rest = nextField(rest) {
		name, written, _ := strings.Cut(field, ":")
		if name == "qid" {
			continue
		}
		index, err := strconv.Atoi(name)
		value, ok := plainNumber(written)
		switch {
		case index > MaxIndex:
			return f.errorf(number, "the feature index %.40s is above the limit of %d; number the features consecutively", name, MaxIndex)
		case err != nil || index < 0 || !ok:
			return f.errorf(number, "%.40q is not an index and a finite number, such as 3:0.5", field)
		case int64(index) <= previous:
			return f.errorf(number, "the index %d follows %d; indices must rise within a row", index, previous)
		case index == 0 && f.zeroLine == 0:
			f.zeroLine = number
		}
		f.entries.put(index, value)
		previous = int64(index)
	}
	f.last = max(f.last, int(previous))
	f.entries.endRow()
	return nil
}

func nextField(s string) (field, rest string) {
	start := 0
	for start < len(s) && s[start] <= ' ' {
		start++
	}
	end := start
	for end < len(s) && s[end] > ' ' {
		end++
	}
	return s[start:end], s[end:]
}

func (s *Schema) learnLIBSVM(train []Part, o Options) error {
	if o.NoTarget {
		return usage.Errorf("%s is LIBSVM, whose rows have a target; a generative model takes a CSV file", train[0].Path)
	}
	if o.Target != "" {
		return usage.Errorf("--target names a CSV column, but %s is LIBSVM, whose rows start with their target", train[0].Path)
	}
	s.IndexBase = 1
	for _, f := range o.Files {
		if f.zeroLine > 0 {
			s.IndexBase = 0
		}
	}
	stored, rows := 0, 0
	for _, p := range train {
		s.Width = max(s.Width, p.last+1-s.IndexBase)
		stored, rows = stored+len(p.entries.Values), rows+p.Len()
	}
	// Centring fills in the zeros, which is affordable if there are few.
	s.Sparse = !o.Standardize || 2*stored < rows*s.Width
	return nil
}

func (s *Schema) encodeLIBSVM(parts []Part, raw string) (*Rows, error) {
	stored := 0
	for _, p := range parts {
		if p.zeroLine > 0 && s.IndexBase == 1 {
			return nil, p.errorf(p.zeroLine, "an index is 0, but the training data counts its features from 1")
		}
		stored += len(p.entries.Values) * len(p.Rows) / p.Len()
	}
	rawIndex, err := strconv.Atoi(raw)
	if raw != "" && (err != nil || rawIndex < s.IndexBase || rawIndex >= s.IndexBase+s.Width) {
		return nil, usage.Errorf("there is no column %q: the columns of LIBSVM data are its indices, here %d to %d", raw, s.IndexBase, s.IndexBase+s.Width-1)
	}
	out := &Rows{X: newMatrix(countRows(parts), s.Width, stored, s.Sparse), Targets: make([]Target, 0, countRows(parts))}
	beyond := 0
	for f, row := range rowsOf(parts) {
		indices, values := f.entries.Row(row)
		rawValue := 0.0
		for i, index := range indices {
			if column := int(index) - s.IndexBase; column < s.Width {
				out.X.put(column, values[i])
			} else if values[i] != 0 {
				beyond++
			}
			if int(index) == rawIndex {
				rawValue = values[i]
			}
		}
		out.X.endRow()
		value, _ := plainNumber(f.labels[row])
		out.Targets = append(out.Targets, Target{f.labels[row], value, f, row})
		if raw != "" {
			out.Raw = append(out.Raw, formatNumber(rawValue))
		}
	}
	if beyond > 0 {
		out.notef("values beyond the %d features of the training data are ignored (%d of them)", s.Width, beyond)
	}
	return out, nil
}

// HasLIBSVMRows reports whether the first lines of text parse. Prose such as
// "Genesis 1:1" may pass [IsLIBSVM], but not this.
func HasLIBSVMRows(text string) bool {
	if end := strings.LastIndexAny(text, " \t\n"); end > 0 {
		text = text[:end] // without a field that may be cut
	}
	return new(File).readLIBSVM(text) == nil
}
