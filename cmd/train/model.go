package main

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"thalweg/train"
	"thalweg/train/console"
	"thalweg/train/sample"
)

// SavedRun is the part of a command that names a run to load.
type SavedRun struct {
	Dir          string `arg:"" name:"run" help:"The run's folder."`
	SettingFlags `embed:""`
}

func (r *SavedRun) load(e *environment) (*train.Trained, error) {
	settings, err := r.settings()
	if err != nil {
		return nil, err
	}
	return train.Load(r.Dir, settings, e.stderr)
}

type evalCommand struct {
	SavedRun `embed:""`
	Data     string `required:"" placeholder:"PATH" help:"A file or folder, or a named set's held-out split."`
}

func (*evalCommand) Help() string {
	return examples("train eval runs/muon --data held-out.txt --json", "train eval runs/cnn --data photos/")
}

func (c *evalCommand) Run(e *environment) error {
	model, err := c.load(e)
	if err != nil {
		return err
	}
	defer model.Close()
	result, err := model.Evaluate(e.ctx, c.Data)
	if err != nil {
		return err
	}
	if result.Energy != nil {
		return e.print(result, "energy distance %.5g  (%s rows, weights of step %d)", *result.Energy, humanize.Comma(int64(result.Examples)), model.Step)
	}
	if result.Examples > 0 {
		accuracy := ""
		if result.Accuracy != nil {
			accuracy = fmt.Sprintf("  accuracy %.2f%%", 100**result.Accuracy)
		}
		return e.print(result, "loss %.5g%s  (%s examples, weights of step %d)", result.Loss, accuracy, humanize.Comma(int64(result.Examples)), model.Step)
	}
	return e.print(result, "loss %.4f  bits per byte %.4f  (%s tokens, %s bytes, weights of step %d)",
		result.Loss, result.BitsPerByte, humanize.Comma(result.Tokens), humanize.Comma(result.Bytes), model.Step)
}

type sampleCommand struct {
	SavedRun    `embed:""`
	Prompt      string  `placeholder:"TEXT" help:"The text to continue."`
	Tokens      int     `default:"${tokens}" help:"The most tokens to write. The text may end sooner."`
	Temperature float64 `default:"${temperature}" help:"Divides the logits; 0 always takes the likeliest token."`
	TopK        int     `name:"top-k" default:"${topk}" help:"Draw from this many of the likeliest tokens; 0 for all."`
	TopP        float64 `name:"top-p" default:"${topp}" help:"Draw from the likeliest tokens whose probabilities add up to this."`
	Seed        uint64  `default:"0" help:"Decides the draws."`
	Rows        *int    `placeholder:"N" help:"The rows that a gan writes, as CSV; 1000 by default."`
}

func samplingDefaults() map[string]string {
	d := train.DefaultSampling()
	return map[string]string{
		"tokens": fmt.Sprint(d.Tokens), "temperature": fmt.Sprint(d.Temperature), "topk": fmt.Sprint(d.TopK), "topp": fmt.Sprint(d.TopP),
	}
}

func (*sampleCommand) Help() string {
	return examples(`train sample runs/muon --prompt "Once upon a time" --temperature 0.7 --seed 3`, "train sample runs/gan --rows 5000 > generated.csv")
}

func (c *sampleCommand) Run(e *environment) error {
	options := sample.Options{Tokens: c.Tokens, Temperature: c.Temperature, TopK: c.TopK, TopP: c.TopP, Seed: c.Seed}
	if err := options.Validate(); err != nil {
		return err
	}
	model, err := c.load(e)
	if err != nil {
		return err
	}
	defer model.Close()
	if c.Rows != nil || model.WritesRows() {
		return c.writeRows(e, model, options)
	}
	sampler, err := model.Sampler()
	if err != nil {
		return err
	}
	if !e.json {
		out := console.SafeWriter(e.stdout)
		_, err := sampler.Write(e.ctx, out, c.Prompt, options)
		_, ending := io.WriteString(out, "\n")
		return errors.Join(err, ending, out.Close())
	}
	var text strings.Builder
	start := time.Now()
	tokens, err := sampler.Write(e.ctx, &text, c.Prompt, options)
	if err != nil {
		return err
	}
	speed := float64(tokens) / max(time.Since(start), 1).Seconds()
	return console.WriteJSON(e.stdout, map[string]any{"prompt": c.Prompt, "text": text.String(), "tokens": tokens, "tokens_per_s": speed})
}

type exportCommand struct {
	From string `arg:"" name:"run" help:"The run's folder."`
	Dir  string `arg:"" help:"The folder to write: new, empty, or an earlier export."`
}

func (*exportCommand) Help() string { return examples("train export runs/muon exported") }

func (c *exportCommand) Run(e *environment) error {
	step, err := train.Export(c.From, c.Dir, e.stderr)
	if err != nil {
		return err
	}
	return e.print(map[string]any{"dir": c.Dir, "step": step}, "Wrote the weights of step %d and their tokenizer to %s.", step, c.Dir)
}
