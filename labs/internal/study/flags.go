package study

import (
	"maps"
	"slices"
	"strings"

	"thalweg/internal/usage"
	"thalweg/train/console"
	"thalweg/train/sweep"
)

// Flags choose the model, the text and the machines. A lab embeds them.
type Flags struct {
	Model  string `placeholder:"NAME" help:"tinystories-1m, or tinystories-10m for the full study. By default a transformer of 84,000 parameters, which suits a laptop."`
	Data   string `placeholder:"NAME|PATH" help:"The text to train on: tinystories by default, and demo (generated) with --quick."`
	Device string `placeholder:"NAME" help:"auto, cpu or cuda[:N]."`

	sweep.Flags `embed:""`
}

// sizes has the model and the budget of a run, for each --model.
var sizes = map[string]sweep.Values{
	"": {
		"model": "tinystories-1m", "layers": 2, "width": 48, "heads": 2, "context": 64, "vocab": 512,
		"batch": 8, "tokens": 204_800, "eval-tokens": 8192,
	},
	"tinystories-1m":  {"model": "tinystories-1m", "batch": 16, "tokens": 2_048_000, "eval-tokens": 32_768},
	"tinystories-10m": {"model": "tinystories-10m", "batch": 32, "tokens": 20_480_000, "eval-tokens": 131_072},
}

// quickSize is in float32 everywhere, so that its claims do not depend on the processor.
var quickSize = sweep.Values{
	"model": "tinystories-1m", "layers": 1, "width": 16, "heads": 2, "context": 16, "vocab": 300, "dtype": "f32",
	"batch": 8, "tokens": 10_240, "eval-tokens": 512,
}

// Check refuses bad flags, and a --set of the settings that the lab itself varies.
func (f Flags) Check(varied ...string) error {
	if models := slices.Sorted(maps.Keys(sizes))[1:]; sizes[f.Model] == nil {
		return usage.Errorf("--model %q is neither %s%s", f.Model, strings.Join(models, " nor "), console.Suggestion(f.Model, models))
	}
	for _, change := range f.Set {
		key, _, _ := strings.Cut(change, "=")
		key = strings.ReplaceAll(strings.TrimSpace(key[strings.LastIndex(key, ".")+1:]), "_", "-")
		if key == "model" {
			return usage.Errorf("--set %s would keep another model's sizes and budget: give --model", change)
		} else if key == "metric" || key == "goal" || slices.Contains(varied, key) {
			return usage.Errorf("--set %s: the lab's comparisons rest on its own %s; to change that, edit the %s that it writes, and give it to train sweep",
				change, key, sweep.SpecFile)
		}
	}
	_, err := sweep.Spec{Base: sizes[f.Model]}.With(f.Set...)
	return err
}
