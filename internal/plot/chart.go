package plot

import (
	"fmt"
	"math"
)

// Chart describes a picture. All its text may be a user's.
type Chart struct {
	Title string
	// Note is a sentence under the chart that says how to read it.
	Note   string
	X, Y   Axis
	Series []Series
	Marks  []Mark
	// Square makes the plotting area square, for a plane with like ranges on both axes.
	Square bool
}

// Axis describes one direction of a chart.
type Axis struct {
	Label string
	Scale Scale
	// Min and Max fix the ends, and what lies beyond is cut off. An end that is
	// nil follows the data.
	Min, Max *float64
	// Names label the values 0, 1, 2 and so on, for an axis of categories.
	Names []string
}

// Scale says how values are spaced on an axis.
type Scale int

// The scales.
const (
	Linear Scale = iota
	// Log is linear after all if no value is positive.
	Log
	// Auto is Log if the values span a wide ratio and next to none is lost by it.
	Auto
)

// Series is a list of points, in the order in which they are joined.
type Series struct {
	// Name stands in the legend and beside the values.
	Name string
	X, Y []float64
	// Low and High, if given, bound a band around Y; around Dots, an error bar.
	Low, High []float64
	Style     Style
	Color     Color
}

// Style says how a series is drawn.
type Style int

// The styles.
const (
	Line Style = iota
	// Dashed is for a limit or a bound.
	Dashed
	// Dots are not joined.
	Dots
	// DottedLine is a line with a dot at each point, while they are few.
	DottedLine
	// Noisy is a faint line under its running mean, once the points are many.
	Noisy
)

// Color is a place in the palette, counted from 0, or one of the constants.
// The palette repeats.
type Color int

// The colors that carry a meaning.
const (
	Gray  Color = -1
	Alarm Color = -2
)

// palette holds each color for a light ground and for a dark one, from Alarm on.
var palette = [...]struct{ light, dark uint32 }{
	{0xd1242f, 0xff7b72}, {0x6b7280, 0x9ca3af},
	{0x2563c9, 0x6ba6ff}, {0xe07b00, 0xffb04a}, {0x12915f, 0x4fd1a0}, {0xa347c9, 0xd395f2}, {0x0e9db5, 0x5fd7ea},
	{0x8c5a2b, 0xc99b6d}, {0xd6478f, 0xff8fc4}, {0x7f8c0d, 0xc5d14f}, {0x3b3f99, 0xa3a7ff}, {0x3d4752, 0xdfe5ec},
}

func (c Color) index() int {
	const named = -int(Alarm)
	if c < 0 {
		return max(0, int(c)+named)
	}
	return named + int(c)%(len(palette)-named)
}

// Mark is a labelled line across the chart, at one value of X or of Y.
type Mark struct {
	Label string
	At    float64
	// Level makes the line horizontal, at a value of Y.
	Level bool
	Color Color
}

// Spread is the mean of several runs on the same x, such as one for each seed,
// in a band from the least to the greatest. Where a run has ended early or is
// NaN there is a gap, since a mean of the survivors would flatter them.
func Spread(name string, color Color, x []float64, runs [][]float64) Series {
	s := Series{Name: name, Color: color, X: x}
	for i := range x {
		sum, low, high := 0.0, math.Inf(1), math.Inf(-1)
		for _, run := range runs {
			y := math.NaN()
			if i < len(run) {
				y = run[i]
			}
			sum, low, high = sum+y, min(low, y), max(high, y)
		}
		s.Y, s.Low, s.High = append(s.Y, sum/float64(len(runs))), append(s.Low, low), append(s.High, high)
	}
	return s
}

func (c Chart) check() error {
	for _, s := range c.Series {
		banded := s.Low != nil || s.High != nil
		if len(s.Y) != len(s.X) || banded && (len(s.Low) != len(s.X) || len(s.High) != len(s.X)) {
			return fmt.Errorf("chart %q, series %q: the lengths differ: X has %d values, Y %d, Low %d and High %d",
				c.Title, s.Name, len(s.X), len(s.Y), len(s.Low), len(s.High))
		}
	}
	return nil
}

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }
