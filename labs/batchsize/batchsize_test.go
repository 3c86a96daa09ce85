package batchsize

import (
	"context"
	"fmt"
	"log"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"thalweg/internal/plot"
	"thalweg/internal/testenv"
	"thalweg/internal/usage"
	"thalweg/labs/lab"
	"thalweg/train/run"
)

func TestFitFindsTheCriticalBatch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		fewest, critical := rapid.Float64Range(1, 1e5).Draw(t, "fewest"), rapid.Float64Range(0.5, 5000).Draw(t, "critical")
		batches := []float64{2, 8, 32, 512}
		var steps []float64
		for _, b := range batches {
			steps = append(steps, fewest+fewest*critical/b)
		}
		if got := fit(batches, steps); !(math.Abs(got.critical/critical-1) < 1e-6 && math.Abs(got.fewest/fewest-1) < 1e-6 && got.misfit < 1e-6) {
			t.Fatalf("got %+v", got)
		}
	})
	for _, steps := range [][]float64{{900, 400, 150}, {100, 110, 120}} {
		if got := fit([]float64{1, 2, 4}, steps); !math.IsNaN(got.critical) {
			t.Errorf("steps %v have no bend, and got %+v", steps, got)
		}
	}
}

func TestStepsToTheTarget(t *testing.T) {
	losses := plot.Series{X: []float64{10, 20, 30, 40, 50}, Y: []float64{5, 3, 4, 2, math.NaN()}}
	for target, want := range map[float64]float64{5: 10, 3.5: 17.5, 2.5: 37.5, 2: 40, 1: math.Inf(1)} {
		if got := stepsTo(target, losses); got != want {
			t.Errorf("loss %v is reached at step %v, and got %v", target, want, got)
		}
	}
	if least, median := lowest(losses), medianUntil(30, losses); least != 2 || median != 4 {
		t.Errorf("got the least value %v, and the median %v", least, median)
	}
}

func TestBadFlagsAreRefused(t *testing.T) {
	for _, l := range []Lab{{Batches: []int{4, 4, 8}}, {Batches: []int{0, 4, 8}}, {TargetLoss: new(math.NaN())}, {TargetLoss: new(0.0)}} {
		if err := l.Validate(); !usage.Is(err) {
			t.Errorf("%+v: got %v", l, err)
		}
	}
}

func TestOnRealText(t *testing.T) {
	l := Lab{Batches: []int{32, 2, 8}}
	l.Data, l.Set = testenv.Data(t, "tinystories", "train-sample-c.txt"), []string{"steps=24", "opt=momentum", "lr=0.1"}
	testenv.Isolate(t)
	options := lab.Options{Quick: true, Out: t.TempDir()}
	perform := func() (*lab.Outcome, error) { return lab.Run(t.Context(), "batch-size", "", &l, options, nil) }
	first, err := perform()
	if first == nil {
		t.Fatal(err)
	}
	batches := first.Results["batches"].([]outcome)
	for i, o := range batches {
		if o.Tokens != o.Steps*16*2*[]run.Float{1, 4, 16}[i] || !(o.Seconds > 0) || i > 0 && o.MemoryBytes <= batches[i-1].MemoryBytes {
			t.Errorf("got %+v", o)
		}
	}
	for target, advice := range map[float64]string{0.5: "give a higher one", 50: "give a lower"} {
		l.TargetLoss = &target
		if _, err := perform(); !usage.Is(err) || !strings.Contains(err.Error(), advice) {
			t.Errorf("target %v: got %v", target, err)
		}
	}
}

func Example() {
	l := &Lab{Batches: []int{8, 32, 128, 512}}
	l.Model, l.On = "tinystories-10m", "slurm"
	outcome, err := lab.Run(context.Background(), "batch-size", "", l, lab.Options{}, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(outcome.Results["critical_batch"], outcome.Results["noise_scale"])
}
