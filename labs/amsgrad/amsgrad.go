package amsgrad

import (
	"cmp"
	"context"
	"slices"

	"thalweg/internal/usage"
	"thalweg/labs/lab"
	"thalweg/train/console"
	"thalweg/train/sweep"
	"thalweg/train/sweep/search"
)

// Lab holds the flags.
type Lab struct {
	A9a     string `name:"a9a" placeholder:"PATH" help:"A folder with a9a and a9a.t; downloaded by default."`
	CIFAR10 string `name:"cifar10" placeholder:"PATH" help:"A folder with CIFAR-10's training and test images; downloaded by default."`
	Only    string `placeholder:"a9a|cifar10" help:"Run on one of the two."`

	sweep.Flags `embed:""`
}

// Validate implements [lab.Lab].
func (l *Lab) Validate() error {
	if keys := []string{"a9a", "cifar10"}; l.Only != "" && !slices.Contains(keys, l.Only) {
		return usage.Errorf("--only %q is neither a9a nor cifar10%s", l.Only, console.Suggestion(l.Only, keys))
	}
	for _, t := range l.tasks(false) {
		if _, err := t.spec().With(l.Set...); err != nil {
			return err
		}
	}
	return nil
}

// Perform implements [lab.Lab].
func (l *Lab) Perform(ctx context.Context, n *lab.Notebook) error {
	seeds := n.Seeds(3)
	if seeds < 2 {
		return usage.Errorf("one seed has no spread to judge a difference by: give --seeds 2 or more")
	}
	if n.Quick && l.A9a+l.CIFAR10+l.Only != "" {
		return usage.Errorf("--quick runs on generated rows, so --a9a, --cifar10 and --only have no effect: for a short run on real data, give --set steps=50")
	}
	for _, t := range l.tasks(n.Quick) {
		n.Console.Printf("%s", t.title)
		s, err := t.perform(ctx, n, l.Flags, seeds)
		if err != nil {
			return err
		}
		s.write(n)
	}
	return nil
}

var optimizers = []struct{ key, name string }{{"adagrad", "AdaGrad"}, {"rmsprop", "RMSProp"}, {"adam", "Adam"}, {"amsgrad", "AMSGrad"}}

// task is a model on a data set.
type task struct {
	key, title   string
	model, data  string
	batch, steps int
	// The rates to try: for Adam and AMSGrad, and for the other two.
	rates            []float64
	adaGrad, rmsProp []float64
	// learnt is an accuracy that no constant answer reaches.
	learnt float64
}

func (l *Lab) tasks(quick bool) []task {
	wide := []float64{1e-3, 3e-3, 1e-2, 3e-2, 0.1, 0.3, 1}
	table := task{
		key: "a9a", title: "a9a", model: "logreg", data: cmp.Or(l.A9a, "a9a"), batch: 128, steps: 2500,
		rates: wide, adaGrad: wide, rmsProp: wide, learnt: 0.84,
	}
	images := task{
		key: "cifar10", title: "CIFAR-10", model: "cifar-cnn", data: cmp.Or(l.CIFAR10, "cifar10"), batch: 16, steps: 300,
		rates: []float64{1e-3, 3e-3, 1e-2}, adaGrad: []float64{3e-3, 1e-2, 3e-2}, rmsProp: []float64{3e-4, 1e-3, 3e-3}, learnt: 0.25,
	}
	if quick { // Twenty runs of the CNN take minutes at any size that learns.
		few := []float64{0.01, 0.1}
		return []task{{key: "demo", title: "Generated rows", model: "logreg", data: "demo", batch: 64, steps: 300, rates: few, adaGrad: few, rmsProp: few, learnt: 0.7}}
	}
	return slices.DeleteFunc([]task{table, images}, func(t task) bool { return l.Only != "" && l.Only != t.key })
}

// beta2 lets Adam forget within a short run. At 0.999 its v would only grow, and AMSGrad's maximum would never act.
const beta2 = 0.99

func (t task) spec() sweep.Spec {
	return sweep.Spec{
		Seeds: []int{0},
		Base: sweep.Values{
			"model": t.model, "data": t.data, "batch": t.batch, "steps": t.steps, "beta2": beta2, "weight-decay": 0,
			"holdout": 0.1, "eval-every": 1_000_000, "sharpness-every": 0,
		},
		Space: sweep.Space{"opt": search.Choice("adagrad", "rmsprop", "adam", "amsgrad"), "lr": search.Choice(t.rates...)},
		For:   map[string]sweep.Space{"adagrad": {"lr": search.Choice(t.adaGrad...)}, "rmsprop": {"lr": search.Choice(t.rmsProp...)}},
	}
}
