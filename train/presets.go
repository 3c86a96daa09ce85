package train

import (
	"slices"
	"strings"

	"thalweg/cpu"
	"thalweg/data"
	"thalweg/internal/usage"
	"thalweg/models"
	"thalweg/schedules"
)

// preset is what a --model name stands for.
type preset struct {
	name string
	// open reads the data, and settles what depends on it.
	open func(*opening) (task, error)
	// reopen finds the model of a saved run, and tells the Trained how to evaluate it.
	reopen func(preset, *Trained, saved) (models.Model, error)
	// flags are those that it takes, of the ones that only some models do.
	flags []string

	// These are defaults. An empty opt is adamw, an empty schedule cosine, and an empty dtype the fastest.
	data, opt, dtype string
	schedule         schedules.Shape
	batch, demoSteps int
	// demoBatches replaces the batch of the demo on slower processors.
	demoBatches map[cpu.InstructionSet]int
	tuning      tuning
	probe       probeEffort

	// Only one of these is set, for the task that reads it.
	gpt      models.GPT
	labelled *labelledModel
}

var (
	textFlags  = strings.Fields("layers width heads context vocab dropout tokenizer tokens holdout eval-tokens")
	tableFlags = strings.Fields("target standardize holdout")
)

const mlpLayers = 2

// The first is the default.
var presets = []preset{
	{
		name: "tinystories-10m", open: openText, reopen: reopenText, flags: textFlags, gpt: models.TinyStories10M(),
		data: "tinystories", batch: 16, demoSteps: 160, probe: probeEffort{batch: 1, products: 5, overhead: 3},
		demoBatches: map[cpu.InstructionSet]int{cpu.AVX512F: 6, cpu.AVX2: 2, cpu.Portable: 1},
		tuning: tuning{beta2: 0.95, decay: 0.1, clip: 1, warmup: 0.1, rates: rates{
			"sgd": 0.3, "momentum": 0.1, "nesterov": 0.1, "adagrad": 2e-3, "rmsprop": 2e-4,
			"adam": 1e-3, "amsgrad": 1e-3, "adamw": 1e-3, "lars": 3, "muon": 3e-3,
		}},
	},
	{
		name: "tinystories-1m", open: openText, reopen: reopenText, flags: textFlags, gpt: models.TinyStories1M(),
		data: "tinystories", batch: 16, demoSteps: 600, probe: probeEffort{batch: 2, products: 6, overhead: 3},
		tuning: tuning{beta2: 0.95, decay: 0.1, clip: 1, warmup: 0.1, rates: rates{
			"sgd": 0.5, "momentum": 0.15, "nesterov": 0.15, "adagrad": 5e-3, "rmsprop": 5e-4,
			"adam": 3e-3, "amsgrad": 3e-3, "adamw": 3e-3, "lars": 5, "muon": 1e-2,
		}},
	},
	{
		name: "cifar-cnn", open: openLabelled, reopen: reopenLabelled, flags: []string{"augment", "holdout"},
		data: "cifar10", batch: 128, demoSteps: 150, probe: probeEffort{batch: 16, products: 6, overhead: 8},
		tuning: tuning{beta2: 0.999, decay: 0.05, warmup: 0.1, rates: rates{
			"sgd": 0.3, "momentum": 0.1, "nesterov": 0.1, "adagrad": 2e-2, "rmsprop": 1e-3,
			"adam": 3e-3, "amsgrad": 3e-3, "adamw": 3e-3, "lars": 3, "muon": 1e-2,
		}},
		labelled: &labelledModel{
			takes: data.Images, task: data.Classify, shape: []int{32, 32, 3}, classes: 10, epochs: 10, fewestSteps: 150,
			build: func(_ *Settings, shape []int, classes int) sizedModel {
				return models.CNN{Height: shape[0], Width: shape[1], Channels: shape[2], Classes: classes}
			},
		},
	},
	{
		name: "tanh-net", open: openLabelled, reopen: reopenLabelled, flags: slices.Concat(tableFlags, []string{"width"}),
		data: data.Demo, opt: "sgd", dtype: "f64", schedule: schedules.Constant, batch: 512, demoSteps: 500,
		probe: probeEffort{batch: 4096, products: 20, overhead: 1000},
		tuning: tuning{beta2: 0.999, decay: 0.01, rates: rates{
			"sgd": 0.5, "momentum": 0.2, "nesterov": 0.2, "adagrad": 0.1, "rmsprop": 3e-3,
			"adam": 2e-2, "amsgrad": 2e-2, "adamw": 2e-2, "lars": 1, "muon": 1e-2,
		}},
		labelled: &labelledModel{
			takes: data.Table, task: data.Regress, shape: []int{10}, fullBatch: true, fewestSteps: 500,
			build: func(s *Settings, shape []int, _ int) sizedModel {
				fill(&s.Width, 32)
				return models.TanhNet{Features: shape[0], Width: *s.Width}
			},
		},
	},
	{
		name: "mlp", open: orFair(openLabelled), reopen: reopenLabelled, flags: slices.Concat(tableFlags, fairFlags, []string{"layers", "width", "augment", "method"}, methodFlags),
		data: "mnist", dtype: "f32", batch: 128, demoSteps: 400, probe: probeEffort{batch: 128, products: 8, overhead: 100},
		tuning: tuning{beta2: 0.999, decay: 0.05, warmup: 0.05, rates: rates{
			"sgd": 0.3, "momentum": 0.05, "nesterov": 0.05, "adagrad": 3e-2, "rmsprop": 2e-3,
			"adam": 3e-3, "amsgrad": 3e-3, "adamw": 3e-3, "lars": 3, "muon": 6e-3,
		}},
		labelled: &labelledModel{
			takes: data.Table, task: data.Classify, shape: []int{28, 28, 1}, classes: 10, epochs: 10, fewestSteps: 500,
			build: func(s *Settings, shape []int, classes int) sizedModel {
				fill(&s.Layers, mlpLayers)
				fill(&s.Width, 100)
				return models.MLP{Features: features(shape), Layers: *s.Layers, Width: *s.Width, Classes: classes}
			},
		},
	},
	{
		name: "logreg", open: orFair(openLabelled), reopen: reopenLabelled, flags: slices.Concat(tableFlags, fairFlags, []string{"augment"}),
		data: "a9a", dtype: "f32", batch: 128, demoSteps: 500, probe: probeEffort{batch: 1024, products: 10, overhead: 500},
		tuning: tuning{beta2: 0.999, decay: 0.01, warmup: 0.05, rates: rates{
			"sgd": 0.3, "momentum": 0.05, "nesterov": 0.05, "adagrad": 0.1, "rmsprop": 5e-3,
			"adam": 1e-2, "amsgrad": 1e-2, "adamw": 1e-2, "lars": 3, "muon": 1e-2,
		}},
		labelled: &labelledModel{
			takes: data.Table, task: data.Classify, shape: []int{123}, classes: 2, epochs: 10, fewestSteps: 500,
			build: func(_ *Settings, shape []int, classes int) sizedModel {
				return models.LogisticRegression{Features: features(shape), Classes: classes}
			},
		},
	},
	gcnPreset,
	ganPreset,
}

// presetOf finds the model that s names, or the default one.
func presetOf(s *Settings) (preset, error) {
	fill(&s.Model, presets[0].name)
	if *s.Model == custom {
		return preset{}, usage.Errorf("the model %q is a Go program's own: only that program can use it", custom)
	}
	var names []string
	for _, p := range presets {
		if names = append(names, p.name); p.name == *s.Model {
			return p.withMethod(s)
		}
	}
	return preset{}, checkChoice("model", *s.Model, names)
}

// foreignFlags lists the flags that other models take, and p does not.
func (p preset) foreignFlags() (flags []string) {
	for _, other := range presets {
		for _, flag := range other.flags {
			if !slices.Contains(p.flags, flag) && !slices.Contains(flags, flag) {
				flags = append(flags, flag)
			}
		}
	}
	return flags
}

// ForTuning returns s as whatever chooses between runs must use it: with a
// Holdout, so that no test split validates.
func (s Settings) ForTuning() Settings {
	const ofText, ofExamples = 0.05, 0.1 // as when nothing is held out
	named := s
	if p, err := presetOf(&named); err == nil && p.labelled != nil {
		fill(&s.Holdout, ofExamples)
	} else if err == nil && slices.Contains(p.flags, "tokens") && !data.IsNamed(valueOr(s.Data, p.data)) {
		fill(&s.Holdout, ofText) // No named text has a test split.
	}
	return s
}
