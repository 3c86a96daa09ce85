package reddi

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"thalweg/internal/plot"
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

// The lengths of the figure's runs. AdaGrad needs 850,000 steps to reach the edge.
const fullSteps, quickSteps = 2_020_000, 101_000

// Perform implements [lab.Lab].
func (l *Lab) Perform(ctx context.Context, n *lab.Notebook) error {
	results, err := study(ctx, n, theorem(valueOr(l.C, 3), valueOr(l.Alpha, 0.5), valueOr(l.Steps, 3000)))
	for key, r := range results {
		n.Result(key, r)
	}
	if err != nil || *l != (Lab{}) {
		return err
	}
	steps, reach := fullSteps, edge
	if n.Quick {
		steps, reach = quickSteps, 0
	}
	for _, p := range []problem{periodic(steps, reach), stochastic(steps, n.Seeds(1))} {
		if results, err = study(ctx, n, p); err != nil {
			return err
		}
		n.Result(p.name, results)
	}
	return nil
}

// result is how a method ended, as a mean over the seeds.
type result struct {
	X             float64 `json:"x"`
	AverageRegret float64 `json:"average_regret"`
	// SettledAt is the number of updates from which every seed stayed beyond an edge, if all did.
	SettledAt *int `json:"settled_at"`
}

// stops are spaced evenly on a log axis. They fall at the ends of periods, so
// that a curve shows the drift and not the cycle.
func (p problem) stops() (stops []int) {
	for periods := 1; periods*p.period < p.steps; periods += 1 + periods/40 {
		stops = append(stops, periods*p.period)
	}
	return append(stops, p.steps)
}

// study plays every method on a problem, and writes down the claims and the plots.
func study(ctx context.Context, n *lab.Notebook, p problem) (map[string]result, error) {
	n.Console.Printf("%s: %d steps", p.title, p.steps)
	methods, stops := p.methods(), p.stops()
	tracks := make([][]track, len(methods))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, m := range methods {
		group.Go(func() (err error) {
			tracks[i], err = play(ctx, p, m, stops)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	steps := plot.Axis{Label: "step", Scale: plot.Log}
	iterates := plot.Chart{
		Title: p.title + ": iterates", X: steps, Y: plot.Axis{Label: "x", Min: new(-1.1), Max: new(1.1)},
		Note: "The best point is -1. A band holds every iterate between two points of its line.",
	}
	regrets := plot.Chart{
		Title: p.title + ": average regret", X: steps, Y: plot.Axis{Label: "regret per step", Scale: plot.Log},
		Note: "Regret is the summed loss beyond that of the best fixed point.",
	}
	// At +1, each step loses twice the mean gradient more than at -1.
	worst := 0.0
	for _, k := range tracks[0] {
		worst += 2 * k.gradients / float64(p.steps*p.streams)
	}
	regrets.Marks = []plot.Mark{{Label: "staying at +1", At: worst, Level: true, Color: plot.Gray}}

	results := map[string]result{}
	for i, m := range methods {
		x, regret := curves(m, plot.Color(i), stops, tracks[i])
		iterates.Series, regrets.Series = append(iterates.Series, x), append(regrets.Series, regret)
		r := result{X: last(x.Y), AverageRegret: last(regret.Y)}
		if settled := slices.MaxFunc(tracks[i], func(a, b track) int { return a.settled - b.settled }).settled; settled <= p.steps {
			r.SettledAt = &settled
		}
		results[m.key] = r

		claim := func(statement string, expected lab.Expectation, measured float64) {
			n.Claim(fmt.Sprintf("%s: %s%s", p.title, m.name, statement), expected, measured)
		}
		if m.forgets {
			claim(" ends at +1, the worst point", lab.Above(edge), r.X)
			claim("'s average regret stays near that of +1, or above", lab.Above(edge*math.Abs(worst)), r.AverageRegret)
			continue
		}
		if p.reach > 0 {
			claim(" ends at -1, the best point", lab.Below(-p.reach), r.X)
		} else {
			claim(" ends on the side of -1, the best point", lab.Below(0), r.X)
		}
		// The rate 1/sqrt(T) gives 0.32.
		tenth, _ := slices.BinarySearch(stops, p.steps/10)
		claim("'s average regret vanishes: it ends at this share of what it was after a tenth of the steps", lab.Below(0.5), r.AverageRegret/regret.Y[tenth])
	}
	n.Section(p.title, fmt.Sprintf("%s The step is %g/sqrt(t), beta1 is %g and beta2 is %.4g.", p.note, p.alpha, p.beta1, p.beta2))
	n.Plot(p.name+"-iterates", iterates)
	n.Plot(p.name+"-regret", regrets)
	return results, nil
}

func last(values []float64) float64 { return values[len(values)-1] }

// curves are a method's iterates and average regret, as means over the seeds.
func curves(m method, color plot.Color, stops []int, tracks []track) (x, regret plot.Series) {
	var steps []float64
	for _, stop := range stops {
		steps = append(steps, float64(stop))
	}
	spread := func(of func(track) []float64) plot.Series {
		var runs [][]float64
		for _, k := range tracks {
			runs = append(runs, of(k))
		}
		s := plot.Spread(m.name, color, steps, runs)
		if m.key == "rmsprop" {
			s.Style = plot.Dashed // It would hide Adam.
		}
		return s
	}
	x, regret = spread(func(k track) []float64 { return k.x }), spread(func(k track) []float64 { return k.averageRegret })
	x.Low, x.High = spread(func(k track) []float64 { return k.low }).Low, spread(func(k track) []float64 { return k.high }).High
	if len(tracks) == 1 {
		regret.Low, regret.High = nil, nil
	}
	return x, regret
}
