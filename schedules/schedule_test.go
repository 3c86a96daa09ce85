package schedules_test

import (
	"fmt"
	"math"
	"testing"

	"thalweg/internal/reference"
	"thalweg/internal/usage"
	"thalweg/schedules"
)

func rates(s schedules.Schedule, steps int) (all []float64) {
	for step := range steps {
		all = append(all, s.Rate(step))
	}
	return all
}

func TestCosineMatchesPyTorch(t *testing.T) {
	cases := reference.JSON[struct {
		Schedules []struct {
			LR, Floor     float64
			Warmup, Total int
			Rates         []float64
		}
	}](t, "optimizers").Schedules
	if len(cases) == 0 {
		t.Fatal("the reference file has no schedules")
	}
	for _, c := range cases {
		s := schedules.Schedule{Shape: schedules.Cosine, Peak: c.LR, Floor: c.Floor, Warmup: c.Warmup, Steps: c.Total}
		reference.AllClose(t, fmt.Sprintf("%+v", s), rates(s, c.Total+1), c.Rates, 1e-14)
	}
}

func TestShapes(t *testing.T) {
	// Steps 0 to 3 warm up, and the other 20 follow the shape.
	steps := []int{0, 3, 4, 13, 14, 19, 20, 22, 24, 99, 1e6}
	for shape, want := range map[schedules.Shape][]float64{
		schedules.Constant:          {25, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100},
		schedules.Linear:            {25, 100, 100, 55.9, 51, 26.5, 21.6, 11.8, 2, 2, 2},
		schedules.WarmupStableDecay: {25, 100, 100, 100, 100, 100, 100, 51, 2, 2, 2},
		schedules.Step:              {25, 100, 100, 100, 10, 2, 2, 2, 2, 2, 2},
		schedules.InverseSqrt: {
			25, 100, 200 / math.Sqrt(5), 200 / math.Sqrt(14), 200 / math.Sqrt(15), 200 / math.Sqrt(20),
			200 / math.Sqrt(21), 200 / math.Sqrt(23), 40, 20, 2,
		},
	} {
		s := schedules.Schedule{Shape: shape, Peak: 100, Floor: 2, Warmup: 4, Steps: 24}
		for i, step := range steps {
			reference.Close(t, fmt.Sprint(shape, " at step ", step), s.Rate(step), want[i], 1e-14)
		}
	}
	s := schedules.Schedule{Shape: schedules.Step, Peak: 100, Steps: 4}
	reference.AllClose(t, "steps without a floor", rates(s, 5), []float64{100, 100, 10, 1, 1}, 1e-14)
}

// This includes a warmup of the whole run or more, and steps past the end.
func TestRatesRiseToThePeakAndFallToTheFloor(t *testing.T) {
	const peak, floor = 3e-3, 1e-3 / 3
	for _, shape := range schedules.Shapes() {
		for steps := range 24 {
			for warmup := range steps + 2 {
				s := schedules.Schedule{Shape: shape, Peak: peak, Floor: floor, Warmup: warmup, Steps: steps}
				if err := s.Validate(); err != nil {
					t.Fatal(err)
				}
				all, last := append(rates(s, 3*steps+2), s.Rate(math.MaxInt)), peak
				if warmup > 0 {
					reference.AllCloseRelative(t, "the warmup's ends", []float64{all[0], all[warmup-1]}, []float64{peak / float64(warmup), peak}, 1e-15)
				}
				for i, rate := range all[warmup:] {
					if !(floor <= rate && rate <= last) {
						t.Fatalf("%+v: step %d has rate %v after %v", s, warmup+i, rate, last)
					}
					last = rate
				}
			}
		}
	}
}

func TestBadSchedulesAreRefused(t *testing.T) {
	const cosine = schedules.Cosine
	for _, s := range []schedules.Schedule{
		{Peak: 1}, {Shape: "cos", Peak: 1},
		{Shape: cosine, Peak: -1}, {Shape: cosine, Peak: math.NaN()}, {Shape: cosine, Peak: math.Inf(1)},
		{Shape: cosine, Peak: 1, Floor: -1}, {Shape: cosine, Peak: 1, Floor: math.NaN()}, {Shape: cosine, Peak: 1, Floor: 2},
		{Shape: cosine, Peak: 1, Warmup: -1}, {Shape: cosine, Peak: 1, Steps: -1},
	} {
		if err := s.Validate(); !usage.Is(err) {
			t.Errorf("%+v gives the error %v", s, err)
		}
	}
	if zero := (schedules.Schedule{Shape: cosine, Steps: 5}); zero.Validate() != nil || zero.Rate(2) != 0 {
		t.Error("a rate of 0 is not honoured")
	}
}

func TestScaling(t *testing.T) {
	for scaling, want := range map[schedules.Scaling]float64{schedules.NoScaling: 1, schedules.LinearScaling: 0.25, schedules.SqrtScaling: 0.5} {
		if got, err := scaling.Factor(8, 32); got != want || err != nil {
			t.Errorf("%s: got %v, %v, want %v", scaling, got, err, want)
		}
	}
	if _, err := schedules.Scaling("cubic").Factor(8, 32); !usage.Is(err) {
		t.Errorf("an unknown scaling gives the error %v", err)
	}
	if _, err := schedules.LinearScaling.Factor(8, 0); !usage.Is(err) {
		t.Errorf("a base batch of 0 gives the error %v", err)
	}
}
