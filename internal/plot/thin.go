package plot

import (
	"math"
	"slices"
)

// thin returns the indices of the points that are enough to draw a line
// through (x, y) at a width of so many columns. Coordinates are places.
func thin(x, y []float64, columns int) (kept []int) {
	group := func(i int) float64 { return math.Floor(min(max(x[i], -0.01), 1.01) * float64(columns)) }
	if len(x) <= 2*columns {
		group = func(i int) float64 { return float64(i) }
	} else if !rising(x) {
		// A curve that turns back has no columns, so it is cut into equal stretches.
		group = func(i int) float64 { return math.Floor(float64(i) / float64(len(x)) * float64(4*columns)) }
	}
	for start := 0; start < len(x); {
		end, current := start, math.NaN()
		for ; end < len(x); end++ {
			if g := group(end); math.IsNaN(current) {
				current = g
			} else if g != current && !math.IsNaN(g) {
				break
			}
		}
		kept = appendExtremes(kept, x, y, start, end)
		start = end
	}
	return kept
}

func rising(x []float64) bool {
	last := math.Inf(-1)
	for _, v := range x {
		if v < last {
			return false
		}
		if !math.IsNaN(v) {
			last = v
		}
	}
	return true
}

// appendExtremes keeps, of the points from start to end, the outermost in each
// direction and the first gap.
func appendExtremes(kept []int, x, y []float64, start, end int) []int {
	const left, right, bottom, top, gap = 0, 1, 2, 3, 4
	picks := []int{-1, -1, -1, -1, -1}
	for i := start; i < end; i++ {
		switch {
		case math.IsNaN(x[i] + y[i]):
			if picks[gap] < 0 {
				picks[gap] = i
			}
		case picks[left] < 0:
			picks[left], picks[right], picks[bottom], picks[top] = i, i, i, i
		default:
			if x[i] < x[picks[left]] {
				picks[left] = i
			}
			if x[i] >= x[picks[right]] {
				picks[right] = i
			}
			if y[i] < y[picks[bottom]] {
				picks[bottom] = i
			}
			if y[i] > y[picks[top]] {
				picks[top] = i
			}
		}
	}
	slices.Sort(picks)
	if picks = slices.Compact(picks); picks[0] < 0 {
		picks = picks[1:]
	}
	return append(kept, picks...)
}

// thinDots keeps the first point in each cell of a grid that is finer than a dot.
func thinDots(x, y []float64, columns int) (kept []int) {
	side := columns / 4
	taken := make([]bool, (side+1)*(side+1))
	for i := range x {
		if !inside(x[i]) || !inside(y[i]) {
			continue
		}
		if cell := int(x[i]*float64(side))*(side+1) + int(y[i]*float64(side)); !taken[cell] || len(x) <= 2*columns {
			taken[cell], kept = true, append(kept, i)
		}
	}
	return kept
}

// runningMean averages places over a centered window. That narrows towards the
// start, where a series falls fast, but not towards the end, where noise would pass for a trend.
func runningMean(y []float64, reach int) []float64 {
	sums, counts := make([]float64, len(y)+1), make([]int, len(y)+1)
	for i, v := range y {
		sums[i+1], counts[i+1] = sums[i], counts[i]
		if !math.IsNaN(v) {
			sums[i+1], counts[i+1] = sums[i]+min(max(v, -1), 2), counts[i]+1
		}
	}
	means := slices.Clone(y)
	for i, v := range y {
		if r := min(reach, i/4); !math.IsNaN(v) {
			start, end := i-r, min(i+r+1, len(y))
			means[i] = (sums[end] - sums[start]) / float64(counts[end]-counts[start])
		}
	}
	return means
}
