package batchsize

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"thalweg/internal/plot"
	"thalweg/internal/usage"
	"thalweg/labs/internal/study"
	"thalweg/train/run"
)

// findings are the lab's results. Batches and noise scales are in sequences.
type findings struct {
	Target  float64
	Batches []outcome
	tradeOff
}

// outcome is what it takes to reach the target at a batch, under the rule that does best there.
type outcome struct {
	Batch int    `json:"batch"`
	Rule  string `json:"rule"`
	// StepsByRule is infinite for a rule that does not reach the target.
	StepsByRule map[string]run.Float `json:"steps_by_rule"`
	Steps       run.Float            `json:"steps"`
	Tokens      run.Float            `json:"tokens"`
	// NoiseScale is the median on the way to the target.
	NoiseScale run.Float `json:"noise_scale"`
	cost

	rule  int
	noise plot.Series
}

func analyze(batches []batch, target *float64) (f findings, err error) {
	for _, b := range batches {
		reached := math.Inf(1)
		for _, losses := range b.losses {
			reached = min(reached, lowest(losses))
		}
		if math.IsInf(reached, 1) {
			return f, usage.Errorf("every run at batch %d diverged: leave it out of --batches, and give another --out", b.size)
		}
		f.Target = max(f.Target, reached)
	}
	if target != nil && *target < f.Target {
		return f, usage.Errorf("--target-loss %v is below %.4f, the lowest that every batch reaches: give a higher one, or a longer budget with --set steps=N", *target, f.Target)
	} else if target != nil {
		f.Target = *target
	}
	var sizes, steps []float64
	for _, b := range batches {
		o, err := b.reach(f.Target)
		if err != nil {
			return f, err
		}
		f.Batches, sizes, steps = append(f.Batches, o), append(sizes, float64(b.size)), append(steps, float64(o.Steps))
	}
	f.tradeOff = fit(sizes, steps)
	return f, nil
}

func (b batch) reach(target float64) (o outcome, err error) {
	o = outcome{Batch: b.size, StepsByRule: map[string]run.Float{}}
	steps := make([]float64, len(rules))
	for rule, losses := range b.losses {
		steps[rule] = stepsTo(target, losses)
		o.StepsByRule[rules[rule]] = run.Float(steps[rule])
	}
	o.rule = floats.MinIdx(steps)
	best, losses := b.trials[o.rule], b.losses[o.rule]
	if len(losses.Y) > 1 && losses.Y[0] < target {
		return o, usage.Errorf("batch %d is below the target loss of %.4f at its first validation, so the time to it is unknown: give a lower --target-loss, or smaller --batches", b.size, target)
	}
	o.Rule, o.Steps = rules[o.rule], run.Float(steps[o.rule])
	o.Tokens = o.Steps * run.Float(best.Runs[0].Items/float64(best.Runs[0].Steps))
	o.noise, err = study.Curve("", 0, best, "noise_scale")
	o.NoiseScale = run.Float(medianUntil(steps[o.rule], o.noise))
	return o, err
}

// lowest is a curve's least value, and infinite if it has none.
func lowest(s plot.Series) float64 {
	return slices.Min(append(slices.DeleteFunc(slices.Clone(s.Y), math.IsNaN), math.Inf(1)))
}

// stepsTo is where a curve first falls to the target, between two of its points. It is infinite if it never does.
func stepsTo(target float64, s plot.Series) float64 {
	switch i := slices.IndexFunc(s.Y, func(loss float64) bool { return loss <= target }); i {
	case -1:
		return math.Inf(1)
	case 0:
		return s.X[0]
	default:
		return s.X[i] - (s.X[i]-s.X[i-1])*(target-s.Y[i])/(s.Y[i-1]-s.Y[i])
	}
}

// medianUntil is the median of a curve up to a step. The noise scale is a ratio
// with a noisy denominator, and a few huge values would decide its mean.
func medianUntil(step float64, s plot.Series) float64 {
	var values []float64
	for i, y := range s.Y {
		if s.X[i] <= step && !math.IsNaN(y) {
			values = append(values, y)
		}
	}
	if slices.Sort(values); values == nil {
		return math.NaN()
	}
	return stat.Quantile(0.5, stat.Empirical, values, nil)
}

// tradeOff is the curve steps = fewest (1 + critical/batch). At the critical
// batch a run takes twice the fewest steps and twice the fewest examples.
type tradeOff struct {
	fewest, critical float64
	// misfit is the largest error at a measured batch, as a share of its steps.
	misfit float64
}

func (t tradeOff) steps(batch float64) float64 { return t.fewest * (1 + t.critical/batch) }

// fit minimizes the squared relative error. The curve is a straight line in 1/batch.
func fit(batches, steps []float64) (t tradeOff) {
	var inverses, weights []float64
	for i, batch := range batches {
		inverses, weights = append(inverses, 1/batch), append(weights, math.Pow(slices.Max(steps)/steps[i], 2))
	}
	fewest, examples := stat.LinearRegression(inverses, steps, weights, false)
	if fewest <= 0 || examples <= 0 { // The batches show no bend.
		return tradeOff{math.NaN(), math.NaN(), math.NaN()}
	}
	t = tradeOff{fewest: fewest, critical: examples / fewest}
	for i, batch := range batches {
		t.misfit = max(t.misfit, math.Abs(t.steps(batch)/steps[i]-1))
	}
	return t
}
