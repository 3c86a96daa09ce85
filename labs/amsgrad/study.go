package amsgrad

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"thalweg/internal/usage"
	"thalweg/labs/lab"
	"thalweg/train/sweep"
)

// study is what became of a task.
type study struct {
	task
	// split is "test", or "val" for data without a test split.
	split string
	// metric chose the rates.
	metric   string
	entrants []entrant
}

// entrant is an optimizer at its best rate.
type entrant struct {
	key, name string
	// tried holds its trials, best first.
	tried []sweep.Trial
	// runs has one for each seed, in order.
	runs []sweep.Result
}

func (e entrant) rate() float64 { return e.tried[0].Settings.Float("lr") }

// perform tunes, and then runs the seeds that the tuning has not.
func (t task) perform(ctx context.Context, n *lab.Notebook, flags sweep.Flags, seeds int) (s study, err error) {
	options := sweep.Options{Flags: flags, Out: filepath.Join(n.Dir, t.key+"-tuning"), Log: n.Log}
	tuned, err := sweep.Run(ctx, t.spec(), options)
	if err != nil {
		return s, err
	}
	s = study{task: t, split: "test", metric: cmp.Or(tuned.Spec.Metric, "val_loss")}
	again := sweep.Spec{Metric: tuned.Spec.Metric, Goal: tuned.Spec.Goal, Base: tuned.Spec.Base, Slurm: tuned.Spec.Slurm}
	for _, o := range optimizers {
		tried := tuned.Where(sweep.Values{"opt": o.key})
		if len(tried) == 0 || math.IsNaN(tried[0].Mean) {
			return s, usage.Errorf("no trial of %s in %s has finished: the lab needs one of each optimizer", o.name, options.Out)
		}
		s.entrants = append(s.entrants, entrant{o.key, o.name, tried, slices.Clone(tried[0].Runs)})
		again.List = append(again.List, tried[0].Settings)
	}
	if _, ok := s.entrants[0].runs[0].Metrics["test_accuracy"]; !ok {
		s.split = "val"
	}
	for seed := range seeds {
		if !slices.Contains(tuned.Spec.Seeds, seed) {
			again.Seeds = append(again.Seeds, seed)
		}
	}
	if again.Seeds == nil {
		return s, nil
	}
	options.Set, options.Out = nil, filepath.Join(n.Dir, fmt.Sprintf("%s-%d-seeds", t.key, seeds))
	repeated, err := sweep.Run(ctx, again, options)
	if err != nil {
		return s, err
	}
	for i := range s.entrants {
		e := &s.entrants[i]
		e.runs = append(e.runs, repeated.Where(sweep.Values{"opt": e.key})[0].Runs...)
		slices.SortFunc(e.runs, func(a, b sweep.Result) int { return a.Seed - b.Seed })
	}
	return s, nil
}

// final is a metric on the study's split, for each seed. It is NaN where a run went wrong.
func (s study) final(e entrant, metric string) (values []float64) {
	for _, r := range e.runs {
		value, ok := r.Metrics[s.split+"_"+metric]
		if !ok || r.Status != sweep.Finished {
			value = math.NaN()
		}
		values = append(values, value)
	}
	return values
}
