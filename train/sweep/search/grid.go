package search

import (
	"fmt"
	"maps"
	"slices"
)

// Grid tries every combination. Each range needs its Points.
type Grid struct{}

// Plan implements [Method].
func (Grid) Plan(s Space) ([]int, error) {
	points, err := s.grid(MostTrials)
	return []int{len(points)}, err
}

// Round implements [Method].
func (Grid) Round(s Space, _ [][]Outcome) []Job {
	points, _ := s.grid(MostTrials) // Plan has passed.
	return jobsAt(points, 0, 0)
}

// grid lists every combination, unless there are too many.
func (s Space) grid(most int) (points []Point, err error) {
	var extend func(p Point, rest Space) error
	extend = func(p Point, rest Space) error {
		if len(rest) == 0 {
			if points = append(points, maps.Clone(p)); len(points) > most {
				return fmt.Errorf("the grid has more than %d points: list fewer values, or search at random", most)
			}
			return nil
		}
		// A choice that adds settings goes first, since they may replace others.
		names := rest.names()
		name := names[max(slices.IndexFunc(names, func(name string) bool { return len(rest[name].If) > 0 }), 0)]
		d := rest[name]
		if d.Values == nil && d.Points == 0 {
			return fmt.Errorf("a grid needs to know how many values to take from the range of %s: give it points, such as points = 5", name)
		}
		defer delete(p, name)
		for _, value := range d.gridValues() {
			next := maps.Clone(rest)
			delete(next, name)
			maps.Copy(next, d.If[Text(value)])
			p[name] = value
			if err := extend(p, next); err != nil {
				return err
			}
		}
		return nil
	}
	if err := extend(Point{}, s); err != nil {
		return nil, err
	}
	return points, nil
}

func (d Dimension) gridValues() []any {
	if d.Values != nil {
		return d.Values
	}
	values := make([]any, d.Points)
	for i := range values {
		values[i] = d.round(between(d.Min, d.Max, float64(i)/float64(d.Points-1), d.Log))
	}
	values[0], values[d.Points-1] = d.Min, d.Max
	return slices.Compact(values)
}

// listed reports whether the space has no ranges.
func (s Space) listed() bool {
	return !slices.ContainsFunc(s.cube(), func(a axis) bool { return a.Values == nil })
}

// distinct is n, or the number of points in the space if it is made of lists and has fewer.
func (s Space) distinct(n int) int {
	if s.listed() {
		if points, err := s.grid(n); err == nil {
			return len(points)
		}
	}
	return n
}
