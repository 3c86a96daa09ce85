package train

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"gorgonia.org/tensor"

	"thalweg/cpu"
	"thalweg/data"
	"thalweg/data/tokenizer"
	"thalweg/internal/usage"
	"thalweg/models"
	"thalweg/train/console"
	"thalweg/train/run"
	"thalweg/train/sample"
)

// ValidationCap is the most held-out tokens that the final weights are validated on.
const ValidationCap = 1 << 20

const (
	// periodicCap is the same during the run.
	periodicCap = 1 << 16
	// trainedPerValidated is the ratio of examples trained on to examples in the
	// validation that follows. A forward pass costs about a third of a training
	// pass, so periodic validation takes a twenty-fourth of the time.
	trainedPerValidated = 8
	// mostTokens bounds the default budget.
	mostTokens = 20_000_000
	// microTokens is the size of a micro-batch whose activations stay in a CPU's cache.
	microTokens = 1024
	microCap    = 1 << 20
)

// textTask is a GPT that learns to predict text.
type textTask struct {
	known      facts
	gpt        models.GPT
	corpus     *data.Corpus
	test       *data.Stream // nil unless test files are kept from validating
	batches    *data.Batches
	seed       uint64
	init       string // the path of the initial weights, if any
	evalTokens int    // 0 unless every validation reads so many
	brief      bool
	console    *console.Console
	evaluator  *evaluator // compiled at the first validation
}

func openText(o *opening) (task, error) {
	s := o.settings
	fill(&s.Data, o.preset.data)
	tok, err := o.inherit()
	if err != nil {
		return nil, err
	}
	if tok != nil {
		if fill(&s.Vocab, tok.Size()); *s.Vocab < tok.Size() {
			return nil, usage.Errorf("the tokenizer has %d tokens, too many for a vocabulary of %d", tok.Size(), *s.Vocab)
		}
	}
	if *s.Data == data.Demo {
		s.fillDemoBudget(o.preset)
	}
	t := &textTask{seed: uint64(*s.Seed), init: valueOr(s.Init, ""), evalTokens: valueOr(s.EvalTokens, 0), brief: o.brief, console: o.console}
	if t.gpt, err = s.resolveGPT(o.preset); err != nil {
		return nil, err
	}

	unbudgeted := s.Steps == nil && s.Tokens == nil && s.Epochs == nil
	if unbudgeted {
		s.Tokens = new(mostTokens)
	}
	t.corpus, err = data.Open(o.ctx, data.Options{
		Data: *s.Data, Val: valueOr(s.Val, ""), Tokenizer: tok, Vocab: t.gpt.Vocab,
		Context: t.gpt.Context, Tokens: s.tokenBudget(), Holdout: valueOr(s.Holdout, 0), Offline: valueOr(s.Offline, false), Log: o.log,
	})
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(t.corpus.Files, func(f data.File) bool { return f.Use == data.ForTest }) {
		t.test, err = data.OpenAll(o.ctx, data.Options{Data: *s.Data, Tokenizer: t.corpus.Tokenizer, Holdout: *s.Holdout, Log: o.log})
		if err != nil {
			return nil, errors.Join(err, t.Close())
		}
	}
	if t.batches, err = t.corpus.Train.Batches(t.gpt.Context, *s.Batch, t.seed); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	if unbudgeted {
		// Four passes are worth nearly as much as fresh text, and more are not.
		const epochs, fewestSteps = 4, 50
		s.Tokens = new(min(max(epochs*int(t.batches.PerEpoch()), fewestSteps**s.Batch)*t.gpt.Context, *s.Tokens))
	}
	t.known = facts{
		model: t.gpt, unit: "tokens", itemsPerExample: t.gpt.Context,
		examples: int(t.batches.PerEpoch()), microBatch: microBatch(t.gpt), validationGap: trainedPerValidated * microBatch(t.gpt),
		description: t.corpus.Describe(), hash: t.corpus.Hash,
		files: map[string][]byte{tokenizer.FileName: t.corpus.Tokenizer.JSON()},
	}
	return t, nil
}

// fillDemoBudget sizes a demo that has no budget to about a minute on two cores. It
// goes by the kind of processor and never by a timing, so that a command repeats its run.
func (s *Settings) fillDemoBudget(p preset) {
	if s.Steps != nil || s.Tokens != nil || s.Epochs != nil {
		return
	}
	s.Steps = &p.demoSteps
	set, err := cpu.Best()
	if lighter, ok := p.demoBatches[set]; ok && err == nil && valueOr(s.Device, "cpu") == "cpu" {
		fill(&s.Batch, lighter)
	}
}

func microBatch(gpt models.GPT) int { return max(microTokens/gpt.Context, 1) }

// resolveGPT gives s the preset's sizes where it has none, and checks them.
func (s *Settings) resolveGPT(p preset) (models.GPT, error) {
	s.fillShape(p.gpt)
	fill(&s.Batch, p.batch)
	gpt := s.gpt()
	if micro := min(valueOr(s.MicroBatch, 1), *s.Batch); micro*gpt.Context > microCap {
		return gpt, usage.Errorf("--micro-batch %d is %s tokens at once, and the limit is %s: a batch of any size works in smaller ones",
			micro, commas(micro*gpt.Context), commas(microCap))
	}
	return gpt, gpt.Validate()
}

// fillShape gives s the sizes of gpt that it lacks.
func (s *Settings) fillShape(gpt models.GPT) {
	fill(&s.Layers, gpt.Layers)
	fill(&s.Width, gpt.Width)
	fill(&s.Heads, gpt.Heads)
	fill(&s.Context, gpt.Context)
	fill(&s.Vocab, gpt.Vocab)
	fill(&s.Dropout, gpt.Dropout)
}

// gpt is the model that s describes, with 0 for a size that it lacks.
func (s *Settings) gpt() models.GPT {
	return models.GPT{
		Layers: valueOr(s.Layers, 0), Width: valueOr(s.Width, 0), Heads: valueOr(s.Heads, 0),
		Context: valueOr(s.Context, 0), Vocab: valueOr(s.Vocab, 0), Dropout: valueOr(s.Dropout, 0),
	}
}

// tokenBudget is the same whether the budget is in tokens or in the steps that they come to.
func (s *Settings) tokenBudget() int64 {
	perStep := *s.Batch * *s.Context
	steps := valueOr(s.Steps, data.All)
	if s.Tokens != nil {
		steps = ceilDiv(*s.Tokens, perStep)
	}
	if steps >= data.All/perStep {
		return data.All
	}
	return int64(steps * perStep)
}

func (t *textTask) facts() facts            { return t.known }
func (t *textTask) handOver(*Network) error { return nil }

func (t *textTask) Close() (err error) {
	if t.test != nil {
		err = t.test.Close()
	}
	return errors.Join(err, t.corpus.Close())
}

func (t *textTask) initialize(n *Network) error {
	if t.init != "" {
		return n.Import(t.init)
	}
	return n.Initialize(t.seed)
}

func (t *textTask) fill(step, first int, inputs []*tensor.Dense) error {
	t.batches.Fill(step, first, inputs[0].Int32s(), inputs[1].Int32s())
	return nil
}

func (t *textTask) sample(inputs []*tensor.Dense) error { return t.fill(0, 0, inputs) }

func (t *textTask) validate(ctx context.Context, n *Network, examples int, s *Step) (err error) {
	windows := t.corpus.Val.Windows(t.gpt.Context)
	if t.evaluator == nil {
		if t.evaluator, err = newEvaluator(n, t.gpt, windows); err != nil {
			return err
		}
	}
	// A part of a pass costs as much as a whole one.
	pass := t.evaluator.size
	count := max(min(examples, periodicCap/t.gpt.Context)/pass, 1) * pass
	if t.evalTokens > 0 {
		count = ceilDiv(t.evalTokens, t.gpt.Context)
	} else if s.Last {
		count = ValidationCap / t.gpt.Context
	}
	result, err := t.evaluator.evaluate(ctx, windows, count, t.console)
	if err != nil {
		return err
	}
	s.Record("val_loss", float64(result.Loss))
	s.Record("val_bpb", float64(result.BitsPerByte))
	s.Record("val_tokens", float64(result.Tokens))
	if !s.Last || t.test == nil {
		return nil
	}
	if result, err = t.evaluator.evaluate(ctx, t.test.Windows(t.gpt.Context), count, t.console); err != nil {
		return err
	}
	s.Record("test_loss", float64(result.Loss))
	s.Record("test_bpb", float64(result.BitsPerByte))
	return nil
}

// conclude ends a finished run with a sample.
func (t *textTask) conclude(ctx context.Context, n *Network, summary *run.Summary) error {
	summary.Details["data"] = t.corpus.Name
	if summary.Status != run.Finished || t.brief {
		return nil
	}
	sampler, err := sample.New(n.Device, t.gpt, n.Layout, n.Weights, t.corpus.Tokenizer)
	if err != nil {
		return fmt.Errorf("the closing sample: %w", err)
	}
	options := DefaultSampling()
	options.Seed = t.seed
	var text strings.Builder
	// A young model may end its text at once.
	const tries = 8
	for try := 0; try < tries && err == nil && strings.TrimSpace(text.String()) == ""; try++ {
		_, err = sampler.Write(ctx, &text, "", options)
		options.Seed++
	}
	summary.Details["sample"] = strings.TrimSpace(text.String())
	return err
}

// DefaultSampling is how a run draws its closing sample, and the sample command without flags.
func DefaultSampling() sample.Options {
	return sample.Options{Tokens: 200, Temperature: 0.8, TopK: 40, TopP: 1}
}

// storedTokenizer reads the tokenizer that a checkpoint was trained with.
func storedTokenizer(from *run.Checkpoint) (*tokenizer.Tokenizer, error) {
	text, err := from.File(tokenizer.FileName)
	if errors.Is(err, os.ErrNotExist) {
		return nil, usage.Errorf("%s has no tokenizer: it is not a language model", from.Dir)
	}
	if err != nil {
		return nil, err
	}
	return tokenizer.Parse(text)
}

// matchTokenizer loads the tokenizer at path. If the weights of owner were
// trained with one, it must be the same.
func matchTokenizer(path string, trained *tokenizer.Tokenizer, owner string) (*tokenizer.Tokenizer, error) {
	given, err := tokenizer.Load(path)
	if err != nil {
		return nil, err
	}
	if trained != nil && trained.Fingerprint() != given.Fingerprint() {
		return nil, usage.Errorf("the tokenizer %s (%d tokens) is not the one that %s was trained with (%d tokens), so its ids mean other text: leave out --tokenizer",
			path, given.Size(), owner, trained.Size())
	}
	return given, nil
}
