package run

import (
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/tensor"
)

type testSettings struct {
	Rate   float64 `toml:"lr"`
	Device string  `toml:"device"`
}

var (
	usual = testSettings{0.1, "cpu"}
	quiet = slog.New(slog.DiscardHandler)
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantError checks that err is target, and that it mentions each of words.
func wantError(t testing.TB, err, target error, words ...string) {
	t.Helper()
	if err == nil || target != nil && !errors.Is(err, target) {
		t.Fatalf("got error %v, want %v", err, target)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q is not in the error: %v", word, err)
		}
	}
}

// fastDisk skips the syncs, which no test can observe and most would wait for.
type fastDisk struct{ osDisk }

type unsynced struct{ file }

func (unsynced) Sync() error          { return nil }
func (fastDisk) SyncDir(string) error { return nil }

func (d fastDisk) Append(path string) (file, error) {
	f, err := d.osDisk.Append(path)
	return unsynced{f}, err
}

func begin(t testing.TB, dir string) *Writer {
	t.Helper()
	w, err := start(fastDisk{}, dir, usual, quiet, nil)
	must(t, err)
	t.Cleanup(func() { w.Close() })
	must(t, w.Begin())
	return w
}

// snapshot holds its step in every part, so that a mixture of two shows.
func snapshot(step int) Snapshot {
	return Snapshot{
		Step:      step,
		Weights:   []Tensor{InMemory("w", tensor.New(tensor.WithBacking([]float32{float32(step), 1})))},
		Optimizer: []Tensor{InMemory("m", tensor.New(tensor.WithBacking([]float64{float64(step), 1})))},
		State:     map[string]int{"seen": step},
		Files:     map[string][]byte{"tokenizer.json": {byte(step)}},
	}
}

func checkSnapshot(t testing.TB, c *Checkpoint) {
	t.Helper()
	w, err1 := c.Weights.Read("w")
	m, err2 := c.Optimizer.Read("m")
	extra, err3 := c.File("tokenizer.json")
	var state struct{ Seen int }
	must(t, errors.Join(err1, err2, err3, c.State(&state)))
	if int(w.Float32s()[0]) != c.Step || int(m.Float64s()[0]) != c.Step || extra[0] != byte(c.Step) || state.Seen != c.Step {
		t.Fatalf("the checkpoint of step %d holds %v, %v, %v and %v", c.Step, w, m, extra, state)
	}
}

// advance logs the steps from first up to end, and saves end.
func advance(w *Writer, first, end int) error {
	for step := first; step < end; step++ {
		if err := w.Log(step, Metric{"loss", float64(step) / 2}); err != nil {
			return err
		}
	}
	return w.Save(snapshot(end))
}

// trained returns a closed run that was saved at each of the steps.
func trained(t testing.TB, steps ...int) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "a [run]")
	w, first := begin(t, dir), 0
	for _, step := range steps {
		must(t, advance(w, first, step))
		first = step
	}
	must(t, w.Close())
	return dir
}

// wantRows checks for the rows that advance logs before end, each once.
func wantRows(t testing.TB, w *Writer, end int) {
	t.Helper()
	rows, err := w.Rows()
	must(t, err)
	whole := len(rows) == end
	for step, row := range rows {
		whole = whole && row.Step == step && row.Metrics["loss"] == float64(step)/2
	}
	if !whole {
		t.Fatalf("rows are %v, want each step before %d once", rows, end)
	}
}

func publishedStep(t testing.TB, dir string) int {
	t.Helper()
	weights, err := (&Folder{dir, quiet}).Weights()
	must(t, err)
	defer weights.Close()
	w, err := weights.Read("w")
	must(t, err)
	return int(w.Float32s()[0])
}

func wantNames(t testing.TB, dir string, want ...string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if !slices.Equal(names, want) {
		t.Fatalf("%s holds %v, want %v", dir, names, want)
	}
}

// contents maps each path under dir to what it holds.
func contents(t testing.TB, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		var content []byte
		if err == nil && !entry.IsDir() {
			content, err = os.ReadFile(filepath.Join(dir, path))
		}
		files[path] = string(content)
		return err
	}))
	return files
}

func edit(t testing.TB, path, from, to string) {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	if !strings.Contains(string(text), from) {
		t.Fatalf("%s has no %q", path, from)
	}
	must(t, os.WriteFile(path, []byte(strings.ReplaceAll(string(text), from, to)), 0o666))
}

func appendTo(t testing.TB, path, text string) {
	t.Helper()
	f, err := osDisk{}.Append(path)
	must(t, err)
	_, err = f.Write([]byte(text))
	must(t, errors.Join(err, f.Close()))
}
