package amsgrad

import (
	"context"
	"fmt"
	"log"
	"path/filepath"
	"testing"

	"thalweg/internal/reference"
	"thalweg/internal/testenv"
	"thalweg/internal/usage"
	"thalweg/labs/lab"
	"thalweg/train/sweep"
)

func TestPairedDifference(t *testing.T) {
	// The differences have a deviation of 0.1, and Student's t with 2 degrees of freedom is 4.302653 at 97.5%.
	got := pairedDifference([]float64{0.5, 0.7, 0.9}, []float64{0.4, 0.5, 0.6})
	reference.AllClose(t, "mean and margin", []float64{float64(got.Mean), float64(got.Margin)}, []float64{0.2, 0.2484138}, 1e-7)
}

func TestRatesAreChosenApartFromTheTestSplit(t *testing.T) {
	l := Lab{A9a: testenv.Data(t, "a9a"), Only: "a9a", Flags: sweep.Flags{Set: []string{"steps=150", "lr=[0.00001,0.1]"}}}
	testenv.Isolate(t)
	outcome, err := lab.Run(t.Context(), "amsgrad", "", &l, lab.Options{Out: t.TempDir(), Seeds: new(2)}, nil)
	if outcome == nil {
		t.Fatal(err)
	}
	tuned, err := sweep.Open(filepath.Join(outcome.Out, "a9a-tuning"))
	if err != nil {
		t.Fatal(err)
	}
	results := outcome.Results["a9a"].(map[string]any)
	for _, o := range optimizers {
		got, metrics := results[o.key].(result), tuned.Where(sweep.Values{"opt": o.key, "lr": 0.1})[0].Runs[0].Metrics
		if got.Rate != 0.1 || !got.AtEdge || len(got.Accuracies) != 2 || got.Accuracy < 0.83 {
			t.Fatalf("%s: %+v", o.name, got)
		}
		if first := float64(got.Accuracies[0]); first != metrics["test_accuracy"] || first == metrics["val_accuracy"] {
			t.Errorf("%s reports %v, from a run with %v", o.name, first, metrics)
		}
	}
}

func TestRefusals(t *testing.T) {
	testenv.Isolate(t)
	set := func(changes ...string) sweep.Flags { return sweep.Flags{Set: changes} }
	for _, c := range []struct {
		lab   Lab
		seeds int
	}{{Lab{Only: "cifar"}, 3}, {Lab{Flags: set("steps")}, 3}, {Lab{}, 1}, {Lab{A9a: "mine"}, 3}, {Lab{Flags: set("opt=adam", "lr=0.1", "steps=1")}, 3}} {
		if _, err := lab.Run(t.Context(), "amsgrad", "", &c.lab, lab.Options{Quick: true, Seeds: &c.seeds, Out: t.TempDir()}, nil); !usage.Is(err) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func Example() {
	l := &Lab{Only: "cifar10", Flags: sweep.Flags{Set: []string{"epochs=10", "batch=128"}}}
	outcome, err := lab.Run(context.Background(), "amsgrad", "", l, lab.Options{Seeds: new(5)}, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(outcome)
}
