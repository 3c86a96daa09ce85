package diagnose_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"thalweg/internal/testenv"
	"thalweg/train"
	"thalweg/train/diagnose"
)

var (
	firstSeed = flag.Int("first-seed", 101, "the first seed of each case")
	seeds     = flag.Int("seeds", 0, "run every model on so many seeds; by default only the models of tables, on one")
)

const healthy diagnose.Trouble = "healthy"

// models has the flags that make each model small.
var models = map[string]string{
	"transformer": "model=tinystories-1m layers=1 width=32 heads=2 context=32 vocab=512 data=stories",
	"cifar-cnn":   "model=cifar-cnn data=digits batch=32",
	"tanh-net":    "model=tanh-net data=demo",
	"mlp":         "model=mlp data=demo",
	"logreg":      "model=logreg data=demo",
}

// The CNN has no case of spikes: pixels are bounded, and batch norm takes the scale out of an odd image.
var cases = []struct {
	model   string
	trouble diagnose.Trouble
	flags   string
}{
	{"transformer", healthy, "steps=300"},
	{"transformer", healthy, "steps=60 opt=muon"},
	{"transformer", diagnose.StabilityLimit, "steps=150 opt=momentum lr=5 clip=0"},
	{"transformer", diagnose.EarlyBlowUp, "steps=150 lr=0.3 warmup=0"},
	{"transformer", diagnose.GradientSpikes, "data=stories-junk steps=500 opt=momentum lr=0.1 clip=0 batch=1 context=128"},
	{"transformer", diagnose.Plateau, "steps=150 lr=1e-5"},
	{"transformer", diagnose.NoiseFloor, "steps=1200 lr=0.03 schedule=constant batch=4"},
	{"transformer", diagnose.Overfitting, "data=stories-few steps=400 lr=0.01"},
	{"transformer", diagnose.CriticalBatch, "steps=40 batch=512"},

	{"cifar-cnn", healthy, "steps=150"},
	{"cifar-cnn", healthy, "steps=30 opt=momentum"},
	{"cifar-cnn", diagnose.StabilityLimit, "steps=100 opt=momentum lr=10"},
	{"cifar-cnn", diagnose.EarlyBlowUp, "steps=100 lr=1 warmup=0"},
	{"cifar-cnn", diagnose.Plateau, "steps=80 opt=sgd lr=1e-5"},
	{"cifar-cnn", diagnose.NoiseFloor, "steps=500 lr=0.05 schedule=constant batch=8"},
	{"cifar-cnn", diagnose.Overfitting, "data=digits-few steps=150 eval-every=10"},
	{"cifar-cnn", diagnose.CriticalBatch, "steps=20 batch=2048 lr=3e-4 noise-every=4"},

	{"tanh-net", healthy, ""},
	{"tanh-net", healthy, "opt=adam"},
	{"tanh-net", diagnose.StabilityLimit, "lr=1.5 warmup=50"},
	{"tanh-net", diagnose.StabilityLimit, "lr=2"},
	{"tanh-net", diagnose.EarlyBlowUp, "opt=adam lr=0.5"},
	{"tanh-net", diagnose.GradientSpikes, "data=numbers-outlier batch=32 lr=0.1"},
	{"tanh-net", diagnose.Plateau, "lr=1e-5 steps=100"},
	{"tanh-net", diagnose.NoiseFloor, "data=numbers batch=8 lr=0.1 steps=2000"},
	{"tanh-net", diagnose.Overfitting, "data=numbers-few opt=adam eval-every=10"},
	{"tanh-net", diagnose.CriticalBatch, "data=numbers batch=2048 lr=0.02 steps=100"},

	{"mlp", healthy, ""},
	{"mlp", healthy, "opt=sgd steps=100"},
	{"mlp", diagnose.StabilityLimit, "opt=momentum lr=10 steps=300"},
	{"mlp", diagnose.EarlyBlowUp, "lr=0.3 warmup=0 steps=300"},
	{"mlp", diagnose.GradientSpikes, "data=classes-outlier opt=momentum batch=32 steps=600"},
	{"mlp", diagnose.Plateau, "opt=sgd lr=1e-4 steps=200"},
	{"mlp", diagnose.NoiseFloor, "data=classes opt=sgd lr=0.2 batch=8 schedule=constant steps=2000"},
	{"mlp", diagnose.Overfitting, "data=classes-few steps=150"},
	{"mlp", diagnose.CriticalBatch, "data=classes batch=2000 steps=40 lr=1e-3"},

	{"logreg", healthy, ""},
	{"logreg", healthy, "schedule=constant opt=momentum log-every=5"},
	{"logreg", diagnose.StabilityLimit, "opt=sgd lr=50"},
	{"logreg", diagnose.StabilityLimit, "opt=sgd lr=20 schedule=constant warmup=0"},
	{"logreg", diagnose.EarlyBlowUp, "lr=5 warmup=0"},
	{"logreg", diagnose.GradientSpikes, "data=classes-outlier opt=sgd batch=32 steps=600"},
	{"logreg", diagnose.Plateau, "opt=sgd lr=1e-4"},
	{"logreg", diagnose.NoiseFloor, "opt=sgd lr=0.5 batch=4 schedule=constant steps=2000"},
	{"logreg", diagnose.Overfitting, "data=classes-few lr=0.05"},
	{"logreg", diagnose.CriticalBatch, "batch=2048 steps=200"},
}

func TestProvokedTroublesAreNamedAndHealthyRunsAreNot(t *testing.T) {
	testenv.Isolate(t)
	testenv.SameRounding(t)
	root := t.TempDir()
	for i, c := range cases {
		if *seeds == 0 && (c.model == "transformer" || c.model == "cifar-cnn") {
			continue
		}
		for seed := *firstSeed; seed < *firstSeed+max(*seeds, 1); seed++ {
			t.Run(fmt.Sprintf("%s/%s/case-%d-seed-%d", c.model, c.trouble, i, seed), func(t *testing.T) {
				dir := trained(t, root, fmt.Sprintf("%s %s seed=%d", models[c.model], c.flags, seed))
				d, err := train.Diagnose(dir)
				check(t, err)
				if c.trouble == healthy && len(d.Findings) > 0 || c.trouble != healthy && (len(d.Findings) != 1 || d.Findings[0].Trouble != c.trouble) {
					t.Errorf("%s:\n%s", c.flags, d)
				}
			})
		}
	}
}

// trained runs flags such as "lr=0.1 steps=20", and returns the folder. Data sets are made under root.
func trained(t *testing.T, root, flags string) string {
	t.Helper()
	s := train.Settings{Out: new(filepath.Join(t.TempDir(), "run")), Threads: new(1), Device: new("cpu")}
	for _, pair := range strings.Fields(flags) {
		name, value, _ := strings.Cut(pair, "=")
		check(t, s.Set(name, value))
	}
	if write := sets[*s.Data]; write != nil {
		dir := filepath.Join(root, *s.Data)
		if _, err := os.Stat(dir); err != nil {
			check(t, os.Mkdir(dir, 0o777))
			write(t, dir)
		}
		if s.Data = &dir; s.Vocab != nil {
			s.Tokenizer = new(dir + ".json")
		}
	}
	if s.NoiseEvery == nil {
		s.NoiseEvery = new(10)
	}
	_, err := train.Run(t.Context(), s, train.Options{Brief: true})
	if _, diverged := errors.AsType[*train.Divergence](err); !diverged {
		check(t, err)
	}
	return *s.Out
}
