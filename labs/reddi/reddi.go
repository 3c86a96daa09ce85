package reddi

import (
	"context"

	"thalweg/internal/usage"
	"thalweg/labs/lab"
)

// Lab holds the flags, which all concern the theorem's example. If any is
// given, that example runs alone.
type Lab struct {
	C     *float64 `name:"c" placeholder:"C" help:"The theorem's large gradient, above 2; 3 by default. With this, --alpha or --steps, only the theorem's example runs."`
	Alpha *float64 `placeholder:"A" help:"The theorem's step is A/sqrt(t); 0.5 by default."`
	Steps *int     `placeholder:"T" help:"Steps of the theorem's example; 3000 by default."`
}

func valueOr[T any](given *T, usual T) T {
	if given != nil {
		return *given
	}
	return usual
}

// Validate implements [lab.Lab].
func (l *Lab) Validate() error {
	const most = 1_000_000_000
	switch {
	case l.C != nil && !(*l.C > 2 && *l.C <= most):
		return usage.Errorf("--c is %v: give a number above 2, so that the best point is -1, and at most 1e9", *l.C)
	case l.Alpha != nil && !(*l.Alpha > 0 && *l.Alpha <= most):
		return usage.Errorf("--alpha is %v: give a number above 0, and at most 1e9", *l.Alpha)
	case l.Steps != nil && (*l.Steps < 1 || *l.Steps > most):
		return usage.Errorf("--steps is %d: give a count from 1 to 1e9", *l.Steps)
	}
	return nil
}

// Perform implements [lab.Lab].
func (l *Lab) Perform(ctx context.Context, n *lab.Notebook) error {
	results, err := study(ctx, n, theorem(valueOr(l.C, 3), valueOr(l.Alpha, 0.5), valueOr(l.Steps, 3000)))
	for key, r := range results {
		n.Result(key, r)
	}
	if err != nil || *l != (Lab{}) {
		return err
	}
	for _, p := range []problem{periodic(n.Quick), stochastic(n.Quick, n.Seeds(1))} {
		if results, err = study(ctx, n, p); err != nil {
			return err
		}
		n.Result(p.name, results)
	}
	return nil
}
