package convex

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// searchAlong is the loop of Newton's methods and their imitations: find a
// direction, then a step along it. Direction is also shown the iterate before
// p, which is nil at the start.
func (r *run) searchAlong(direction func(d []float64, p, previous *point)) {
	p, spare, d := r.start(), r.newPoint(), r.vector()
	var previous *point
	for !r.doneAt(p) && !r.stuck(50) {
		if direction(d, p, previous); !r.lineSearch(spare, p, d) {
			floats.ScaleTo(d, -1, p.gradient)
			if !r.lineSearch(spare, p, d) {
				return
			}
		}
		p, spare, previous = spare, p, p
	}
}

// lineSearch makes next a point along d that meets Wolfe's conditions, and tries
// the whole step first. Near the minimum the values differ by rounding alone,
// and there the slope decides (Hager and Zhang 2005).
func (r *run) lineSearch(next, p *point, d []float64) bool {
	const decrease, flattening = 1e-4, 0.9
	first := floats.Dot(p.gradient, d)
	if !(first < 0) {
		return false
	}
	low, high, lowSlope, highSlope := 0.0, math.Inf(1), first, math.NaN()
	for t, trial := 1.0, 0; trial < 60 && r.ctx.Err() == nil; trial++ {
		floats.AddScaledTo(next.x, p.x, t, d)
		r.evaluate(next)
		slope, change := floats.Dot(next.gradient, d), next.value-p.value
		switch fell := change <= decrease*t*first || change <= 100*rounding*math.Abs(p.value) && slope <= -flattening*first; {
		case !fell:
			high, highSlope = t, slope
		case slope < flattening*first:
			low, lowSlope = t, slope
		default:
			return true
		}
		// The secant of the slopes is exact for a quadratic.
		if share := lowSlope / (lowSlope - highSlope); math.IsInf(high, 1) {
			t *= 8
		} else if share > 0 && share < 1 {
			t = low + (high-low)*min(max(share, 0.01), 0.7)
		} else {
			t = low + (high-low)/4
		}
	}
	return false
}
