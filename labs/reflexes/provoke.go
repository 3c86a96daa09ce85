package reflexes

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"thalweg/data"
	"thalweg/data/tokenizer"
	"thalweg/labs/internal/study"
	"thalweg/train"
	"thalweg/train/diagnose"
	"thalweg/train/sweep"
)

// provocation is a change to an ordinary run that brings a trouble about.
type provocation struct {
	trouble diagnose.Trouble
	how     string
	changes sweep.Values
}

// values are its trial's settings, with ten validations and ten probes.
func (p provocation) values() sweep.Values {
	tenth := study.Every(int(p.changes.Float("steps")), 10)
	return study.With(sweep.Values{"name": string(p.trouble), "eval-every": tenth, "sharpness-every": tenth}, p.changes)
}

// provoke scales every provocation to the settings of an ordinary run, and writes the texts that two of them need into dir.
func provoke(ctx context.Context, usual train.Settings, dir string) ([]provocation, error) {
	const fewestSteps, junkContext = 300, 128
	steps, batch, rate := max(*usual.Steps, fewestSteps), *usual.Batch, *usual.LR
	momentumRate, err := train.DefaultRate(*usual.Model, "momentum")
	if err != nil {
		return nil, err
	}
	// A window of nothing but junk has no other window to thin its gradient, and a long one sets it off from ordinary ones.
	long := max(*usual.Context, junkContext)
	const epochs = 50
	few, junk, err := writeTexts(ctx, usual, dir, steps*batch**usual.Context/epochs, steps*long, long)
	return []provocation{
		{diagnose.StabilityLimit, "momentum at 30 times its rate, unclipped",
			sweep.Values{"steps": steps / 2, "opt": "momentum", "lr": 30 * momentumRate, "clip": 0}},
		// Adam's first step moves every weight by the rate, and so a layer's output by the rate times the width.
		{diagnose.EarlyBlowUp, "a rate of 10 over the width, without warmup",
			sweep.Values{"steps": steps, "lr": math.Round(1000/float64(*usual.Width)) / 100, "warmup": 0}},
		{diagnose.GradientSpikes, "junk among the stories, one window a step, unclipped momentum",
			study.With(junk, sweep.Values{"steps": steps, "opt": "momentum", "lr": momentumRate * 2 / 3, "clip": 0, "batch": 1, "context": long})},
		{diagnose.Plateau, "a thousandth of the rate",
			sweep.Values{"steps": steps / 2, "lr": rate / 1000}},
		{diagnose.NoiseFloor, "10 times the rate, constant, on a quarter of the batch",
			sweep.Values{"steps": 5 * steps, "lr": 10 * rate, "schedule": "constant", "batch": max(batch/4, 1)}},
		{diagnose.Overfitting, "50 passes over a few stories",
			study.With(few, sweep.Values{"steps": steps, "lr": 3 * rate})},
		{diagnose.CriticalBatch, "32 times the batch, for a tenth of the steps",
			sweep.Values{"steps": steps / 10, "batch": 32 * batch, "noise-every": 3}},
	}, err
}

// writeTexts writes two excerpts of so many tokens of the training text, the second
// with windows of junk in it, and its tokenizer. It returns the settings that train on each.
func writeTexts(ctx context.Context, usual train.Settings, dir string, fewTokens, junkTokens, window int) (few, junk sweep.Values, err error) {
	options := data.Options{Data: *usual.Data, Vocab: *usual.Vocab, Context: *usual.Context, Tokens: int64(*usual.Steps * *usual.Batch * *usual.Context)}
	if usual.Holdout != nil {
		options.Holdout = *usual.Holdout
	}
	corpus, err := data.Open(ctx, options)
	if err != nil {
		return nil, nil, err
	}
	defer func() { err = errors.Join(err, corpus.Close()) }()
	const end = "<|endoftext|>"
	excerpt := func(from *data.Stream, tokens int) (documents []string) {
		ids := make([]int32, min(int64(tokens), from.Len()))
		from.Read(ids, 0)
		for len(ids) > 0 {
			length := slices.Index(append(ids, corpus.Tokenizer.End()), corpus.Tokenizer.End())
			documents, ids = append(documents, strings.ToValidUTF8(corpus.Tokenizer.Decode(ids[:length]), "")), ids[min(length+1, len(ids)):]
		}
		return documents
	}
	stories := excerpt(corpus.Train, junkTokens)
	const marks = "~|^`{}"
	for i, mark := range marks {
		stories = slices.Insert(stories, i*len(stories)/len(marks), strings.Repeat(string(mark), 2*window))
	}
	const valTokens = 8192
	texts := map[string]string{
		"few.txt": strings.Join(excerpt(corpus.Train, fewTokens), end), "junk.txt": strings.Join(stories, end),
		"val.txt": strings.Join(excerpt(corpus.Val, valTokens), end), tokenizer.FileName: string(corpus.Tokenizer.JSON()),
	}
	err = os.MkdirAll(dir, 0o777)
	for name, text := range texts {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
	}
	on := func(name string) sweep.Values {
		return sweep.Values{"data": filepath.Join(dir, name), "val": filepath.Join(dir, "val.txt")}
	}
	return on("few.txt"), on("junk.txt"), err
}
