package train_test

import (
	"bytes"
	"context"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"thalweg/data/tokenizer"
	"thalweg/internal/reference"
	"thalweg/train"
	"thalweg/train/run"
)

func evaluate(t *testing.T, dir, text string) train.Evaluation {
	t.Helper()
	model, err := train.Load(dir, train.Settings{}, nil)
	check(t, err)
	defer model.Close()
	result, err := model.Evaluate(t.Context(), text)
	check(t, err)
	return result
}

func TestTheFinalValidationIsAnEvaluationOfAllHeldOutText(t *testing.T) {
	s := tiny(t, "steps=40 eval-every=16 dropout=0.3 lr=0.01")
	s.Val = new(textFile(t, 2, 150))
	summary, result := mustRun(t, s), evaluate(t, *s.Out, *s.Val)
	if m := summary.Metrics; m["val_loss"] != float64(result.Loss) || m["val_bpb"] != float64(result.BitsPerByte) || m["val_tokens"] != float64(result.Tokens) {
		t.Errorf("the run says %v, and the evaluation %+v", m, result)
	}

	tok, err := tokenizer.Load(filepath.Join(*s.Out, "checkpoints", "step-000000040"))
	check(t, err)
	var tokens, size int
	for document := range strings.SplitSeq(string(read(t, *s.Val)), tokenizer.EndOfText) {
		if document = strings.TrimSpace(document); document != "" {
			tokens, size = tokens+len(tok.Encode(document))+1, size+len(document)
		}
	}
	if result.Tokens != int64(tokens) || result.Bytes != int64(size) {
		t.Errorf("got %+v, want %d tokens and %d bytes", result, tokens, size)
	}
	reference.Close(t, "bpb", float64(result.BitsPerByte), float64(result.Loss)*float64(tokens)/math.Ln2/float64(size), 1e-12)

	var validated []int
	logged := rows(t, *s.Out)
	for _, row := range logged {
		if n, ok := row.Metrics["val_tokens"]; ok {
			if validated = append(validated, row.Step); row.Step < 40 && n != 1024 {
				t.Errorf("step %d validated on %v tokens", row.Step, n)
			}
		}
	}
	if !slices.Equal(validated, []int{16, 32, 40}) {
		t.Errorf("validated at %v", validated)
	}
	if first := logged[0].Metrics["loss"]; float64(result.Loss) > first-1 {
		t.Errorf("the loss fell only from %v to %v", first, result.Loss)
	}
}

func TestPeriodicValidationIsASmallShareOfTheRun(t *testing.T) {
	s := tiny(t, "steps=100 batch=32")
	s.Val = new(textFile(t, 2, 300))
	mustRun(t, s)
	var validated float64
	for _, row := range rows(t, *s.Out)[:100] {
		validated += row.Metrics["val_tokens"]
	}
	// A token costs a third as much to validate as to train on.
	if share := validated / 3 / (100 * 32 * 8); share == 0 || share > 1.0/20 {
		t.Errorf("validation has a share of %v", share)
	}
}

func TestEvalTokensSizesEveryValidation(t *testing.T) {
	s := tiny(t, "steps=4 eval-every=2 eval-tokens=20")
	mustRun(t, s)
	for _, step := range []int{2, 4} {
		if got := rows(t, *s.Out)[step].Metrics["val_tokens"]; got != 24 {
			t.Errorf("step %d is validated on %v tokens, and three windows have 24", step, got)
		}
	}
	refused(t, flags(t, "eval-every=0 eval-tokens=20").Check(), "--eval-tokens", "--eval-every 0")
}

func TestRowsAreLoggedWhenDueOrWhenAHookMeasured(t *testing.T) {
	for pairs, want := range map[string][]int{"log-every=4": {0, 3, 4, 6}, "log-every=0": {3, 6}} {
		s := tiny(t, pairs)
		session, err := train.Start(t.Context(), s, train.Options{})
		check(t, err)
		session.Hooks = append(session.Hooks, train.Hook{Name: "probe", Run: func(_ context.Context, step *train.Step) error {
			if step.Index == 3 {
				step.Record("sharpness", 7)
			}
			return nil
		}})
		summary, err := session.Run(t.Context())
		check(t, err)
		check(t, session.Close())
		var got []int
		for _, row := range rows(t, *s.Out) {
			got = append(got, row.Step)
		}
		if !slices.Equal(got, want) || summary.Metrics["sharpness"] != 7 {
			t.Errorf("%s: rows %v, final metrics %v", pairs, got, summary.Metrics)
		}
	}
}

func TestInitTakesWeightsSizesAndTokenizer(t *testing.T) {
	source := tiny(t, "lr=0.01")
	mustRun(t, source)
	exported, text := filepath.Join(t.TempDir(), "gpt2"), textFile(t, 3, 80)
	_, err := train.Export(*source.Out, exported, nil)
	check(t, err)
	want := evaluate(t, *source.Out, text)
	bare := filepath.Join(t.TempDir(), "weights.safetensors")
	check(t, os.WriteFile(bare, read(t, *source.Out, run.ModelFile), 0o666))

	for _, s := range []train.Settings{
		{Init: source.Out}, {Init: &exported}, {Init: new(filepath.Join(*source.Out, run.ModelFile))},
		source.Override(train.Settings{Init: &bare, Tokenizer: &exported}),
	} {
		s.Data, s.Val, s.Steps, s.Out = new(textFile(t, 4, 40)), &text, new(0), new(t.TempDir())
		if got := mustRun(t, s).Metrics["val_bpb"]; got != float64(want.BitsPerByte) {
			t.Errorf("from %s: %v bits per byte, want %v", *s.Init, got, want.BitsPerByte)
		}
	}

	// The heads leave no trace in the shapes of the weights.
	_, err = train.Run(t.Context(), tiny(t, "heads=4").Override(train.Settings{Init: &exported}), train.Options{})
	refused(t, err, "heads=2")
	var log bytes.Buffer
	_, err = train.Run(t.Context(), tiny(t, "width=32").Override(train.Settings{Init: &bare}), train.Options{Log: &log})
	refused(t, err, "32")
	contains(t, log.String(), "without a tokenizer")
}

func TestAnotherTokenizerIsRefusedEvenAtEqualSize(t *testing.T) {
	ours, theirs := tiny(t, "vocab=270 stop-after=2"), tiny(t, "vocab=270 steps=0 data=demo eval-every=0")
	mustRun(t, ours)
	mustRun(t, theirs)
	foreign := train.Settings{Tokenizer: new(filepath.Join(*theirs.Out, "checkpoints", "step-000000000", tokenizer.FileName))}
	const sizes = "(270 tokens) is not the one"

	_, err := train.Load(*ours.Out, foreign, nil)
	refused(t, err, sizes, "with (270 tokens)")
	_, err = train.Run(t.Context(), ours.Override(foreign), train.Options{})
	refused(t, err, sizes)
	foreign.Init = ours.Out
	_, err = train.Run(t.Context(), tiny(t, "vocab=270").Override(foreign), train.Options{})
	refused(t, err, sizes)
}

func TestRunsThatStartAtOnceGetFoldersOfTheirOwn(t *testing.T) {
	s := tiny(t, "steps=1 eval-every=0")
	s.Out = nil
	t.Chdir(t.TempDir())
	var group sync.WaitGroup
	for range 3 {
		group.Go(func() {
			if _, err := train.Run(t.Context(), s, train.Options{}); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if made, _ := filepath.Glob(filepath.Join("runs", "tinystories-10m-adamw-*", run.SummaryFile)); len(made) != 3 {
		t.Errorf("got %v", made)
	}
}

func TestAHoldoutKeepsTestTextFromValidating(t *testing.T) {
	s := tiny(t, "")
	s.Data = new(filepath.Dir(*s.Data))
	held := filepath.Join(*s.Data, "test.txt")
	check(t, os.Rename(textFile(t, 2, 20), held))
	got := mustRun(t, s.ForTuning()).Metrics
	want := evaluate(t, *s.Out, held)
	if reference.Close(t, "test_bpb", got["test_bpb"], float64(want.BitsPerByte), 1e-5); got["val_tokens"] == float64(want.Tokens) {
		t.Errorf("the test file validates: %v", got)
	}
}
