package schedules

import (
	"math"
	"slices"

	"thalweg/internal/usage"
)

// Shape is the course of the rate after the warmup.
type Shape string

const (
	// Constant stays at the peak.
	Constant Shape = "constant"
	// Cosine follows half a cosine wave from the peak to the floor.
	Cosine Shape = "cosine"
	// Linear follows a straight line from the peak to the floor.
	Linear Shape = "linear"
	// WarmupStableDecay stays at the peak, and falls in a straight line to the
	// floor over the last fifth of the steps after the warmup.
	WarmupStableDecay Shape = "wsd"
	// Step divides the rate by 10 halfway through the steps after the warmup, and
	// again at three quarters.
	Step Shape = "step"
	// InverseSqrt falls as one over the square root of the step, whatever the
	// length of the run: peak sqrt(warmup/(step + 1)). No warmup counts as one step.
	InverseSqrt Shape = "inverse-sqrt"
)

// Shapes lists every Shape.
func Shapes() []Shape { return []Shape{Constant, Cosine, Linear, WarmupStableDecay, Step, InverseSqrt} }

// Schedule is the learning rate of each step of a run.
type Schedule struct {
	Shape Shape
	Peak  float64
	// Floor is the least rate after the warmup: a rate, not a ratio.
	Floor float64
	// Warmup is the number of steps that rise to the peak. The first has Peak/Warmup.
	Warmup int
	// Steps is the planned length of the run, the warmup included.
	Steps int
}

// Validate refuses a schedule whose rates would not be finite and 0 or more.
func (s Schedule) Validate() error {
	switch {
	case !slices.Contains(Shapes(), s.Shape):
		return usage.Errorf("the schedule is %q: give one of %v", s.Shape, Shapes())
	case !(s.Peak >= 0) || math.IsInf(s.Peak, 1):
		return usage.Errorf("the learning rate is %v: give a finite number that is 0 or more", s.Peak)
	case !(0 <= s.Floor && s.Floor <= s.Peak):
		return usage.Errorf("the minimum learning rate is %v: give a rate from 0 to the peak of %v", s.Floor, s.Peak)
	case s.Warmup < 0:
		return usage.Errorf("the warmup is %d steps: give 0 or more", s.Warmup)
	case s.Steps < 0:
		return usage.Errorf("the run is %d steps long: give 0 or more", s.Steps)
	}
	return nil
}

// Rate is the learning rate of a step, counted from 0. Past the planned end it
// keeps its last value, except under InverseSqrt, which goes on to the floor.
func (s Schedule) Rate(step int) float64 {
	if step < s.Warmup {
		return s.Peak * (float64(step+1) / float64(s.Warmup))
	}
	progress := 1.0
	if step < s.Steps {
		progress = float64(step-s.Warmup) / float64(s.Steps-s.Warmup)
	}
	aboveFloor := func(share float64) float64 { return min(s.Peak, s.Floor+(s.Peak-s.Floor)*share) }
	ofPeak := func(share float64) float64 { return max(s.Floor, s.Peak*share) }
	switch {
	case s.Shape == Cosine:
		return aboveFloor((1 + math.Cos(math.Pi*progress)) / 2)
	case s.Shape == Linear:
		return aboveFloor(1 - progress)
	case s.Shape == WarmupStableDecay && progress > 0.8:
		return aboveFloor((1 - progress) / 0.2)
	case s.Shape == Step && progress >= 0.75:
		return ofPeak(0.01)
	case s.Shape == Step && progress >= 0.5:
		return ofPeak(0.1)
	case s.Shape == InverseSqrt:
		return ofPeak(math.Sqrt(float64(max(s.Warmup, 1)) / (float64(step) + 1)))
	}
	return s.Peak
}
