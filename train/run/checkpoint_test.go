package run

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"thalweg/internal/usage"
)

func logTo(w io.Writer) *slog.Logger { return slog.New(slog.NewTextHandler(w, nil)) }

func checkpointPath(dir string, step int, name ...string) string {
	return filepath.Join((&Folder{dir: dir}).checkpointDir(step), filepath.Join(name...))
}

func TestTheLastTwoCheckpointsAreKept(t *testing.T) {
	dir := trained(t, 0, 5, 5, 10, 15)
	wantNames(t, filepath.Join(dir, CheckpointsDir), "step-000000010", "step-000000015")
	if got := publishedStep(t, dir); got != 15 {
		t.Errorf("%s is of step %d", ModelFile, got)
	}
}

func TestAnyDamageFallsBackAndSaysSo(t *testing.T) {
	dir := trained(t, 2, 4)
	fallsBack := func(damage string) {
		t.Helper()
		var warnings strings.Builder
		c, err := (&Folder{dir, logTo(&warnings)}).Checkpoint()
		must(t, err)
		defer c.Close()
		checkSnapshot(t, c)
		if c.Step != 2 || !strings.Contains(warnings.String(), "step-000000004") {
			t.Fatalf("%s: opened step %d, and warned %q", damage, c.Step, warnings.String())
		}
	}
	entries, err := os.ReadDir(checkpointPath(dir, 4))
	must(t, err)
	for _, entry := range entries {
		path := checkpointPath(dir, 4, entry.Name())
		whole, err := os.ReadFile(path)
		must(t, err)
		for at := range whole {
			must(t, os.WriteFile(path, whole[:at], 0o666))
			fallsBack(fmt.Sprint(path, " cut at ", at))
			whole[at] ^= 1
			must(t, os.WriteFile(path, whole, 0o666))
			fallsBack(fmt.Sprint(path, " flipped at ", at))
			whole[at] ^= 1
		}
		must(t, os.Remove(path))
		fallsBack(path + " missing")
		must(t, os.WriteFile(path, whole, 0o666))
	}
}

func TestTrainingGoesOnFromBeforeATornCheckpoint(t *testing.T) {
	dir := trained(t, 2, 4)
	must(t, os.Truncate(checkpointPath(dir, 4, optimizerFile), 20))
	w := begin(t, dir)
	if w.From().Step != 2 || publishedStep(t, dir) != 2 {
		t.Fatalf("resumed from %d", w.From().Step)
	}
	must(t, errors.Join(advance(w, 2, 4), w.Close()))
	if from := resume(t, dir, 5); from != 4 {
		t.Errorf("then resumed from %d", from)
	}
}

func TestARunWithNoWholeCheckpointDoesNotStartOver(t *testing.T) {
	dir := trained(t, 2, 4)
	must(t, errors.Join(os.Remove(checkpointPath(dir, 2, manifestFile)), os.Truncate(checkpointPath(dir, 4, ModelFile), 0)))
	wantError(t, refused(t, dir, usual), ErrDamaged, "step-000000002", manifestFile, "step-000000004", ModelFile)
}

func TestANewerFormatIsRefusedByName(t *testing.T) {
	dir := trained(t, 2, 4)
	must(t, os.WriteFile(checkpointPath(dir, 4, manifestFile), []byte(`{"files": [], "format": 99}`), 0o666))
	wantError(t, refused(t, dir, usual), ErrNewerFormat, "step-000000004", "format 99")

	dir = trained(t, 2)
	edit(t, filepath.Join(dir, ConfigFile), fmt.Sprint("format ", Format), "format 99")
	wantError(t, refused(t, dir, usual), ErrNewerFormat, dir, "format 99")
}

func TestAManifestCannotNameFilesOutsideItsCheckpoint(t *testing.T) {
	dir := trained(t, 2)
	must(t, os.Rename(checkpointPath(dir, 2, "tokenizer.json"), filepath.Join(dir, "outside")))
	edit(t, checkpointPath(dir, 2, manifestFile), "tokenizer.json", "../../outside")
	wantError(t, refused(t, dir, usual), ErrDamaged, "plain file name")
}

func TestOverwritingTheModelSparesTheCheckpoint(t *testing.T) {
	dir := trained(t, 2)
	must(t, os.WriteFile(filepath.Join(dir, ModelFile), []byte("edited in place"), 0o666))
	if from := resume(t, dir, 3); from != 2 {
		t.Errorf("resumed from %d", from)
	}
}

func TestARefusedSaveChangesNothing(t *testing.T) {
	dir := trained(t, 2, 4)
	w := begin(t, dir)
	must(t, w.journal.flush())
	before := contents(t, dir)
	failing := InMemory("w", tensor.Ones(tensor.Float32, 2))
	failing.Data = func() (*tensor.Dense, error) { return nil, errors.New("device lost") }
	for want, s := range map[string]Snapshot{
		"at step 4":       {Step: 3},
		"device lost":     {Step: 5, Weights: []Tensor{failing}},
		"its state":       {Step: 5, State: func() {}},
		"plain file name": {Step: 5, Files: map[string][]byte{"../x": nil}},
		"is taken":        {Step: 5, Files: map[string][]byte{"Manifest.json": nil}},
	} {
		wantError(t, w.Save(s), nil, want)
	}
	if !maps.Equal(before, contents(t, dir)) {
		t.Error("the folder changed")
	}
}

func TestReadersSeeWholeCheckpointsWhileTheRunTrains(t *testing.T) {
	dir := t.TempDir()
	w := begin(t, dir)
	var warnings strings.Builder
	reader, err := Open(dir, logTo(&warnings))
	must(t, err)
	if _, err = reader.Checkpoint(); !usage.Is(err) || !errors.Is(err, ErrNoCheckpoint) {
		t.Fatal(err)
	}
	must(t, advance(w, 0, 1))
	held, err := reader.Checkpoint()
	must(t, err)
	defer held.Close()

	done := make(chan error, 1)
	go func() {
		var err error
		for step := 1; step < 200 && err == nil; step++ {
			err = advance(w, step, step+1)
		}
		done <- err
	}()
	for len(done) == 0 {
		c, err := reader.Checkpoint()
		must(t, err)
		checkSnapshot(t, c)
		rows, err := reader.Rows()
		must(t, errors.Join(err, c.Close()))
		if len(rows) < c.Step {
			t.Fatalf("%d rows beside the checkpoint of step %d", len(rows), c.Step)
		}
	}
	must(t, <-done)
	checkSnapshot(t, held)
	if warnings.Len() > 0 {
		t.Error(warnings.String())
	}
}

var storeFormat = flag.Bool("store-format", false, "add a run of the current format to testdata")

// Each format keeps a run in testdata, which must never be rewritten.
func TestARunOfEveryFormatResumesWhereverItIsCopied(t *testing.T) {
	if *storeFormat {
		must(t, os.CopyFS(fmt.Sprint("testdata/format-", Format), os.DirFS(trained(t, 2))))
	}
	for format := 1; format <= Format; format++ {
		dir := filepath.Join(t.TempDir(), "$else where")
		must(t, os.CopyFS(dir, os.DirFS(fmt.Sprint("testdata/format-", format))))
		if from := resume(t, dir, 4); from != 2 {
			t.Errorf("format %d resumed from step %d", format, from)
		}
	}
}

// largeSnapshot has the size of a model of ten million parameters under AdamW.
func largeSnapshot() (s Snapshot, bytes int64) {
	buffer := tensor.Ones(tensor.Float32, 384, 1536)
	for i := range 18 {
		s.Weights = append(s.Weights, InMemory(fmt.Sprint("w", i), buffer))
		s.Optimizer = append(s.Optimizer, InMemory(fmt.Sprint("m", i), buffer), InMemory(fmt.Sprint("v", i), buffer))
	}
	return s, 3 * 18 * int64(len(buffer.Raw))
}

func BenchmarkCheckpoint(b *testing.B) {
	w, err := Start(b.TempDir(), usual, quiet)
	must(b, err)
	defer w.Close()
	s, bytes := largeSnapshot()
	must(b, errors.Join(w.Begin(), w.Save(s)))
	b.Run("save", func(b *testing.B) {
		b.SetBytes(bytes)
		for b.Loop() {
			s.Step++
			must(b, w.Save(s))
		}
	})
	b.Run("verify", func(b *testing.B) {
		b.SetBytes(bytes)
		for b.Loop() {
			c, err := w.Checkpoint()
			must(b, err)
			must(b, c.Close())
		}
	})
}
