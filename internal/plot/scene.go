package plot

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// scene is a chart laid out in the unit square, with the origin at the lower left.
type scene struct {
	Chart
	Across, Up ruler
	Layers     []layer // one for each series
	Rules      []rule
	Caption    string
}

// layer is what is drawn of a series.
type layer struct {
	Series
	Shapes []shape
	// kept indexes the points that outlived thinning.
	kept []int
}

// shape is some paths that share a pen.
type shape struct {
	pen
	paths [][]vg.Point
}

// pen says how paths are painted. Sizes are in a page's pixels.
type pen struct {
	Width, Opacity float64
	Dashes         []float64
	// Filled paths are polygons. A Dotted one has a disc, of the pen's width, at each point.
	Filled, Dotted bool
}

var (
	solidPen  = pen{Width: 1.75, Opacity: 1}
	dashedPen = pen{Width: 1.5, Opacity: 1, Dashes: []float64{6, 5}}
	faintPen  = pen{Width: 1, Opacity: 0.28}
	barPen    = pen{Width: 1.5, Opacity: 0.6}
	dotPen    = pen{Width: 5.5, Opacity: 1, Dotted: true}
	bandPen   = pen{Opacity: 0.18, Filled: true}
	markPen   = pen{Width: 1.25, Opacity: 1, Dashes: []float64{3, 4}}
)

// rule is a mark at its place.
type rule struct {
	Mark
	Place float64
	// Row keeps the labels of vertical marks apart.
	Row int
}

const (
	fewPoints  = 60  // each can have a dot
	manyPoints = 200 // a running mean helps
	markRows   = 6
)

func (c Chart) layOut() (*scene, error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	var across, up extent
	for _, series := range c.Series {
		across.add(series.X...)
		for _, values := range [][]float64{series.Y, series.Low, series.High} {
			up.add(values...)
		}
	}
	roof := 0.06
	for _, m := range c.Marks {
		if m.Level {
			up.add(m.At)
		} else {
			across.add(m.At)
		}
		if m.Label != "" {
			roof = 0.14 // so that it covers no point
		}
	}
	s := &scene{Chart: c, Across: newRuler(c.X, across, 0.02, 0.02), Up: newRuler(c.Y, up, 0.06, roof)}
	// Many series share the detail that a few would each have.
	columns := min(max(4000/max(1, len(c.Series)), 60), 600)
	for _, series := range c.Series {
		s.Layers = append(s.Layers, s.newLayer(series, columns))
	}
	row := 0
	for _, m := range c.Marks {
		if m.Level && inside(s.Up.place(m.At)) {
			s.Rules = append(s.Rules, rule{m, s.Up.place(m.At), 0})
		} else if !m.Level && inside(s.Across.place(m.At)) {
			s.Rules, row = append(s.Rules, rule{m, s.Across.place(m.At), row % markRows}), row+1
		}
	}
	s.Caption = strings.TrimSpace(c.Note + " " + s.omissions())
	return s, nil
}

// omissions tells the reader what the axes could not show.
func (s *scene) omissions() string {
	var notFinite, notPositive int
	for _, series := range s.Series {
		for i, x := range series.X {
			if y := series.Y[i]; !finite(x) || !finite(y) {
				notFinite++
			} else if s.Across.log && x <= 0 || s.Up.log && y <= 0 {
				notPositive++
			}
		}
	}
	var kinds []string
	if notFinite > 0 {
		kinds = append(kinds, fmt.Sprintf("%d not finite", notFinite))
	}
	if notPositive > 0 {
		kinds = append(kinds, fmt.Sprintf("%d not positive, on a log axis", notPositive))
	}
	if kinds == nil {
		return ""
	}
	return "Values left out: " + strings.Join(kinds, "; ") + "."
}

var unitSquare = draw.Canvas{Rectangle: vg.Rectangle{Max: point(1, 1)}}

func point(x, y float64) vg.Point { return vg.Point{X: vg.Length(x), Y: vg.Length(y)} }

func (s *scene) newLayer(series Series, columns int) layer {
	l := layer{Series: series}
	x, y := s.Across.places(series.X), s.Up.places(series.Y)
	if series.Style == Dots {
		l.kept = thinDots(x, y, columns)
	} else {
		l.kept = thin(x, y, columns)
	}
	if series.Low != nil {
		l.addSpread(x, s.edge(series.Low), s.edge(series.High), columns)
	}
	lines := stretches(x, y, l.kept)
	switch {
	case series.Style == Dots:
		l.addDots(slices.Concat(lines...))
	case series.Style == Dashed:
		l.addLines(dashedPen, lines)
	case series.Style == Noisy && len(x) >= manyPoints:
		l.addLines(faintPen, lines)
		mean := runningMean(y, len(y)/100)
		l.addLines(solidPen, stretches(x, mean, thin(x, mean, columns/2)))
	default:
		l.addLines(solidPen, lines)
		if series.Style == DottedLine && len(x) <= fewPoints {
			l.addDots(slices.Concat(lines...))
		}
	}
	return l
}

// edge places the edge of a band, which runs off the foot of a log axis where it is not positive.
func (s *scene) edge(values []float64) []float64 {
	places := s.Up.places(values)
	for i, v := range values {
		if s.Up.log && v <= 0 {
			places[i] = -1
		}
	}
	return places
}

// stretches splits the kept points at their gaps.
func stretches(x, y []float64, kept []int) (lines [][]vg.Point) {
	broken := true
	for _, i := range kept {
		if math.IsNaN(x[i] + y[i]) {
			broken = true
			continue
		}
		if broken {
			lines, broken = append(lines, nil), false
		}
		lines[len(lines)-1] = append(lines[len(lines)-1], point(x[i], y[i]))
	}
	return lines
}

func (l *layer) add(p pen, paths [][]vg.Point) {
	for _, path := range paths {
		for i, at := range path { // Gonum's clipping lets a point pass the edge by 3e-8.
			const slack = 1e-7
			if at.X > -slack && at.X < 1+slack && at.Y > -slack && at.Y < 1+slack {
				path[i] = vg.Point{X: min(max(at.X, 0), 1), Y: min(max(at.Y, 0), 1)}
			}
		}
	}
	if paths = slices.DeleteFunc(paths, func(path []vg.Point) bool { return len(path) == 0 }); len(paths) > 0 {
		l.Shapes = append(l.Shapes, shape{p, paths})
	}
}

// addLines draws a point that has no neighbor as a dot, or it would not be seen.
func (l *layer) addLines(p pen, lines [][]vg.Point) {
	var lone []vg.Point
	for _, line := range lines {
		if len(line) == 1 && p.Opacity == 1 {
			lone = append(lone, line[0])
		}
	}
	l.add(p, unitSquare.ClipLinesXY(lines...))
	l.addDots(lone)
}

func (l *layer) addDots(points []vg.Point) {
	outside := func(p vg.Point) bool { return !inside(float64(p.X)) || !inside(float64(p.Y)) }
	l.add(dotPen, [][]vg.Point{slices.DeleteFunc(points, outside)})
}

func (l *layer) addSpread(x, low, high []float64, columns int) {
	for i := range x {
		if math.IsNaN(low[i] + high[i]) {
			low[i], high[i] = math.NaN(), math.NaN()
		}
	}
	kept := l.kept
	if l.Style != Dots {
		kept = slices.Compact(slices.Sorted(slices.Values(append(thin(x, low, columns), thin(x, high, columns)...))))
	}
	var bars, bands [][]vg.Point
	roofs := stretches(x, high, kept)
	for i, floor := range stretches(x, low, kept) {
		if l.Style == Dots || len(floor) == 1 {
			for j := range floor {
				bars = append(bars, []vg.Point{floor[j], roofs[i][j]})
			}
			continue
		}
		slices.Reverse(floor)
		bands = append(bands, unitSquare.ClipPolygonXY(append(floor, roofs[i]...)))
	}
	l.add(bandPen, bands)
	l.add(barPen, unitSquare.ClipLinesXY(bars...))
}

// Swatch is a sample of the layer for the legend, in the unit square.
func (l layer) Swatch() (shapes []shape) {
	line, middle := [][]vg.Point{{point(0, 0.5), point(1, 0.5)}}, [][]vg.Point{{point(0.5, 0.5)}}
	switch l.Style {
	case Dots:
		return []shape{{dotPen, middle}}
	case Dashed:
		return []shape{{dashedPen, line}}
	case DottedLine:
		return []shape{{solidPen, line}, {dotPen, middle}}
	}
	return []shape{{solidPen, line}}
}

// Shape is the rule's line.
func (r rule) Shape() shape {
	if r.Level {
		return shape{markPen, [][]vg.Point{{point(0, r.Place), point(1, r.Place)}}}
	}
	return shape{markPen, [][]vg.Point{{point(r.Place, 0), point(r.Place, 1)}}}
}

// Flipped reports whether the label has more room to the left of its line.
func (r rule) Flipped() bool { return r.Level || r.Place > 0.5 }

// Grid is a line at each tick.
func (s *scene) Grid() shape {
	grid := shape{pen: pen{Width: 1, Opacity: 0.2}}
	for _, t := range s.Across.Ticks {
		grid.paths = append(grid.paths, rule{Place: t.At}.Shape().paths...)
	}
	for _, t := range s.Up.Ticks {
		grid.paths = append(grid.paths, rule{Mark: Mark{Level: true}, Place: t.At}.Shape().paths...)
	}
	return grid
}

// mostInLegend is as many names as the palette can tell apart, solid and dashed.
const mostInLegend = 20

// Legend lists the first layer of each name, unless there are too many to be of
// use, or the title says it all.
func (s *scene) Legend() (layers []layer) {
	if len(s.Layers) == 1 && strings.EqualFold(s.Layers[0].Name, s.Title) {
		return nil
	}
	for _, l := range s.Layers {
		if l.Name != "" && !slices.ContainsFunc(layers, func(other layer) bool { return other.Name == l.Name }) {
			if layers = append(layers, l); len(layers) > mostInLegend {
				return nil
			}
		}
	}
	return layers
}

func (r ruler) label(axis Axis) string {
	if r.log {
		return strings.TrimSpace(axis.Label + " (log scale)")
	}
	return axis.Label
}

// XLabel names the horizontal axis, and its scale if that is not linear.
func (s *scene) XLabel() string { return s.Across.label(s.X) }

// YLabel names the vertical axis likewise.
func (s *scene) YLabel() string { return s.Up.label(s.Y) }
