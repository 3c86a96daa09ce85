package data

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"thalweg/data/internal/table"
	"thalweg/internal/usage"
)

const encodingFormat = 1

// An Encoding is all that was learned from a training split: with it, other
// files give inputs and labels that mean the same. Store it with [json.Marshal].
type Encoding struct {
	Format int  `json:"format"`
	Kind   Kind `json:"kind"`
	// Shape is that of one example: [height, width, channels] or [features].
	Shape []int `json:"shape"`
	// Classes names the labels in order. It is nil for regression.
	Classes []string `json:"classes,omitempty"`

	// Mean and Deviation normalize each channel of an image, on a scale of 0 to 1.
	Mean      []float64 `json:"mean,omitempty"`
	Deviation []float64 `json:"deviation,omitempty"`

	// Schema holds a table's columns, categories, index base and scales.
	Schema *table.Schema `json:"schema,omitempty"`
}

// ParseEncoding reads and checks a stored encoding.
func ParseEncoding(stored []byte) (*Encoding, error) {
	var e Encoding
	err := json.Unmarshal(stored, &e)
	if e.Format > encodingFormat {
		return nil, usage.Errorf("the data encoding has format %d, but this version reads up to %d; use a newer one", e.Format, encodingFormat)
	}
	if err = cmp.Or(err, e.check()); err != nil {
		return nil, usage.Errorf("the stored data encoding is damaged: %w", err)
	}
	return &e, nil
}

func (e *Encoding) check() error {
	switch {
	case e.Format < 1 || len(e.Shape) == 0 || slices.Min(e.Shape) < 1:
	case (e.Kind == Table || e.Kind == Graphs) && e.Schema != nil && slices.Equal(e.Shape, []int{e.Schema.Width}):
		return e.Schema.Check()
	case e.Kind == Images && len(e.Shape) == 3 && len(e.Classes) > 0 &&
		len(e.Mean) == e.Shape[2] && len(e.Deviation) == e.Shape[2] && slices.Min(e.Deviation) > 0:
		return nil
	}
	return errors.New("its format, kind, shape and statistics disagree")
}

// Task returns what the targets are for.
func (e *Encoding) Task() Task {
	if e.Schema != nil && e.Kind == Table && !e.Schema.HasTarget() {
		return Generate
	}
	if len(e.Classes) == 0 {
		return Regress
	}
	return Classify
}

// Features returns the number of inputs in one example.
func (e *Encoding) Features() int {
	n := 1
	for _, size := range e.Shape {
		n *= size
	}
	return n
}

// FeatureName returns the name of a table's feature, such as "age" or "sex=Female".
func (e *Encoding) FeatureName(i int) string {
	if e.Schema == nil {
		return strconv.Itoa(i + 1)
	}
	return e.Schema.Feature(i)
}

func (e *Encoding) setClasses(names []string, data string) error {
	sortNames(names)
	if e.Classes = slices.Compact(names); len(e.Classes) < 2 {
		return usage.Errorf("all the training examples of %s have the class %s; a classifier needs two or more", data, table.Quote(e.Classes))
	}
	return nil
}

// sortNames puts numbers first, by value, and then words, by their bytes.
func sortNames(names []string) {
	slices.SortFunc(names, func(a, b string) int {
		x, xErr := strconv.ParseFloat(a, 64)
		y, yErr := strconv.ParseFloat(b, 64)
		switch {
		case xErr == nil && yErr == nil:
			return cmp.Or(cmp.Compare(x, y), strings.Compare(a, b))
		case xErr == nil:
			return -1
		case yErr == nil:
			return 1
		}
		return strings.Compare(a, b)
	})
}

func (e *Encoding) labels() map[string]int32 {
	labels := make(map[string]int32, len(e.Classes))
	for i, name := range e.Classes {
		labels[name] = int32(i)
	}
	return labels
}

func (e *Encoding) unseenClass(name string) string {
	return fmt.Sprintf("the class %.40q is not among those of the training data (%s), so the model cannot predict it; rename it or remove its examples",
		name, table.Quote(e.Classes))
}
