package diagnose_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"thalweg/internal/testenv"
	"thalweg/train"
	"thalweg/train/diagnose"
	"thalweg/train/run"
)

func TestVerifyReplaysWithTheCure(t *testing.T) {
	testenv.Isolate(t)
	root := t.TempDir()
	for name, flags := range map[string]string{
		"rate":   "model=tanh-net data=demo lr=1.5 steps=100",
		"warmup": "model=tanh-net data=demo opt=adam lr=0.5 steps=30",
		"clip":   "model=logreg data=classes-outlier opt=sgd batch=32 steps=300",
		"faster": "model=logreg data=demo opt=sgd lr=1e-4 steps=100",
		"decay":  "model=logreg data=demo opt=sgd lr=0.5 batch=4 schedule=constant steps=1000",
		"stop":   "model=logreg data=classes-few lr=0.05 steps=200",
		"batch":  "model=logreg data=demo batch=2048 steps=100",
	} {
		t.Run(name, func(t *testing.T) {
			dir := trained(t, root, flags)
			before, err := os.ReadFile(filepath.Join(dir, run.MetricsFile))
			check(t, err)
			d, err := train.Verify(t.Context(), dir, train.Settings{Threads: new(1)}, nil)
			check(t, err)
			if len(d.Findings) != 1 || !d.Findings[0].Verdict.Helped || !strings.HasPrefix(d.Findings[0].Verdict.Run, dir+"-verify-") {
				t.Fatal(d)
			}
			if after, _ := os.ReadFile(filepath.Join(dir, run.MetricsFile)); string(after) != string(before) {
				t.Error("the run itself has changed")
			}
		})
	}
}

func TestVerifyStartsFromACheckpointBeforeTheTrouble(t *testing.T) {
	testenv.Isolate(t)
	dir := trained(t, "", "model=tanh-net data=demo lr=3 warmup=400 steps=600 save-every=100")
	d, err := train.Verify(t.Context(), dir, train.Settings{Threads: new(1), Out: new(t.TempDir())}, nil)
	check(t, err)
	f := d.Findings[0]
	if v := f.Verdict; v.From == 0 || v.From >= f.Step || !v.Helped {
		t.Fatal(d)
	}
	original, err := train.Examine(dir)
	check(t, err)
	replay, err := train.Examine(f.Verdict.Run)
	check(t, err)
	if got, want := replay.Rows[0].Metrics["loss"], original.Rows[f.Verdict.From].Metrics["loss"]; got != want {
		t.Errorf("the replay starts at a loss of %v, and the run had %v there", got, want)
	}
}

// falling is a run whose loss follows a formula.
func falling(steps int, loss func(step float64) float64) diagnose.Run {
	r := diagnose.Run{Dir: "runs/a b", Status: run.Finished, Settings: map[string]any{"opt": "sgd", "lr": 1e-4, "batch": 64}}
	for step := range steps + 1 {
		r.Rows = append(r.Rows, run.Row{Step: step, Metrics: map[string]float64{"loss": loss(float64(step)), "lr": 1e-4, "grad_norm": 1}})
	}
	return r
}

func TestACureThatDoesHarmHasNotHelped(t *testing.T) {
	original := falling(100, func(step float64) float64 { return 2 - step/1e4 })
	f := original.Diagnose().Findings[0]
	diverged := falling(50, func(float64) float64 { return 1 })
	diverged.Status = run.Diverged
	for _, replay := range []diagnose.Run{original, falling(100, func(float64) float64 { return 2 }), diverged} {
		if v := f.Judge(original, replay); v.Helped {
			t.Error(v)
		}
	}
}

func TestAnyMetricsGiveADiagnosis(t *testing.T) {
	value := rapid.OneOf(rapid.Float64Range(0, 3), rapid.Float64(), rapid.SampledFrom([]float64{0, 1, math.NaN()}))
	rapid.Check(t, func(t *rapid.T) {
		r := falling(rapid.IntRange(-1, 70).Draw(t, "steps"), func(float64) float64 { return 1 })
		r.Status = rapid.SampledFrom([]run.Status{run.Finished, run.Diverged, diagnose.Unfinished}).Draw(t, "status")
		for _, row := range r.Rows {
			names := rapid.SampledFrom(strings.Fields("loss lr grad_norm val_loss grad_variance sharpness stability_limit"))
			for _, name := range rapid.SliceOfN(names, 0, 4).Draw(t, "names") {
				row.Metrics[name] = value.Draw(t, name)
			}
		}
		if _, err := json.Marshal(r.Diagnose()); err != nil {
			t.Fatal(err)
		}
	})
}

func ExampleRun_Diagnose() {
	r := falling(100, func(step float64) float64 { return 2 - step/1e4 })
	for _, f := range r.Diagnose().Findings {
		fmt.Println(f.Trouble, f.Change)
	}
	// Output: plateau --lr 0.001
}
