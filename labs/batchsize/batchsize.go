package batchsize

import (
	"context"
	"math"
	"slices"

	"thalweg/internal/plot"
	"thalweg/internal/usage"
	"thalweg/labs/internal/study"
	"thalweg/labs/lab"
	"thalweg/train/sweep"
)

// Lab holds the flags.
type Lab struct {
	study.Flags `embed:""`

	Batches    []int    `placeholder:"N" help:"The batches to try, in sequences. By default from a quarter of the base batch (--set batch=N) to 16 times it."`
	TargetLoss *float64 `placeholder:"X" help:"The validation loss to reach; by default the lowest that every batch does. Changing it trains nothing again."`
}

// fewestBatches leaves the fit of two numbers something to miss.
const fewestBatches = 3

// Validate implements [lab.Lab].
func (l *Lab) Validate() error {
	if given := distinct(l.Batches); len(given) > 0 && (len(given) < fewestBatches || given[0] < 1) {
		return usage.Errorf("--batches %v: give %d or more different sizes above 0, as in --batches 4,16,64", l.Batches, fewestBatches)
	}
	if t := l.TargetLoss; t != nil && (!(*t > 0) || math.IsInf(*t, 0)) {
		return usage.Errorf("--target-loss is %v, and must be a number above 0", *t)
	}
	return l.Check("scale-lr", "base-batch")
}

func distinct(batches []int) []int { return slices.Compact(slices.Sorted(slices.Values(batches))) }

const unscaled, squareRoot, linear = 0, 1, 2

var (
	rules     = []string{unscaled: "none", squareRoot: "sqrt", linear: "linear"}
	ruleNames = []string{unscaled: "rate unscaled", squareRoot: "square-root scaling", linear: "linear scaling"}
)

// batch is the runs at one batch size.
type batch struct {
	size int
	// These have an entry for each rule.
	trials []sweep.Trial
	losses []plot.Series
}

// Perform implements [lab.Lab].
func (l *Lab) Perform(ctx context.Context, n *lab.Notebook) error {
	s, err := l.Open(n)
	if err != nil {
		return err
	}
	tuning, err := tune(ctx, s)
	if err != nil {
		return err
	}
	batches, err := l.scale(ctx, s, tuning)
	if err != nil {
		return err
	}
	f, err := analyze(batches, l.TargetLoss)
	if err != nil {
		return err
	}
	for i, b := range batches {
		if err := f.Batches[i].measureCost(ctx, s, b.trials[f.Batches[i].rule].Runs[0], l.On == "slurm"); err != nil {
			return err
		}
	}
	f.write(s, tuning, batches)
	return nil
}

func tune(ctx context.Context, s *study.Study) (study.Tuning, error) {
	// Under a decay, the time to a loss would depend on where the run is to end.
	spec := sweep.Spec{Base: sweep.Values{"schedule": "constant"}}
	opt := s.Setting(sweep.Trial{}, "opt")
	if opt == "" {
		return study.Tuning{}, usage.Errorf("the lab takes one optimizer at a time, as in --set opt=momentum")
	}
	var err error
	if spec.Space, err = s.Rates(opt); err != nil {
		return study.Tuning{}, err
	}
	results, err := s.Tune(ctx, spec)
	if err != nil {
		return study.Tuning{}, err
	}
	return s.Tuning(opt, results.Trials)
}

// scale trains at every batch under every rule.
func (l *Lab) scale(ctx context.Context, s *study.Study, tuning study.Tuning) ([]batch, error) {
	base, sizes := int(s.Number(tuning.Best, "batch")), distinct(l.Batches)
	if sizes == nil && s.Quick {
		sizes = distinct([]int{max(base/4, 1), base, 4 * base, 8 * base})
	} else if sizes == nil {
		sizes = distinct([]int{max(base/4, 1), max(base/2, 1), base, 2 * base, 4 * base, 8 * base, 16 * base})
	}
	var list []sweep.Values
	entries := make([][]int, len(sizes)) // by size and rule, places in the list
	for i, size := range sizes {
		// The budgets follow the expected curve, so that all runs end near one loss. They
		// would do so exactly if the critical batch were twice the base.
		steps := int(math.Ceil(float64(tuning.Steps()) * (1 + 2*float64(base)/float64(size)) / 3))
		for rule, scaling := range rules {
			entry := sweep.Values{"batch": size, "steps": steps, "eval-every": study.Every(steps, 16), "noise-every": max(study.Every(steps, 100), 2)}
			if rule != unscaled {
				entry["scale-lr"], entry["base-batch"] = scaling, base
			}
			if rule == unscaled || size != base { // At the base batch the rules agree.
				list = append(list, entry)
			}
			entries[i] = append(entries[i], len(list)-1)
		}
	}
	trials, err := s.Follow(ctx, "batches", s.SeedList(1), tuning.Best.Settings, list)
	if err != nil {
		return nil, err
	}
	batches := make([]batch, len(sizes))
	for i, size := range sizes {
		b := &batches[i]
		b.size = size
		for rule, entry := range entries[i] {
			losses, err := study.Curve(ruleNames[rule], plot.Color(i), trials[entry], "val_loss")
			if err != nil {
				return nil, err
			}
			b.trials, b.losses = append(b.trials, trials[entry]), append(b.losses, losses)
		}
	}
	return batches, nil
}
