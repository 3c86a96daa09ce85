package games

import (
	"context"

	"thalweg/internal/usage"
	"thalweg/labs/lab"
)

// Lab holds the flags.
type Lab struct {
	Rate *float64 `placeholder:"ETA" help:"The step size of the phase portraits, from 0.01 to 0.5; 0.2 by default."`
}

// Validate implements [lab.Lab].
func (l *Lab) Validate() error {
	if l.Rate != nil && !(*l.Rate >= 0.01 && *l.Rate <= 0.5) {
		return usage.Errorf("--rate is %v: give a number from 0.01 to 0.5, where extrapolation is stable", *l.Rate)
	}
	return nil
}

// Perform implements [lab.Lab].
func (l *Lab) Perform(ctx context.Context, n *lab.Notebook) error {
	rate := 0.2
	if l.Rate != nil {
		rate = *l.Rate
	}
	for _, study := range []func(context.Context, *lab.Notebook, float64) error{free, boxed, lagrangian} {
		if err := study(ctx, n, rate); err != nil {
			return err
		}
	}
	return matrixGames(ctx, n)
}
