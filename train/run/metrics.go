package run

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"

	"thalweg/internal/usage"
)

// Metric is one named measurement.
type Metric struct {
	Name  string
	Value float64
}

// Row is one line of metrics.jsonl. A value that was not finite reads as NaN.
type Row struct {
	Step    int
	Metrics map[string]float64
}

// Float is a float64 that JSON can always hold: it is written as null if it is
// not finite, and null is read as NaN.
type Float float64

// MarshalJSON implements json.Marshaler.
func (f Float) MarshalJSON() ([]byte, error) { return appendFloat(nil, float64(f)), nil }

// UnmarshalJSON implements json.Unmarshaler.
func (f *Float) UnmarshalJSON(text []byte) error {
	if v, err := strconv.ParseFloat(string(text), 64); err == nil { // the usual case, and far quicker
		*f = Float(v)
		return nil
	}
	*f = Float(math.NaN())
	return json.Unmarshal(text, (*float64)(f)) // null leaves it alone
}

func appendFloat(b []byte, v float64) []byte {
	switch size := math.Abs(v); {
	case math.IsNaN(v) || math.IsInf(v, 0):
		return append(b, "null"...)
	case size >= 1 && size < 1e15: // A count stays an integer.
		return strconv.AppendFloat(b, v, 'f', -1, 64)
	}
	return strconv.AppendFloat(b, v, 'g', -1, 64)
}

const stepKey = "step"

// checkNames accepts the names that appendRow can write unescaped, once each.
func checkNames(metrics []Metric) error {
	for i, m := range metrics {
		valid := m.Name != "" && m.Name != stepKey
		for _, c := range m.Name {
			valid = valid && ' ' <= c && c <= '~' && c != '"' && c != '\\'
		}
		for _, earlier := range metrics[:i] {
			valid = valid && earlier.Name != m.Name
		}
		if !valid {
			return fmt.Errorf("metric %q needs a name of its own, in printable ASCII without quotes or backslashes", m.Name)
		}
	}
	return nil
}

func appendRow(b []byte, step int, metrics []Metric) []byte {
	b = strconv.AppendInt(append(b, `{"step":`...), int64(step), 10)
	for _, m := range metrics {
		b = append(append(append(b, `,"`...), m.Name...), `":`...)
		b = appendFloat(b, m.Value)
	}
	return append(b, "}\n"...)
}

// Rows reads metrics.jsonl. A last line that is still being written, or that a
// kill cut short, is left out.
func (f *Folder) Rows() ([]Row, error) {
	source, err := os.Open(f.path(MetricsFile))
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer source.Close()
	var rows []Row
	number := 0
	err = eachLine(source, func(line []byte) error {
		if number++; len(bytes.TrimSpace(line)) == 0 {
			return nil
		}
		row, err := parseRow(line)
		if err != nil {
			return usage.Errorf("%s:%d: %w; mend or delete that line", source.Name(), number, err)
		}
		rows = append(rows, row)
		return nil
	})
	return rows, err
}

// Rows is Folder.Rows, with every row logged so far.
func (w *Writer) Rows() ([]Row, error) {
	if w.journal != nil {
		if err := w.journal.flush(); err != nil {
			return nil, err
		}
	}
	return w.Folder.Rows()
}

func parseRow(line []byte) (Row, error) {
	var values map[string]Float
	if err := json.Unmarshal(line, &values); err != nil {
		return Row{}, err
	}
	step, ok := values[stepKey]
	if !ok || step < 0 || step != Float(int(step)) {
		return Row{}, errors.New("a row needs a whole step")
	}
	delete(values, stepKey)
	row := Row{int(step), make(map[string]float64, len(values))}
	for name, v := range values {
		row.Metrics[name] = float64(v)
	}
	return row, nil
}

// rowsBefore returns the offset at which the last whole row before step ends.
// A damaged line further up costs none of the rows below it.
func rowsBefore(r io.Reader, step int) (length int64, err error) {
	var offset int64
	err = eachLine(r, func(line []byte) error {
		offset += int64(len(line))
		var row struct{ Step *int }
		if json.Unmarshal(line, &row) == nil && row.Step != nil && *row.Step < step {
			length = offset
		}
		return nil
	})
	return length, err
}

// eachLine visits every line that has its newline.
func eachLine(r io.Reader, visit func(line []byte) error) error {
	source := bufio.NewReader(r)
	for {
		line, err := source.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = visit(line)
		}
		if err != nil {
			return err
		}
	}
}
