package run

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"thalweg/internal/testenv"
)

func TestRowsKeepEveryBit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		step, value := rapid.IntRange(0, 1<<53).Draw(t, "step"), math.Float64frombits(rapid.Uint64().Draw(t, "bits"))
		name := rapid.StringMatching(`[ -!#-\[\]-~]{5,9}`).Draw(t, "name")
		metrics := []Metric{{name, value}, {"near", rapid.Float64().Draw(t, "near")}}
		row, err := parseRow(appendRow(nil, step, metrics))
		if err = errors.Join(err, checkNames(metrics)); err != nil || row.Step != step {
			t.Fatal(row, err)
		}
		for _, m := range metrics {
			got, finite := row.Metrics[m.Name], m.Value-m.Value == 0
			if finite && math.Float64bits(got) != math.Float64bits(m.Value) || !finite && !math.IsNaN(got) {
				t.Fatalf("%v became %v", m.Value, got)
			}
		}
	})
}

func TestADivergedRunIsValidJSON(t *testing.T) {
	dir := t.TempDir()
	w := begin(t, dir)
	must(t, w.Log(0, Metric{"loss", math.NaN()}, Metric{"lr", 1e-5}, Metric{"grad_norm", math.Inf(1)}, Metric{"tokens", 2e7}))
	must(t, w.WriteSummary(Summary{
		Status: Diverged, Steps: 3, Parameters: 10544256, ItemsPerSecond: Float(math.Inf(1)), Device: "cpu", Dtype: "f32",
		Metrics: map[string]float64{"loss": math.Inf(-1), "lr": 0.5}, Details: map[string]any{"tensor": "wte.weight"},
	}))
	files := contents(t, dir)
	if want := `{"step":0,"loss":null,"lr":1e-05,"grad_norm":null,"tokens":20000000}` + "\n"; files[MetricsFile] != want {
		t.Errorf("got %swant %s", files[MetricsFile], want)
	}
	var object map[string]any
	must(t, json.Unmarshal([]byte(files[SummaryFile]), &object))
	const want = "map[device:cpu dtype:f32 items_per_s:<nil> loss:<nil> lr:0.5 parameters:1.0544256e+07 status:diverged steps:3 tensor:wte.weight]"
	if got := fmt.Sprint(object); got != want {
		t.Errorf("the summary holds %s", got)
	}
	s, err := w.Summary()
	if got := fmt.Sprint(s, err); got != "{diverged 3 10544256 NaN cpu f32 map[loss:NaN lr:0.5] map[tensor:wte.weight]} <nil>" {
		t.Errorf("read back %s", got)
	}

	must(t, w.Close())
	_, err = begin(t, dir).Summary()
	wantError(t, err, os.ErrNotExist)
}

func TestLogRefusesWhatWouldSpoilTheFile(t *testing.T) {
	w := begin(t, trained(t, 2))
	wantError(t, w.Log(1), nil, "at step 2")
	for _, name := range []string{"", "step", "loss", `a"b`, "a\n", "\xff"} {
		wantError(t, w.Log(2, Metric{"loss", 1}, Metric{name, 1}), nil, "name")
	}
	must(t, w.Log(2, Metric{"loss", 1}))
	wantError(t, w.Log(2), nil, "at step 3")
	wantError(t, w.LogText(1, "sample", ""), nil, "at step 2")
	wantRows(t, w, 3)
}

func TestLogDoesNotAllocate(t *testing.T) {
	w, step := begin(t, t.TempDir()), 0
	allocations := testing.AllocsPerRun(100, func() {
		step++
		must(t, w.Log(step, Metric{"loss", 1 / float64(step)}, Metric{"lr", 1e-3}, Metric{"grad_norm", math.NaN()}))
		must(t, w.journal.flush())
	})
	if allocations != 0 {
		t.Errorf("%v allocations a row", allocations)
	}
}

func TestAResumeDropsLaterAndHalfWrittenRows(t *testing.T) {
	for _, tail := range []string{`{"step":2,"lo`, `{"step":2,"loss":9}`, "{\"step\":2}\n{\"step\":3}\n{", "\x00\x00\x00\n\x00"} {
		dir := trained(t, 2)
		appendTo(t, filepath.Join(dir, MetricsFile), tail)
		if from := resume(t, dir, 4); from != 2 {
			t.Errorf("resumed from %d", from)
		}
	}
}

func TestADamagedLineIsNamedAndCostsNoOtherRow(t *testing.T) {
	dir := trained(t, 3)
	path := filepath.Join(dir, MetricsFile)
	edit(t, path, `"step":1`, "oops")
	w := begin(t, dir)
	_, err := w.Rows()
	wantError(t, err, nil, MetricsFile+":2")
	edit(t, path, "oops", `"step":1`)
	wantRows(t, w, 3)
}

func TestTensorBoardShowsEachStepOnce(t *testing.T) {
	python, dir := testenv.Python(t), filepath.Join(t.TempDir(), "run")
	w := begin(t, dir)
	board := exec.CommandContext(t.Context(), python, "testdata/board.py", dir)
	board.Stderr = t.Output()
	input, err1 := board.StdinPipe()
	output, err2 := board.StdoutPipe()
	must(t, errors.Join(err1, err2, board.Start()))
	defer func() { must(t, errors.Join(input.Close(), board.Wait())) }()
	replies := json.NewDecoder(output)
	shows := func(want ...string) {
		t.Helper()
		var shown struct{ Live, Fresh []string }
		_, err := fmt.Fprintln(input)
		must(t, errors.Join(err, replies.Decode(&shown)))
		if !slices.Equal(shown.Live, want) || !slices.Equal(shown.Fresh, want) {
			t.Fatalf("TensorBoard shows\n%q\nwant %q", shown, want)
		}
	}

	const sample = "sample 0 <p># *one*<br><br>&lt;script&gt; &amp;amp; \uFFFD</p>"
	must(t, errors.Join(w.LogText(0, "sample", "# *one*\n\n<script> &amp; \xff"), advance(w, 0, 2)))
	must(t, errors.Join(w.Log(2, Metric{"loss", 9}), w.Log(3, Metric{"loss", math.NaN()}), w.LogText(3, "sample", "lost"), w.Close()))
	stamps, err := numbered(dir, eventsName)
	must(t, err)
	appendTo(t, filepath.Join(dir, fmt.Sprintf(eventsName, stamps[0])), "\x20\x00\x00")
	shows("loss 0 0", "loss 1 0.5", "loss 2 9", "loss 3 nan", sample, "sample 3 <p>lost</p>")

	w = begin(t, dir)
	must(t, errors.Join(advance(w, 2, 5), w.Close()))
	shows("loss 0 0", "loss 1 0.5", "loss 2 1", "loss 3 1.5", "loss 4 2", sample)
}

func BenchmarkLog(b *testing.B) {
	w := begin(b, b.TempDir())
	for step := 0; b.Loop(); step++ {
		if err := w.Log(step, Metric{"loss", 1 / float64(step+3)}, Metric{"lr", 1e-3}, Metric{"grad_norm", 0.731}); err != nil {
			b.Fatal(err)
		}
	}
}
