package sample_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/data/tokenizer"
	"thalweg/internal/usage"
	"thalweg/models"
	"thalweg/train/sample"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// bytewise has a token for each byte, then the end token.
func bytewise() *tokenizer.Tokenizer {
	return must(new(tokenizer.Trainer).Train(context.Background(), tokenizer.MinSize))
}

// counting is an interpreter that counts the runs of its programs.
type counting struct {
	autograd.Device
	runs int
}

type countedProgram struct {
	autograd.Program
	runs *int
}

func (d *counting) Compile(assignments ...autograd.Assignment) (autograd.Program, error) {
	program, err := d.Device.Compile(assignments...)
	return countedProgram{program, &d.runs}, err
}

func (p countedProgram) Run() error { *p.runs++; return p.Program.Run() }

type fixture struct {
	*sample.Sampler
	device  *counting
	model   models.GPT
	layout  *autograd.Layout
	weights *autograd.Variable
}

// newFixture has random weights, large enough that each token depends on those
// before it. The embeddings are then edited.
func newFixture(t *testing.T, edit func(embedding func(id int) []float64, positions []float64)) fixture {
	f := fixture{device: &counting{Device: autograd.NewInterpreter()}, model: models.GPT{Layers: 1, Width: 16, Heads: 2, Context: 8, Vocab: 300}}
	f.layout = must(autograd.NewLayout(f.model.Parameters()))
	f.weights = f.layout.NewVariable("weights")
	flat, byName := make([]float64, f.layout.Size()), map[string][]float64{}
	for _, slot := range f.layout.Slots() {
		numbers := flat[slot.Offset:][:slot.Shape.Size()]
		f.model.Initialize(slot.Parameter, 1, tensor.New(tensor.WithBacking(numbers)))
		if byName[slot.Name] = numbers; slot.Role == autograd.Hidden {
			for i := range numbers {
				numbers[i] *= 30
			}
		}
	}
	edit(func(id int) []float64 { return byName["wte.weight"][id*f.model.Width:][:f.model.Width] }, byName["wpe.weight"])
	check(t, f.device.Write(f.weights, 0, tensor.New(tensor.WithBacking(flat))))
	f.Sampler = must(sample.New(f.device, f.model, f.layout, f.weights, bytewise()))
	return f
}

// asciiOnly gives every other token a logit of 0, which is never the largest.
func asciiOnly(embedding func(int) []float64, _ []float64) {
	for id := utf8.RuneSelf; id < 300; id++ {
		clear(embedding(id))
	}
}

// dictate makes the token after position i certain to be ids[i], unless it may be a textless one.
func dictate(ids ...int) func(func(int) []float64, []float64) {
	return func(embedding func(int) []float64, positions []float64) {
		for i, id := range ids {
			positions[i*16+i] = 1e6
			embedding(id)[i] = 100
			embedding(299 - i)[i] = 200
		}
	}
}

// likeliest is the choice of the full forward pass after a window of tokens.
func (f fixture) likeliest(t *testing.T, window []int32) int32 {
	lowered := must(must(f.model.Graph(1, false)).Lower(f.layout, f.weights.Value()))
	check(t, f.device.Write(lowered.Inputs[0], 0, tensor.New(tensor.WithBacking(window))))
	logits := must(f.device.Device.(*autograd.Interpreter).Eval(lowered.Logits.Slice(0, len(window)-1, len(window))))
	return int32(slices.Index(logits, slices.Max(logits)))
}

func (f fixture) text(t *testing.T, prompt string, o sample.Options) (string, int) {
	var text strings.Builder
	tokens, err := f.Write(t.Context(), &text, prompt, o)
	check(t, err)
	return text.String(), tokens
}

func TestGreedyTextIsThatOfTheFullPass(t *testing.T) {
	f, tok := newFixture(t, asciiOnly), bytewise()
	for _, prompt := range []string{"", "abc", "exactly", "a prompt that is longer than the context"} {
		ids := append([]int32{tok.End()}, tok.Encode(prompt)...)
		first := max(0, len(ids)-f.model.Context)
		for range 20 {
			if len(ids)-first > f.model.Context {
				first = len(ids) - f.model.Context/2
			}
			ids = append(ids, f.likeliest(t, ids[first:]))
		}
		if kinds := len(slices.Compact(slices.Sorted(slices.Values(ids[len(ids)-20:])))); kinds < 4 {
			t.Errorf("%d different tokens are too few to test anything", kinds)
		}
		got, tokens := f.text(t, prompt, sample.Options{Tokens: 20, TopP: 1})
		if want := tok.Decode(ids[1:]); got != want || tokens != 20 {
			t.Errorf("got %d tokens %q, want 20 tokens %q", tokens, got, want)
		}
	}
}

func TestCostOfATokenDoesNotGrow(t *testing.T) {
	f := newFixture(t, asciiOnly)
	_, tokens := f.text(t, strings.Repeat("long ", 1000), sample.Options{Tokens: 200, TopP: 1})
	if tokens != 200 || f.device.runs > 2*tokens+f.model.Context {
		t.Errorf("%d tokens took %d runs", tokens, f.device.runs)
	}
}

func TestSeedDecidesTheText(t *testing.T) {
	f := newFixture(t, asciiOnly)
	text := func(seed uint64) string {
		text, _ := f.text(t, "a", sample.Options{Tokens: 12, Temperature: 1, TopK: 20, TopP: 0.9, Seed: seed})
		return text
	}
	if first, other, again := text(1), text(2), text(1); first != again || first == other {
		t.Errorf("seeds 1, 2 and 1 give %q, %q and %q", first, other, again)
	}
}

type writerFunc func(p []byte) (int, error)

func (w writerFunc) Write(p []byte) (int, error) { return w(p) }

func TestTextIsValidUTF8AndStopsAtTheEndToken(t *testing.T) {
	end := int(bytewise().End())
	for _, c := range []struct {
		ids    []int
		tokens int
		want   []string
	}{
		{[]int{'a', 0xe2, 0x82, 0xac, 'b', end, 'c'}, 5, []string{"a", "€", "b"}},
		{[]int{0xff, 'a', 0xe2, 0x82, end}, 4, []string{"\ufffd", "a", "\ufffd"}},
		{[]int{end}, 0, nil},
	} {
		var writes []string
		record := writerFunc(func(p []byte) (int, error) {
			if len(p) > 0 {
				writes = append(writes, string(p))
			}
			return len(p), nil
		})
		tokens, err := newFixture(t, dictate(c.ids...)).Write(t.Context(), record, "", sample.Options{Tokens: 8, Temperature: 1, TopP: 1})
		if err != nil || tokens != c.tokens || !slices.Equal(writes, c.want) {
			t.Errorf("%v: got %d tokens in the writes %q and the error %v, want %d in %q", c.ids, tokens, writes, err, c.tokens, c.want)
		}
	}
}

func TestWritingStopsWhenCancelledOrRefused(t *testing.T) {
	f, options := newFixture(t, asciiOnly), sample.Options{Tokens: 100, TopP: 1}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	onText := func(react func() error) io.Writer {
		return writerFunc(func(p []byte) (int, error) {
			if len(p) == 0 {
				return 0, nil
			}
			return len(p), react()
		})
	}
	if tokens, err := f.Write(ctx, onText(func() error { cancel(); return nil }), "", options); tokens != 1 || !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: got %d tokens and %v", tokens, err)
	}
	if tokens, err := f.Write(t.Context(), onText(func() error { return io.ErrClosedPipe }), "", options); tokens != 0 || !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("closed: got %d tokens and %v", tokens, err)
	}
}

func TestTokenizerMustFitTheModel(t *testing.T) {
	model := models.GPT{Layers: 1, Width: 4, Heads: 1, Context: 1, Vocab: 256}
	layout := must(autograd.NewLayout(model.Parameters()))
	if _, err := sample.New(autograd.NewInterpreter(), model, layout, layout.NewVariable("weights"), bytewise()); !usage.Is(err) {
		t.Errorf("got %v, want a usage error", err)
	}
}
