package sweep_test

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"thalweg/train"
	"thalweg/train/run"
	"thalweg/train/sweep"
	"thalweg/train/sweep/search"
)

func table(t *testing.T, dir string) [][]string {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(read(t, dir, sweep.ResultsFile))).ReadAll()
	check(t, err)
	return rows
}

func TestWorkersDoNotChangeResults(t *testing.T) {
	ranges := "lr={min=1e-3,max=30,log=true}"
	for _, changes := range [][]string{
		{"method=hyperband", ranges},
		{"method=bayes", "trials=8", "parallel=2", "seeds=[3]", ranges},
	} {
		t.Run(changes[0], func(t *testing.T) {
			spec, two := parse(t, rungs, changes...), workers(2)
			two.Program = program(t)
			sameResults(t, perform(t, spec, two).Dir, perform(t, spec, workers(1)).Dir)
		})
	}
}

// repeat runs a command that the results give, and returns its folder.
func repeat(t *testing.T, command string) string {
	t.Helper()
	settings := train.Settings{Out: new(t.TempDir()), SharpnessEvery: new(0)}
	for pair := range slices.Chunk(strings.Fields(command)[1:], 2) {
		check(t, settings.Set(strings.TrimPrefix(pair[0], "--"), pair[1]))
	}
	_, err := train.Run(t.Context(), settings, train.Options{Brief: true})
	check(t, err)
	return *settings.Out
}

func TestHalving(t *testing.T) {
	results := perform(t, parse(t, rungs, "warmup=10%", "eval-every=10", "lr=[0.01,0.3,3000]"), workers(2))
	if rows := table(t, results.Dir); len(rows) != 1+6*2 || !results.Complete {
		t.Fatalf("6 trials of 2 seeds gave %d rows", len(rows)-1)
	}
	var statuses []sweep.Status
	for _, trial := range results.Trials {
		statuses = append(statuses, trial.Status)
		if kept := exists(trial.Runs[0].Dir, run.CheckpointsDir); kept != (trial.Status == sweep.Finished) {
			t.Errorf("trial %d is %s; its checkpoints are kept: %v", trial.ID, trial.Status, kept)
		}
	}
	if got := fmt.Sprint(statuses); got != "[finished finished eliminated eliminated diverged diverged]" {
		t.Errorf("the ranking is %s", got)
	}

	// Each rung is a prefix of the full schedule, for a trial that went on and for one that did not.
	for _, trial := range results.Trials[1:3] {
		whole, rows := read(t, repeat(t, results.Command(trial)), run.MetricsFile), read(t, trial.Runs[0].Dir, run.MetricsFile)
		if !strings.HasPrefix(whole, rows) || strings.Count(rows, "\n") != trial.Runs[0].Steps+1 {
			t.Errorf("trial %d logged\n%s\nwhich is no prefix of\n%s", trial.ID, rows, whole)
		}
	}

	// A promoted run continues, so it pays for each step once.
	var items float64
	for _, trial := range results.Trials {
		items += trial.Runs[0].Items + trial.Runs[1].Items
	}
	best := results.Trials[0]
	if last := results.Progress[len(results.Progress)-1]; last.Items != items || last.Best != best.Mean {
		t.Errorf("the progress ends at %v; expected %v items and %v", last, items, best.Mean)
	}
	a, b := best.Runs[0].Metrics["loss"], best.Runs[1].Metrics["loss"]
	if best.Mean != (a+b)/2 || best.Min != min(a, b) || math.Abs(best.Deviation-math.Abs(a-b)/math.Sqrt2) > 1e-15 {
		t.Errorf("losses %v and %v gave %+v", a, b, best)
	}
}

func TestBudgetInTokens(t *testing.T) {
	path := filepath.Join(t.TempDir(), "text.txt")
	var text strings.Builder
	for i := range 200 {
		fmt.Fprintf(&text, "the number %d comes before %d\n<|endoftext|>\n", i, i+1)
	}
	check(t, os.WriteFile(path, []byte(text.String()), 0o666))
	results := perform(t, sweep.Spec{
		Method: sweep.Halving, MinBudget: 256,
		Base:  sweep.Values{"data": path, "layers": 1, "width": 8, "heads": 1, "context": 8, "vocab": 260, "tokens": "0.768k"},
		Space: sweep.Space{"batch": search.Choice(2, 4, 8)},
	}, workers(1))
	for i, trial := range results.Trials {
		tokens := []float64{768, 256, 256}[i]
		if r := trial.Runs[0]; r.Items != tokens || float64(r.Steps) != tokens/8/trial.Settings.Float("batch") || results.Unit != "tokens" {
			t.Errorf("batch %v took %d steps, for %v %s", trial.Settings["batch"], r.Steps, r.Items, results.Unit)
		}
	}
}

// labelledRows writes a table whose label is the sign of its first column, or the opposite.
func labelledRows(t *testing.T, path string, flipped bool) {
	t.Helper()
	text := "x,z,label\n"
	for i := range 200 {
		x := float64(i%20) - 9.5
		text += fmt.Sprintf("%v,%d,%v\n", x, i%7, x > 0 != flipped)
	}
	check(t, os.WriteFile(path, []byte(text), 0o666))
}

func TestNeverChoosesOnTheTestSplit(t *testing.T) {
	data := t.TempDir()
	labelledRows(t, filepath.Join(data, "train.csv"), false)
	labelledRows(t, filepath.Join(data, "test.csv"), true)
	spec := parse(t, cheap, "data="+data, "lr=[0,0.1]", "metric=val_accuracy")
	o := workers(1)
	o.Out = t.TempDir()
	results := perform(t, spec, o)
	if best := results.Trials[0]; best.Settings.Float("lr") != 0.1 || best.Mean < 0.9 || !(best.MeanOf("test_accuracy") < 0.1) {
		t.Errorf("the best should be the one that learnt, and fails the test:\n%s", results)
	}
	contains(t, results.String(), "test_accuracy", "--holdout")

	labelledRows(t, filepath.Join(data, "train.csv"), true)
	_, err := sweep.Run(t.Context(), spec, o)
	refused(t, err, "other data")
}

// cancelling ends a sweep once a line of its log holds a word.
type cancelling struct {
	word   string
	cancel func()
}

func (c cancelling) Write(line []byte) (int, error) {
	if strings.Contains(string(line), c.word) {
		c.cancel()
	}
	return len(line), nil
}

func TestStopAndContinue(t *testing.T) {
	spec, o := parse(t, rungs), workers(1)
	ctx, cancel := context.WithCancel(t.Context())
	o.Out, o.Log, o.Program = t.TempDir(), cancelling{"0000-seed0", cancel}, program(t)
	results, err := sweep.Run(ctx, spec, o)
	if !errors.Is(err, context.Canceled) || results.Complete || results.Trials[0].Status != sweep.Paused {
		t.Fatalf("a stop gave %v and\n%s", err, results)
	}
	contains(t, read(t, o.Out, sweep.ReportFile), "unfinished")

	_, err = sweep.Run(t.Context(), parse(t, rungs, "steps=90", "lr=[0.1]"), o)
	refused(t, err, "base.steps: was 60, now 90", "space.lr: was [0.01, 0.3, 30], now [0.1]")

	// A copy of the folder continues too, with a torn record and another count of threads.
	moved := sweep.Options{Out: t.TempDir(), Flags: sweep.Flags{Set: []string{"threads=1"}}}
	check(t, os.CopyFS(moved.Out, os.DirFS(o.Out)))
	check(t, os.Truncate(filepath.Join(moved.Out, "records", "0-0000-seed0.json"), 20))
	sameResults(t, perform(t, spec, moved).Dir, perform(t, spec, workers(1)).Dir)
}

func TestOneLaunchAtATime(t *testing.T) {
	spec, o := parse(t, cheap), workers(1)
	var second error
	o.Out = t.TempDir()
	o.Log = cancelling{"0000-seed0", func() { _, second = sweep.Run(t.Context(), spec, sweep.Options{Out: o.Out}) }}
	perform(t, spec, o)
	refused(t, second, "another process")
}

func TestForeignFolderIsLeftAlone(t *testing.T) {
	out := t.TempDir()
	check(t, os.WriteFile(filepath.Join(out, sweep.ResultsFile), []byte("mine"), 0o666))
	_, err := sweep.Run(t.Context(), parse(t, cheap), sweep.Options{Out: out})
	if refused(t, err, "not a sweep's folder"); read(t, out, sweep.ResultsFile) != "mine" {
		t.Error("the file was changed")
	}
}

func TestMetricThatNoRunHasCanBeMended(t *testing.T) {
	o := workers(1)
	o.Out = t.TempDir()
	_, err := sweep.Run(t.Context(), parse(t, cheap, "metric=perplexity"), o)
	refused(t, err, "did not measure perplexity", "val_loss")
	perform(t, parse(t, cheap), o)
}

func TestJobsWithoutSlurm(t *testing.T) {
	spec, o := parse(t, cheap, "method=halving", "min-budget=9"), workers(1)
	ctx, cancel := context.WithCancel(t.Context())
	o.Out, o.Log = t.TempDir(), cancelling{"0000-seed0", cancel}
	if _, err := sweep.Run(ctx, spec, o); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	// The first job comes too early. The second gives up on trial 1, which stops nothing.
	for _, job := range []sweep.SlurmJob{{Round: 1, Runs: 1}, {Runs: 3, GiveUp: true}, {Runs: 3}, {Round: 1, Runs: 1}, {Round: 2, Runs: 1}} {
		check(t, os.MkdirAll(filepath.Join(o.Out, "slurm"), 0o777))
		check(t, job.Perform(t.Context(), o.Out, nil))
	}
	contains(t, read(t, o.Out, sweep.ResultsFile), "1,2,0.3,0,finished,27", "2,0,0.003,0,eliminated,9", "3,1,0.03,0,failed,0")
	refused(t, sweep.SlurmJob{Index: 3, Runs: 1}.Perform(t.Context(), o.Out, nil), "no job 3")
}

const hostileName = `=1+1<script>alert("x")</script>`

func TestNamesStayText(t *testing.T) {
	spec := parse(t, cheap, "lr=0.1")
	spec.List = []sweep.Values{{"name": hostileName, "opt": "sgd"}, {"name": "second", "opt": "adam"}}
	results := perform(t, spec, workers(1))
	if !slices.ContainsFunc(table(t, results.Dir), func(row []string) bool { return row[2] == "'"+hostileName }) {
		t.Errorf("the name is not guarded:\n%s", results.CSV())
	}
	if page := read(t, results.Dir, sweep.ReportFile); strings.Contains(page, "<script>alert") || !strings.Contains(page, "&lt;script&gt;alert") {
		t.Error("the name is not escaped in the page")
	}
	if found := results.Where(sweep.Values{"name": "second", "steps": 27}); len(found) != 1 || found[0].Settings["opt"] != "adam" {
		t.Errorf("Where found %v", found)
	}
}

// The stored sweep must never be made again: it stands for those that users have.
func TestStoredSweepOpens(t *testing.T) {
	results, err := sweep.Open("testdata/format1")
	check(t, err)
	if got, want := string(results.CSV()), read(t, "testdata/format1", sweep.ResultsFile); got != want || !results.Complete {
		t.Errorf("the results read\n%s\nand were\n%s", got, want)
	}
	rows, err := results.Trials[0].Runs[0].Rows()
	if check(t, err); rows[len(rows)-1].Metrics["loss"] != results.Trials[0].Mean {
		t.Errorf("the winner's rows are %v", rows)
	}
	text, err := json.Marshal(results)
	check(t, err)
	contains(t, string(text), `"mean":null`, `"status":"diverged"`, `"command":"train --model tanh-net`)

	newer := t.TempDir()
	check(t, os.WriteFile(filepath.Join(newer, "sweep.json"), []byte(`{"format": 2, "spec": {}}`), 0o666))
	_, err = sweep.Open(newer)
	refused(t, err, "format 2", "upgrade")
}
