package reddi

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"thalweg/internal/reference"
	"thalweg/internal/usage"
	"thalweg/labs/lab"
	"thalweg/optimizers"
)

type recordedRun struct {
	FirstX        []float64 `json:"first_x"`
	X             []float64 `json:"x"`
	AverageRegret []float64 `json:"average_regret"`
	Above         *int      `json:"settles_above_0.9"`
	Below         *int      `json:"settles_below_-0.9"`
}

type recordedCase struct {
	C, Alpha, Beta1, Beta2, X1 float64
	Checkpoints                []int
	Paper, Torch               map[string]recordedRun
	SpikeCount                 int   `json:"spike_count"`
	FirstSpikes                []int `json:"first_spikes"`
}

type recorded struct {
	Theorem    []recordedCase
	Periodic   recordedCase `json:"figure_periodic"`
	Stochastic recordedCase `json:"figure_stochastic"`
}

func compare(t *testing.T, p problem, m method, c recordedCase, want recordedRun, tolerance float64) {
	t.Helper()
	reference.AllClose(t, "hyperparameters", []float64{p.alpha, p.beta1, p.beta2, float64(p.steps)},
		[]float64{c.Alpha, c.Beta1, c.Beta2, float64(slices.Max(c.Checkpoints))}, 1e-15)
	first := []int{1, 2, 3, 4, 5, 6, 7, 8, 9}
	tracks, err := play(t.Context(), p, m, append(first, c.Checkpoints...))
	if err != nil {
		t.Fatal(err)
	}
	got := tracks[0]
	reference.AllClose(t, m.key+" x", got.x, append(want.FirstX, want.X...), tolerance)
	reference.AllClose(t, m.key+" regret", got.averageRegret[len(first):], want.AverageRegret, tolerance)
	if settled := valueOr(want.Above, valueOr(want.Below, p.steps+1)); got.settled != settled {
		t.Errorf("%s settles at %d, want %d", m.key, got.settled, settled)
	}
}

func TestTheoremMatchesTheReference(t *testing.T) {
	// PyTorch's rules, which correct the bias, fare no better.
	torch := func(p problem) []optimizers.Rule {
		adam := optimizers.Adam{Beta2: p.beta2, Eps: 1e-8}
		return []optimizers.Rule{adam, optimizers.RMSProp{Beta2: p.beta2, Eps: 1e-8}, optimizers.AMSGrad(adam), optimizers.AdaGrad{Eps: 1e-10}}
	}
	cases := reference.JSON[recorded](t, "reddi").Theorem
	if len(cases) == 0 {
		t.Fatal("no cases")
	}
	for _, c := range cases {
		t.Run(fmt.Sprintf("C=%g,x=%g", c.C, c.X1), func(t *testing.T) {
			p := theorem(c.C, c.Alpha, 3000)
			p.start = c.X1
			for i, m := range p.methods() {
				compare(t, p, m, c, c.Paper[m.key], 1e-9)
				m.rule = torch(p)[i]
				compare(t, p, m, c, c.Torch[m.key], 1e-9)
			}
		})
	}
}

func TestFigureMatchesTheReference(t *testing.T) {
	want := reference.JSON[recorded](t, "reddi")
	for _, c := range []struct {
		problem
		recordedCase
	}{{periodic(false), want.Periodic}, {stochastic(false, 1), want.Stochastic}} {
		for _, m := range c.methods() {
			t.Run(c.name+"/"+m.key, func(t *testing.T) {
				t.Parallel()
				compare(t, c.problem, m, c.recordedCase, c.Paper[m.key], 1e-7)
			})
		}
	}
}

func TestStreamMatchesTheReference(t *testing.T) {
	want, p := reference.JSON[recorded](t, "reddi").Stochastic, stochastic(false, 1)
	var spikes []int
	for step := 1; step <= p.steps; step++ {
		if p.gradient(0, step) == large {
			spikes = append(spikes, step)
		}
	}
	if len(spikes) != want.SpikeCount || !slices.Equal(spikes[:10], want.FirstSpikes) {
		t.Errorf("%d spikes, from %v; want %d, from %v", len(spikes), spikes[:10], want.SpikeCount, want.FirstSpikes)
	}
}

func TestSeedsRunSideBySideUndisturbed(t *testing.T) {
	together := stochastic(true, 3)
	alone := stochastic(true, 1)
	alone.gradient = func(_, t int) float64 { return together.gradient(2, t) }
	m, stops := together.methods()[2], []int{5000}
	all, err := play(t.Context(), together, m, stops)
	one, errAlone := play(t.Context(), alone, m, stops)
	if err := errors.Join(err, errAlone); err != nil {
		t.Fatal(err)
	}
	if all[2].x[0] != one[0].x[0] || all[2].x[0] == all[0].x[0] {
		t.Errorf("seed 2 ends at %v beside others and at %v alone; seed 0 at %v", all[2].x, one[0].x, all[0].x)
	}
}

func TestFlagsGiveTheReferenceResults(t *testing.T) {
	for _, c := range reference.JSON[recorded](t, "reddi").Theorem {
		if c.X1 != 0 {
			continue
		}
		o, err := lab.Run(t.Context(), "reddi", "", &Lab{C: &c.C, Alpha: &c.Alpha, Steps: new(3000)}, lab.Options{Out: t.TempDir()}, nil)
		if err != nil {
			t.Fatal(err, "\n", o)
		}
		if len(o.Results) != len(c.Paper) {
			t.Errorf("the theorem did not run alone: %v", o.Results)
		}
		for key, want := range c.Paper {
			got := o.Results[key].(result)
			reference.AllClose(t, key, []float64{got.X, got.AverageRegret}, []float64{want.X[2], want.AverageRegret[2]}, 1e-9)
		}
	}
}

func TestTooFewStepsFailTheClaims(t *testing.T) {
	for _, steps := range []int{1, 2, 12} {
		if _, err := lab.Run(t.Context(), "reddi", "", &Lab{Steps: &steps}, lab.Options{Out: t.TempDir()}, nil); !errors.Is(err, lab.ErrClaimFailed) {
			t.Errorf("%d steps: got %v", steps, err)
		}
	}
}

func TestBadFlagsAreRefused(t *testing.T) {
	for _, l := range []Lab{{C: new(2.0)}, {C: new(math.NaN())}, {C: new(math.Inf(1))}, {Alpha: new(0.0)}, {Alpha: new(math.NaN())}, {Steps: new(0)}} {
		if err := l.Validate(); !usage.Is(err) {
			t.Errorf("%+v: got %v", l, err)
		}
	}
}

func TestStopsWhenCanceled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := lab.Run(ctx, "reddi", "", &Lab{Steps: new(1_000_000_000)}, lab.Options{Out: t.TempDir()}, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
