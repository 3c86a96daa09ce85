package convex

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// chooseStep settles on 1/L, or on backtracking where L is unknown.
func (r *run) chooseStep() {
	if r.Step > 0 {
		return
	}
	if !r.Backtrack {
		r.estimateCurvature()
	}
	if r.Step = 1; r.L > 0 {
		r.Step = 1 / r.L
	} else {
		r.Backtrack = true
	}
}

// advance makes next the evaluated proximal gradient step from p. Backtracking
// halves the step until the function lies under the parabola that it assumes.
func (r *run) advance(next, p *point) {
	for range 200 {
		r.proximalStep(next.x, p, r.Step)
		if r.evaluate(next); !r.Backtrack {
			return
		}
		var slope, bend, length float64
		for i, x := range p.x {
			d := next.x[i] - x
			slope, bend, length = slope+d*p.gradient[i], bend+d*(next.gradient[i]-p.gradient[i]), length+d*d
		}
		excess := next.value - p.value - slope
		if math.Abs(excess) <= 100*rounding*math.Abs(p.value) {
			excess = bend / 2 // the values have cancelled, but the gradients still tell
		}
		if excess <= length/(2*r.Step) {
			return
		}
		r.Step /= 2
	}
}

// descent is gradient descent, and with a penalty ISTA: x ← prox(x - η∇f(x)).
func (r *run) descent() {
	r.chooseStep()
	for p, next := r.start(), r.newPoint(); !r.doneAt(p); p, next = next, p {
		if r.Backtrack && r.result.Iteration > 0 {
			r.Step *= 1.25 // the curvature may have fallen
		}
		if r.advance(next, p); slices.Equal(next.x, p.x) {
			return
		}
	}
}

// nesterov is accelerated, with the momentum (√κ - 1)/(√κ + 1) where Mu is known.
func (r *run) nesterov() {
	if r.chooseStep(); r.Momentum == nil && r.Mu > 0 && !r.Backtrack {
		root := math.Sqrt(max(1, 1/(r.Step*r.Mu)))
		r.Momentum = new((root - 1) / (root + 1))
	}
	r.accelerated()
}

// accelerated is FISTA (Beck and Teboulle 2009): it steps from a point ahead of
// the iterate. When the objective rises, the step is kept and the momentum is
// dropped (O'Donoghue and Candès 2015).
func (r *run) accelerated() {
	r.chooseStep()
	p, next, ahead := r.start(), r.newPoint(), r.start()
	for t := 1.0; !r.doneAt(p); p, next = next, p {
		if r.advance(next, ahead); slices.Equal(next.x, p.x) && slices.Equal(ahead.x, p.x) {
			return
		}
		restart := !r.NoRestart && r.overshot(p, ahead, next)
		if restart {
			t = 1
		}
		following := (1 + math.Sqrt(1+4*t*t)) / 2
		momentum := (t - 1) / following
		if t = following; r.Momentum != nil && !restart {
			momentum = *r.Momentum
		}
		for i, x := range next.x {
			ahead.x[i] = x + momentum*(x-p.x[i])
		}
		r.evaluate(ahead)
	}
}

// overshot reports whether the objective rose from p to next. Where rounding
// hides that, it asks whether the step from ahead opposes the motion.
func (r *run) overshot(p, ahead, next *point) bool {
	before := r.objective(p)
	if rise := r.objective(next) - before; math.Abs(rise) > rounding*math.Abs(before) {
		return rise > 0
	}
	var opposition float64
	for i, x := range next.x {
		opposition += (ahead.x[i] - x) * (x - p.x[i])
	}
	return opposition > 0
}

// heavyBall is Polyak's method: v ← βv - η∇f(x), x ← x + v. His step of
// 4/(√L + √μ)² can cycle on anything but a quadratic (Lessard, Recht and Packard
// 2016), so elsewhere it is 1/L, and the ball is stopped when it rolls uphill.
func (r *run) heavyBall() {
	r.estimateCurvature()
	p, velocity := r.start(), r.vector()
	polyak := r.Step == 0 && r.Momentum == nil && r.Quadratic && r.L > 0 && r.Mu > 0
	switch {
	case polyak:
		r.Step = 4 / square(math.Sqrt(r.L)+math.Sqrt(r.Mu))
	case r.Step == 0:
		r.Step = 1 / cmp.Or(r.L, 1)
	}
	momentum := 0.99
	if r.Momentum != nil {
		momentum = *r.Momentum
	} else if r.Mu > 0 {
		momentum = square(1 - math.Sqrt(min(1, r.Step*r.Mu)))
	}
	for !r.doneAt(p) {
		if !polyak && !r.NoRestart && floats.Dot(p.gradient, velocity) > 0 {
			clear(velocity)
		}
		floats.Scale(momentum, velocity)
		floats.AddScaled(velocity, -r.Step, p.gradient)
		floats.Add(p.x, velocity)
		r.evaluate(p)
	}
}
