package train_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"testing"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"thalweg/train"
	"thalweg/train/report"
	"thalweg/train/run"
)

// scripted is a stepper whose losses and gradient norms are given.
type scripted struct {
	losses, norms []float64
	updates       int
}

func (s *scripted) Measure(_ context.Context, step int) (loss, gradNorm float64, err error) {
	return s.losses[step], s.norms[step], nil
}

func (s *scripted) Update(int, float64) error {
	s.updates++
	return nil
}

func TestABadStepIsNeverApplied(t *testing.T) {
	const never = -1
	ones := []float64{1, 1, 1}
	for _, c := range []struct {
		losses, norms []float64
		at            int
	}{
		{[]float64{5, 4999, 5000}, ones, 2},
		{[]float64{0.01, 999, 1000}, ones, 2},
		{[]float64{5, 4999, -1e9}, []float64{1, 1e30, 0}, never},
		{[]float64{math.NaN(), 1, 1}, ones, 0},
		{[]float64{1, math.Inf(-1), 1}, ones, 1},
		{ones, []float64{1, math.Inf(1), 1}, 1},
		{ones, []float64{1, math.NaN(), 1}, 1},
	} {
		stepper := &scripted{losses: c.losses, norms: c.norms}
		loop := train.Loop{Stepper: stepper, Rate: func(int) float64 { return 1 }}
		err := loop.Run(t.Context(), 2)
		if c.at == never {
			check(t, err)
		} else if d, ok := errors.AsType[*train.Divergence](err); !ok || d.Step != c.at || stepper.updates != c.at {
			t.Errorf("%v: got %v after %d updates", c, err, stepper.updates)
		}
	}
}

// diverge runs what must diverge, and checks the record that it leaves.
func diverge(t *testing.T, s train.Settings, options train.Options) (*train.Divergence, run.Summary) {
	t.Helper()
	summary, err := train.Run(t.Context(), s, options)
	d, ok := errors.AsType[*train.Divergence](err)
	if !ok {
		t.Fatalf("got %v, want a divergence", err)
	}
	var stored map[string]any
	check(t, json.Unmarshal(read(t, *s.Out, run.SummaryFile), &stored))
	contains(t, string(read(t, *s.Out, report.File)), d.Tensor, "diverged")
	logged := rows(t, *s.Out)
	if stored["status"] != "diverged" || stored["steps"] != float64(d.Step) || stored["tensor"] != d.Tensor || logged[len(logged)-1].Step != d.Step {
		t.Errorf("%v left %v and %d rows", d, stored, len(logged))
	}
	return d, summary
}

// twoSums is mean((a-x)²) + mean((b-y)²). From the given step on, y is NaN, which spares the gradient of a.
func twoSums(spoilt int) *train.Graph {
	g := gorgonia.NewGraph()
	vector := func(name string) *gorgonia.Node {
		return gorgonia.NewVector(g, tensor.Float64, gorgonia.WithShape(2), gorgonia.WithName(name), gorgonia.WithInit(gorgonia.Zeroes()))
	}
	distance := func(u, v *gorgonia.Node) *gorgonia.Node {
		return gorgonia.Must(gorgonia.Mean(gorgonia.Must(gorgonia.Square(gorgonia.Must(gorgonia.Sub(u, v))))))
	}
	a, b, x, y := vector("a"), vector("b"), vector("x"), vector("y")
	return &train.Graph{
		Loss: gorgonia.Must(gorgonia.Add(distance(a, x), distance(b, y))), Weights: gorgonia.Nodes{a, b}, Inputs: gorgonia.Nodes{x, y},
		Fill: func(step int, inputs []*tensor.Dense) error {
			inputs[0].Float64s()[0], inputs[1].Float64s()[1] = 1, float64(step)
			if step >= spoilt {
				inputs[1].Float64s()[1] = math.NaN()
			}
			return nil
		},
	}
}

func TestANaNInABatchEndsTheRunThereWithItsWeights(t *testing.T) {
	const k = 4
	bad, good := flags(t, "steps=10 lr=0.1 log-every=3"), flags(t, fmt.Sprint("steps=10 lr=0.1 stop-after=", k))
	bad.Out, good.Out = new(t.TempDir()), new(t.TempDir())
	spoilt, sound := twoSums(k), twoSums(math.MaxInt)
	d, _ := diverge(t, bad, train.Options{Graph: spoilt})
	if d.Step != k || d.Tensor != "b" {
		t.Errorf("got %v", d)
	}
	_, err := train.Run(t.Context(), good, train.Options{Graph: sound})
	check(t, err)
	sameWeights(t, *bad.Out, *good.Out)
	if got, want := spoilt.Weights[1].Value().(*tensor.Dense), sound.Weights[1].Value(); !got.Eq(want) || got.Float64s()[1] == 0 {
		t.Errorf("the node holds %v, want %v", got, want)
	}
}

func TestWeightsThatAnUpdateSpoiltAreRecovered(t *testing.T) {
	for pairs, earliest := range map[string]int{
		"lr=1e39 dtype=f32 warmup=0":                     1, // The weights overflow.
		"lr=100 warmup=100% clip=0 opt=momentum":         3, // The loss passes its limit.
		"lr=100 warmup=100% clip=0 opt=sgd save-every=1": 3,
		"lr=100 warmup=100% opt=adam save-every=2":       3,
	} {
		t.Run(pairs, func(t *testing.T) {
			bad := tiny(t, "steps=60 "+pairs)
			d, summary := diverge(t, bad, train.Options{})
			saved := int(summary.Metrics["saved_step"])
			if d.Step < earliest || d.Tensor == "" || saved < d.Step-1 || earliest == 1 && saved != 0 {
				t.Fatalf("got %v, with step %d saved", d, saved)
			}
			good := tiny(t, fmt.Sprintf("steps=60 stop-after=%d %s", saved, pairs))
			mustRun(t, good)
			sameWeights(t, *bad.Out, *good.Out)

			if again, _ := diverge(t, bad, train.Options{}); again.Step != d.Step {
				t.Errorf("continued, the run diverged at %d, not %d", again.Step, d.Step)
			}
			sameWeights(t, *bad.Out, *good.Out)
		})
	}
}
