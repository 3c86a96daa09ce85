package study_test

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"thalweg/internal/testenv"
	"thalweg/internal/usage"
	"thalweg/labs/internal/study"
	"thalweg/labs/lab"
	"thalweg/train"
	"thalweg/train/run"
	"thalweg/train/sweep"
	"thalweg/train/sweep/search"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func set(changes ...string) study.Flags { return study.Flags{Flags: sweep.Flags{Set: changes}} }

func TestBadFlagsAreRefusedByName(t *testing.T) {
	for word, f := range map[string]study.Flags{
		"tinystories-10m": {Model: "tinystories10m"}, "--model": set("model=mlp"), "own clip": set("space.clip=[0,1]"),
		"own metric": set("metric=loss"), "key=value": set("steps"), "warmup": set("warmpu=5"),
	} {
		if err := f.Check("clip"); !usage.Is(err) || !strings.Contains(err.Error(), word) {
			t.Errorf("%+v: got %v, which lacks %q", f, err, word)
		}
	}
	if _, err := (study.Flags{Model: "tinystories-1m"}).Open(&lab.Notebook{Quick: true}); !usage.Is(err) {
		t.Errorf("--quick with --model: got %v", err)
	}
}

// chain tunes SGD with one rate that diverges, and follows with two trials of which the better is second.
func chain(ctx context.Context, dir string) (study.Tuning, []sweep.Trial) {
	text := filepath.Join(dir, "story.txt")
	var stories strings.Builder
	for i := range 300 {
		fmt.Fprintf(&stories, "Once there were %d cats, and they all sat on one mat.<|endoftext|>", i)
	}
	must(0, os.WriteFile(text, []byte(stories.String()), 0o666))
	f := set("steps=12", "width=8", "opt=sgd", "clip=0")
	f.Data = text
	s := must(f.Open(&lab.Notebook{Quick: true, Dir: dir}))
	results := must(s.Tune(ctx, sweep.Spec{Space: sweep.Space{"lr": search.Choice(1e9, 0.3, 0.001)}}))
	tuning := must(s.Tuning("SGD", results.Trials))
	return tuning, must(s.Follow(ctx, "next", []int{0, 1}, sweep.Values{"lr": 0.3, "eval-every": 4}, []sweep.Values{{"lr": 0.001}, {"name": "best"}}))
}

func TestAChainOfSweeps(t *testing.T) {
	testenv.Isolate(t)
	dir := t.TempDir()
	tuning, trials := chain(t.Context(), dir)
	if losses := tuning.Losses(); !slices.Equal(tuning.Rates, []float64{0.001, 0.3, 1e9}) || tuning.Rate != 0.3 || tuning.AtEdge() || !math.IsInf(losses[2], 1) {
		t.Fatalf("rates %v, losses %v, best %v", tuning.Rates, losses, tuning.Rate)
	}
	for i, trial := range trials {
		if got, want := trial.Runs[0].Metrics["val_loss"], tuning.Losses()[i]; got != want {
			t.Errorf("entry %d ends at %v, and its twin in the first sweep at %v", i, got, want)
		}
	}
	if s := must(train.ReadSettings(filepath.Join(trials[1].Runs[1].Dir, run.ConfigFile))); *s.Width != 8 || *s.Steps != 12 || *s.Seed != 1 {
		t.Errorf("--set did not reach the second sweep: width %d, %d steps", *s.Width, *s.Steps)
	}
	curve := must(study.Curve("", 0, trials[1], "val_loss"))
	if !slices.Equal(curve.X, []float64{4, 8, 12}) || curve.Low[2] != trials[1].Min || curve.High[2] != trials[1].Max {
		t.Errorf("got %+v", curve)
	}

	_, again := chain(t.Context(), dir)
	if was, now := trials[1].Runs[0].Seconds, again[1].Runs[0].Seconds; was != now {
		t.Errorf("a finished run was trained again: it took %v seconds, and then %v", was, now)
	}
	must(sweep.ReadSpec(filepath.Join(dir, "next", sweep.SpecFile)))
}

func ExampleStudy_Rates() {
	s := must(study.Flags{Model: "tinystories-10m"}.Open(&lab.Notebook{}))
	fmt.Println(must(s.Rates("adamw"))["lr"].Values)
	// Output: [0.00025 0.0005 0.001 0.002 0.004]
}
