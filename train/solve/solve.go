package solve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"thalweg/data"
	"thalweg/internal/usage"
	"thalweg/optimizers/convex"
	"thalweg/train/console"
)

// ErrDiverged says that the objective grew without bound.
var ErrDiverged = errors.New("the objective diverged")

// Run fits the model, with notes and progress on log. After [ErrDiverged] or the
// end of the context, the summary describes the last iterate.
func Run(ctx context.Context, s Settings, log io.Writer) (*Summary, error) {
	options, err := s.options()
	if err = cmp.Or(err, checkFolder(s.Out)); err != nil {
		return nil, err
	}
	set, err := Open(ctx, s, log)
	if err != nil {
		return nil, err
	}
	defer set.Close()
	out := console.New(log)
	out.Printf("%s", strings.TrimSpace(set.Describe()))
	due := 2.0 // seconds
	options.Progress = func(p convex.Point) {
		if p.Seconds >= due {
			out.Printf("iteration %d: objective %.12g, residual %.3g", p.Iteration, p.Objective, p.Residual)
			due = p.Seconds + 2
		}
	}
	model := convex.Linear{X: set.Train.Matrix(), Y: Targets(set.Train), Loss: s.loss(), L1: s.L1, L2: s.L2, Intercept: s.Intercept}
	result, err := convex.Fit(ctx, model, options)
	if result == nil {
		return nil, err
	}
	summary := summarize(model, result, set)
	if result.Stop == convex.Diverged {
		err = fmt.Errorf("%w at iteration %d of %s; give a smaller --step, or none", ErrDiverged, result.Iteration, result.Method)
	} else if advice := summary.advice(); advice != "" {
		out.Printf("warning: %s", advice)
	}
	if s.Out != "" {
		err = errors.Join(err, summary.write(s.Out, result.Trace, set.Encoding))
	}
	return summary, err
}

// Open reads the table that the settings name, as their loss takes it.
func Open(ctx context.Context, s Settings, log io.Writer) (*data.Dataset, error) {
	task := data.Classify
	if s.loss() == convex.Squared {
		task = data.Regress
	}
	set, err := data.OpenExamples(ctx, data.ExampleOptions{
		Data: s.Data, Val: s.Val, Takes: data.Table, Task: task, Target: s.Target, Standardize: s.Standardize, Offline: s.Offline, Log: log,
	})
	switch {
	case err != nil:
		return nil, err
	case set.Train.Matrix() == nil:
		err = usage.Errorf("%s holds images, but a convex model is fitted to a table; use train --model logreg", s.Data)
	case len(set.Classes) > 2:
		err = usage.Errorf("%s has %d classes, but the %s loss takes two; use --loss squared for a number, or train --model logreg for more classes",
			s.Data, len(set.Classes), s.loss())
	default:
		return set, nil
	}
	return nil, errors.Join(err, set.Close())
}

// Targets returns the numbers to predict: -1 for the first of two classes, and +1 for the second.
func Targets(e *data.Examples) []float64 {
	if e.Labels() == nil {
		return e.Targets()
	}
	y := make([]float64, e.Len())
	for i, label := range e.Labels() {
		y[i] = float64(2*label - 1)
	}
	return y
}
