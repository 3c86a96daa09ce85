package train_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"thalweg/autograd"
	"thalweg/cpu"
	"thalweg/internal/reference"
	"thalweg/train"
	"thalweg/train/run"
)

func TestAStoppedRunGoesOnBitForBit(t *testing.T) {
	for _, opt := range optimizerNames {
		t.Run(opt, func(t *testing.T) {
			pairs := "steps=20 warmup=4 dropout=0.2 micro-batch=2 eval-every=5 opt=" + opt
			whole, parts := tiny(t, pairs), tiny(t, pairs+" stop-after=10")
			mustRun(t, whole)
			if summary := mustRun(t, parts); summary.Status != run.Interrupted || summary.Steps != 10 {
				t.Fatalf("the pause gave %+v", summary)
			}
			resume(t, *parts.Out, flags(t, "threads=2"))
			sameRun(t, *whole.Out, *parts.Out)
		})
	}
}

func TestTheSameSettingsContinueARunAcrossTheEdgesOfTheWarmup(t *testing.T) {
	const pairs = "steps=8 warmup=4 dropout=0.2"
	whole, parts := tiny(t, pairs), tiny(t, pairs)
	mustRun(t, whole)
	for _, stop := range []int{0, 1, 3, 4, 4, 5, 7, 8} {
		parts.StopAfter = &stop
		if summary := mustRun(t, parts); summary.Steps != stop {
			t.Fatalf("told to stop at %d, the run is at %d", stop, summary.Steps)
		}
	}
	sameRun(t, *whole.Out, *parts.Out)
	for i, row := range rows(t, *parts.Out) {
		if row.Step != i {
			t.Fatalf("row %d has step %d", i, row.Step)
		}
	}
}

func TestAFinishedRunIsLeftAlone(t *testing.T) {
	s := tiny(t, "steps=5")
	first := mustRun(t, s)
	summary, weights := read(t, *s.Out, run.SummaryFile), read(t, *s.Out, "checkpoints", "step-000000005", run.ModelFile)
	for range 2 {
		again := mustRun(t, s)
		if again.Status != run.Finished || again.Metrics["val_bpb"] != first.Metrics["val_bpb"] || again.ItemsPerSecond != first.ItemsPerSecond {
			t.Errorf("got %+v after %+v", again, first)
		}
		check(t, os.RemoveAll(filepath.Join(*s.Out, run.CheckpointsDir)))
	}
	if !bytes.Equal(summary, read(t, *s.Out, run.SummaryFile)) || !bytes.Equal(weights, read(t, *s.Out, run.ModelFile)) {
		t.Error("the run was written again")
	}
}

func TestOtherSettingsOrDataAreRefused(t *testing.T) {
	s := tiny(t, "stop-after=3 lr=0.001")
	mustRun(t, s)
	before := read(t, *s.Out, run.ConfigFile)

	_, err := train.Run(t.Context(), s.Override(flags(t, "lr=0.002")), train.Options{})
	refused(t, err, "lr: was 0.001, now 0.002")
	other := textFile(t, 2, 60)
	_, err = train.Resume(t.Context(), *s.Out, train.Settings{Data: &other}, train.Options{})
	refused(t, err, "other data", other)
	check(t, os.Rename(other, *s.Data))
	_, err = train.Run(t.Context(), s, train.Options{})
	refused(t, err, "have changed")
	_, err = train.Resume(t.Context(), t.TempDir(), train.Settings{}, train.Options{})
	refused(t, err, "not a run")

	if !bytes.Equal(before, read(t, *s.Out, run.ConfigFile)) || len(rows(t, *s.Out)) != 4 {
		t.Error("a refusal changed the run")
	}
}

func TestACopiedRunResumesElsewhere(t *testing.T) {
	source := tiny(t, "steps=1")
	mustRun(t, source)
	whole, part := tiny(t, "dropout=0.1"), tiny(t, "dropout=0.1 stop-after=2")
	whole.Init, part.Init = source.Out, source.Out
	part.Tokenizer = new(filepath.Join(*source.Out, "checkpoints", "step-000000001", "tokenizer.json"))
	mustRun(t, whole)
	mustRun(t, part)

	copied, moved := filepath.Join(t.TempDir(), "a copy"), filepath.Join(t.TempDir(), "moved.txt")
	check(t, os.CopyFS(copied, os.DirFS(*part.Out)))
	check(t, errors.Join(os.Rename(*part.Data, moved), os.RemoveAll(*part.Out), os.RemoveAll(*source.Out)))
	t.Setenv("TRAIN_CACHE", t.TempDir())
	_, err := train.Resume(t.Context(), copied, train.Settings{}, train.Options{})
	refused(t, err, "text.txt")
	resume(t, copied, train.Settings{Data: &moved})
	sameRun(t, *whole.Out, copied)
}

// The folder in testdata is never written again: later releases must go on from it.
func TestARunOfTheFirstFormatResumes(t *testing.T) {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", "format-1"))))
	contains(t, resume(t, dir, train.Settings{Data: new(filepath.Join("testdata", "text.txt"))}), "Continuing from step 3")
	// These are what the run came to when it was not stopped.
	last := rows(t, dir)[6].Metrics
	reference.Close(t, "loss", last["loss"], 4.4607978, 1e-5)
	reference.Close(t, "val_loss", last["val_loss"], 4.4907602, 1e-5)
}

func TestATornCheckpointGivesWayToTheOneBefore(t *testing.T) {
	whole, torn := tiny(t, ""), tiny(t, "save-every=2 stop-after=4")
	mustRun(t, whole)
	mustRun(t, torn)
	check(t, os.Truncate(filepath.Join(*torn.Out, "checkpoints", "step-000000004", "optimizer.safetensors"), 1000))
	contains(t, resume(t, *torn.Out, train.Settings{}), "warning", "step-000000004", "Continuing from step 2")
	sameRun(t, *whole.Out, *torn.Out)
}

func TestANewerFormatIsRefusedByName(t *testing.T) {
	s := tiny(t, "stop-after=2")
	mustRun(t, s)
	manifest := filepath.Join(*s.Out, "checkpoints", "step-000000002", "manifest.json")
	newer := bytes.Replace(read(t, manifest), fmt.Appendf(nil, `"format": %d`, run.Format), []byte(`"format": 99`), 1)
	check(t, os.WriteFile(manifest, newer, 0o666))
	_, err := train.Resume(t.Context(), *s.Out, train.Settings{}, train.Options{})
	refused(t, err, "format 99")
}

func TestAnEndedContextOrAFailingHookSavesTheRun(t *testing.T) {
	whole, cause := tiny(t, ""), errors.New("enough")
	mustRun(t, whole)
	for wantStep, stop := range map[int]func(context.CancelCauseFunc) error{
		3: func(context.CancelCauseFunc) error { return cause },
		4: func(cancel context.CancelCauseFunc) error { cancel(cause); return nil },
	} {
		s := tiny(t, "")
		ctx, cancel := context.WithCancelCause(t.Context())
		session, err := train.Start(ctx, s, train.Options{})
		check(t, err)
		session.Hooks = []train.Hook{{Name: "stop", Run: func(_ context.Context, step *train.Step) error {
			if step.Index == 3 {
				return stop(cancel)
			}
			return nil
		}}}
		summary, err := session.Run(ctx)
		check(t, session.Close())
		cancel(nil)
		if !errors.Is(err, cause) || summary.Status != run.Interrupted || summary.Steps != wantStep {
			t.Fatalf("got %+v and %v", summary, err)
		}
		contains(t, resume(t, *s.Out, train.Settings{}), fmt.Sprint("Continuing from step ", wantStep))
		sameRun(t, *whole.Out, *s.Out)
	}
}

func TestARunKeepsItsPrecisionWhereItCan(t *testing.T) {
	wide := tiny(t, "dtype=f64 stop-after=2")
	mustRun(t, wide)
	contains(t, resume(t, *wide.Out, flags(t, "stop-after=4")), "dtype=f64")
	contains(t, resume(t, *wide.Out, flags(t, "dtype=f32")), "dtype=f32")

	if set, err := cpu.Best(); err != nil || !set.Supports(autograd.BF16) {
		t.Skip("the rest needs a processor with bf16")
	}
	narrow := tiny(t, "stop-after=2")
	if summary := mustRun(t, narrow); summary.Dtype != "bf16" {
		t.Fatalf("the default is %s", summary.Dtype)
	}
	t.Setenv("TRAIN_CPU", "avx2")
	_, err := train.Resume(t.Context(), *narrow.Out, flags(t, "dtype=bf16"), train.Options{})
	refused(t, err, "bf16")
	contains(t, resume(t, *narrow.Out, train.Settings{}), "was in bf16", "going on in f32")
}
