package constrained

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"

	"thalweg/autograd"
	"thalweg/optimizers/saddle"
)

// search minimizes a function of the point by line searches on the host. The
// device computes values, gradients and projections.
type search struct {
	device                     autograd.Device
	point, value, gradient     *autograd.Variable
	evaluation, freeze, within autograd.Program // the last two may be nil

	err error // the device's first, since gonum's callbacks return none
}

func newSearch(device autograd.Device, p Problem, l lagrangian, function *autograd.Value) (s *search, err error) {
	x := p.Point.Value()
	s = &search{
		device: device, point: p.Point,
		value: autograd.NewVariable("value", autograd.Float, 1), gradient: autograd.NewVariable("gradient", autograd.Float, x.Size()),
	}
	compile := func(assignments ...autograd.Assignment) (program autograd.Program) {
		if err == nil {
			program, err = device.Compile(assignments...)
		}
		return program
	}
	gradient := saddle.Gradients(function, []*autograd.Variable{p.Point}, []*autograd.Variable{s.gradient})
	s.evaluation = compile(append(gradient, s.value.Value().Assign(function))...)
	if l.offset != nil {
		s.freeze = compile(l.offset.Value().Assign(l.actual.Sub(l.smooth)))
	}
	if set := p.Within; set != nil {
		if mirror, ok := set.(saddle.Mirror); ok {
			set = mirror.Euclidean()
		}
		projections := []autograd.Assignment{x.Assign(set.Project(x))}
		if p.Layout != nil {
			projections = nil
			for _, slot := range p.Layout.Slots() {
				projections = append(projections, slot.In(x).Assign(set.Project(slot.In(x))))
			}
		}
		s.within = compile(projections...)
	}
	return s, err
}

func (s *search) read(v *autograd.Variable) []float64 {
	numbers, err := autograd.ReadFloats(s.device, v)
	s.err = cmp.Or(s.err, err)
	return numbers
}

// run moves the point to x, and runs a program there unless it is nil.
func (s *search) run(program autograd.Program, x []float64) {
	if s.err = cmp.Or(s.err, autograd.WriteFloats(s.device, s.point, x)); program != nil && s.err == nil {
		s.err = program.Run()
	}
}

// evaluate counts what is not a number as infinite, so that a line search backs away from it.
func (s *search) evaluate(x []float64) (value float64, gradient []float64) {
	s.run(s.evaluation, x)
	if value = s.read(s.value)[0]; math.IsNaN(value) {
		value = math.Inf(1)
	}
	return value, s.read(s.gradient)
}

// direction is P(x - length gradient) - x.
func (s *search) direction(x, gradient []float64, length float64) []float64 {
	d := floats.ScaleTo(make([]float64, len(x)), -length, gradient)
	if s.within == nil {
		return d
	}
	floats.Add(d, x)
	s.run(s.within, d)
	return floats.SubTo(d, s.read(s.point), x)
}

// start returns the point, after fixing the offsets of the true constraints there.
func (s *search) start() []float64 {
	x := s.read(s.point)
	s.run(s.freeze, x)
	return x
}

// stationarity is the largest element of the projected gradient. It may move the point.
func (s *search) stationarity() (float64, error) {
	x := s.start()
	_, gradient := s.evaluate(x)
	if floats.HasNaN(gradient) {
		return math.NaN(), s.err
	}
	return floats.Norm(s.direction(x, gradient, 1), math.Inf(1)), s.err
}

// minimum is where a search ended. It has settled if it did not run out of iterations.
type minimum struct {
	x       []float64
	value   float64
	settled bool
}

// patience is how many iterations may pass without progress above rounding.
const patience = 10

// minimize moves the point downhill as far as the device's precision can tell.
func (s *search) minimize(ctx context.Context, iterations int) (minimum, error) {
	method := s.quasiNewton
	if s.within != nil {
		method = s.spectral
	}
	found := method(ctx, s.start(), iterations)
	s.run(nil, found.x)
	return found, cmp.Or(s.err, context.Cause(ctx))
}

func (s *search) quasiNewton(ctx context.Context, start []float64, iterations int) minimum {
	at := slices.Clone(start)
	value, gradient := s.evaluate(at)
	first := minimum{start, value, false}
	visit := func(x []float64) {
		if !floats.Same(x, at) {
			copy(at, x)
			value, gradient = s.evaluate(x)
		}
	}
	// A line search that fails has reached the rounding, and the result has the best point so far.
	result, _ := optimize.Minimize(optimize.Problem{
		Func:   func(x []float64) float64 { visit(x); return value },
		Grad:   func(into, x []float64) { visit(x); copy(into, gradient) },
		Status: func() (optimize.Status, error) { return optimize.NotTerminated, cmp.Or(s.err, ctx.Err()) },
	}, start, &optimize.Settings{
		MajorIterations: iterations + 1, // the start counts as one
		FuncEvaluations: 100 + 10*iterations,
		Converger:       &optimize.FunctionConverge{Relative: rounding(s.device.Precision()), Iterations: patience},
	}, &optimize.LBFGS{GradStopThreshold: 1e-14})
	if result == nil || math.IsInf(first.value, 0) {
		return first
	}
	if result.F <= first.value {
		first.x, first.value = result.X, result.F
	}
	first.settled = result.Status != optimize.IterationLimit && result.Status != optimize.FunctionEvaluationLimit
	return first
}

// spectral is projected gradient descent with Barzilai and Borwein's step length,
// which may rise to the worst of its recent values (Birgin, Martínez and Raydan 2000).
func (s *search) spectral(ctx context.Context, x []float64, iterations int) minimum {
	s.run(s.within, x)
	x = s.read(s.point)
	value, gradient := s.evaluate(x)
	recent, length := slices.Repeat([]float64{value}, patience), 1.0
	for i := 0; i < iterations && s.err == nil && ctx.Err() == nil; i++ {
		d := s.direction(x, gradient, length)
		slope, worst := floats.Dot(gradient, d), floats.Max(recent)
		stalled := i >= patience && worst-floats.Min(recent) <= rounding(s.device.Precision())*math.Abs(value)
		if !(slope < 0) || stalled {
			return minimum{x, value, true}
		}
		next := floats.AddTo(make([]float64, len(x)), x, d)
		nextValue, nextGradient := s.evaluate(next)
		for halvings := 0; nextValue > worst+1e-4*slope; halvings++ {
			if halvings == 100 {
				return minimum{x, value, true}
			}
			floats.Scale(0.5, d)
			slope /= 2
			nextValue, nextGradient = s.evaluate(floats.AddTo(next, x, d))
		}
		if curvature := floats.Dot(d, nextGradient) - floats.Dot(d, gradient); curvature > 0 {
			length = floats.Dot(d, d) / curvature
		} else {
			length = min(10*length, 1e10)
		}
		x, value, gradient, recent[i%patience] = next, nextValue, nextGradient, nextValue
	}
	return minimum{x, value, false}
}
