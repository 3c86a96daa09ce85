package search

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
)

// Point gives settings their values: numbers, strings or booleans.
type Point map[string]any

// Float is a setting's value as a number, or NaN if it has none.
func (p Point) Float(name string) float64 { return number(p[name]) }

// Text spells a setting's value as a command line would, and is "" if it has none.
func (p Point) Text(name string) string { return Text(p[name]) }

// Text spells a value as a command line would.
func Text(value any) string {
	if x, ok := value.(float64); ok && x == math.Trunc(x) && math.Abs(x) <= 1e15 {
		return strconv.FormatFloat(x, 'f', 0, 64)
	} else if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}

func number(value any) float64 {
	switch v := reflect.ValueOf(value); {
	case v.CanFloat():
		return v.Float()
	case v.CanInt():
		return float64(v.Int())
	}
	return math.NaN()
}

// key is equal for equal points.
func (p Point) key() string {
	var key []byte
	for _, name := range slices.Sorted(maps.Keys(p)) {
		key = strconv.AppendQuote(append(key, name...), p.Text(name))
	}
	return string(key)
}

// Space says which values each setting may take.
type Space map[string]Dimension

// Dimension is a list of values, or else a range of numbers.
type Dimension struct {
	Values []any
	// If adds settings to the points that take a value, which [Text] spells.
	// They take the place of any that have the same name outside.
	If map[string]Space

	Min, Max float64
	// Log spreads points evenly over the logarithm, and Integer keeps them whole.
	Log, Integer bool
	// Points is how many values a grid takes from the range, its ends included.
	Points int
	// Digits rounds values to so many significant digits, unless it is 0.
	Digits int
}

// Choice is a list of values.
func Choice[T any](values ...T) Dimension {
	d := Dimension{Values: make([]any, len(values))}
	for i, value := range values {
		d.Values[i] = value
	}
	return d
}

// Range is the numbers from low to high.
func Range(low, high float64) Dimension { return Dimension{Min: low, Max: high} }

// LogRange is the numbers from low to high, with equal weight on each decade.
func LogRange(low, high float64) Dimension { return Dimension{Min: low, Max: high, Log: true} }

func (s Space) names() []string { return slices.Sorted(maps.Keys(s)) }

// Validate says what is wrong with the first bad dimension, if there is one.
func (s Space) Validate() error {
	for _, name := range s.names() {
		if err := s[name].validate(); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func (d Dimension) validate() error {
	switch width := d.Max - d.Min; {
	case d.Values != nil:
		return d.validateList()
	case !(width > 0) || math.IsInf(width, 0):
		return fmt.Errorf("the range from %v to %v needs finite ends, with min below max", d.Min, d.Max)
	case d.Log && d.Min <= 0:
		return fmt.Errorf("a log range needs a min above 0, not %v", d.Min)
	case d.Integer && (d.Min != math.Trunc(d.Min) || d.Max != math.Trunc(d.Max)):
		return fmt.Errorf("it takes whole numbers, so its range cannot go from %v to %v", d.Min, d.Max)
	case d.Points < 0 || d.Points == 1 || d.Points > MostTrials:
		return fmt.Errorf("points is %d, and must be from 2 to %d", d.Points, MostTrials)
	}
	return nil
}

func (d Dimension) validateList() error {
	if len(d.Values) == 0 {
		return errors.New("the list is empty")
	}
	seen := map[string]bool{}
	for _, value := range d.Values {
		if seen[Text(value)] {
			return fmt.Errorf("%s is listed twice", Text(value))
		}
		seen[Text(value)] = true
	}
	for _, value := range slices.Sorted(maps.Keys(d.If)) {
		if !seen[value] {
			return fmt.Errorf("there are settings for %q, which is not among its values", value)
		}
		if err := d.If[value].Validate(); err != nil {
			return fmt.Errorf("%s: %w", value, err)
		}
	}
	return nil
}

// at is the value at share u of the way through the dimension.
func (d Dimension) at(u float64) any {
	if d.Values != nil {
		return d.Values[min(int(u*float64(len(d.Values))), len(d.Values)-1)]
	}
	if d.Integer {
		// Without the margins, the ends would be drawn half as often as the rest.
		return d.round(between(d.Min-0.5, d.Max+0.5, u, d.Log))
	}
	return d.round(between(d.Min, d.Max, u, d.Log))
}

func between(low, high, u float64, log bool) float64 {
	if log {
		return math.Exp(between(math.Log(low), math.Log(high), u, false))
	}
	return low + float64(u*(high-low)) // The conversion forbids a fused multiply-add, which only some processors have.
}

func (d Dimension) round(x float64) float64 {
	if d.Integer {
		x = math.Round(x)
	} else if d.Digits > 0 {
		x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', d.Digits, 64), 64) // It parses whatever is printed.
	}
	return min(max(x, d.Min), d.Max)
}

// share is the inverse of at.
func (d Dimension) share(value any) float64 {
	if d.Values != nil {
		i := slices.IndexFunc(d.Values, func(v any) bool { return v == value || number(v) == number(value) })
		return (float64(i) + 0.5) / float64(len(d.Values))
	}
	if d.Log {
		return math.Log(number(value)/d.Min) / math.Log(d.Max/d.Min)
	}
	return (number(value) - d.Min) / (d.Max - d.Min)
}

// axis is a dimension of a flattened space, in which each has a coordinate from 0 to 1.
type axis struct {
	Dimension
	name string
	// It counts only where the axis parent has the value when. Parent is -1 at the top.
	parent int
	when   string
}

// cube lists parents before their children.
type cube []axis

func (s Space) cube() (c cube) {
	add := func(s Space, parent int, when string) {
		for _, name := range s.names() {
			c = append(c, axis{s[name], name, parent, when})
		}
	}
	add(s, -1, "")
	for i := 0; i < len(c); i++ {
		for _, value := range slices.Sorted(maps.Keys(c[i].If)) {
			add(c[i].If[value], i, value)
		}
	}
	return c
}

// walk builds a point from the value of each axis that counts, and reports which those are.
func (c cube) walk(value func(i int) any) (p Point, counts []bool) {
	p, counts = Point{}, make([]bool, len(c))
	for i, a := range c {
		if a.parent >= 0 && (!counts[a.parent] || p.Text(c[a.parent].name) != a.when) {
			continue
		}
		for j := range i {
			counts[j] = counts[j] && c[j].name != a.name
		}
		p[a.name], counts[i] = value(i), true
	}
	return p, counts
}

func (c cube) at(u []float64) Point {
	p, _ := c.walk(func(i int) any { return c[i].at(u[i]) })
	return p
}

// Extremes returns points among which every listed value and both ends of every
// range occur, so that a caller can check them all before a search.
func (s Space) Extremes() (points []Point) {
	c := s.cube()
	for i, a := range c {
		values := a.Values
		if values == nil {
			values = []any{a.Min, a.Max}
		}
		for _, value := range values {
			fixed := map[int]any{i: value}
			for child := a; child.parent >= 0; child = c[child.parent] {
				listed := c[child.parent].Values
				fixed[child.parent] = listed[slices.IndexFunc(listed, func(v any) bool { return Text(v) == child.when })]
			}
			p, _ := c.walk(func(j int) any {
				if v, ok := fixed[j]; ok {
					return v
				}
				return c[j].at(0)
			})
			points = append(points, p)
		}
	}
	return points
}
