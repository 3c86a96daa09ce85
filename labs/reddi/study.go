package reddi

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"thalweg/internal/plot"
	"thalweg/labs/lab"
)

// result is how a method ended, as a mean over the seeds.
type result struct {
	X             float64 `json:"x"`
	AverageRegret float64 `json:"average_regret"`
	// SettledAt is the number of updates from which every seed stayed beyond an edge, if all did.
	SettledAt *int `json:"settled_at"`
}

// trial is a method played on all streams of a problem.
type trial struct {
	problem
	method method
	tracks []track
	// x and regret are means over the streams.
	x, regret plot.Series
}

// study plays every method on a problem, and writes down the claims and the plots.
func study(ctx context.Context, n *lab.Notebook, p problem) (map[string]result, error) {
	n.Console.Printf("%s: %d steps", p.title, p.steps)
	trials := make([]trial, len(p.methods()))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, m := range p.methods() {
		group.Go(func() error {
			tracks, err := play(ctx, p, m, p.stops())
			if err == nil {
				trials[i] = newTrial(p, m, plot.Color(i), tracks)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	steps := plot.Axis{Label: "step", Scale: plot.Log}
	iterates := plot.Chart{
		Title: p.title + ": iterates", X: steps, Y: plot.Axis{Label: "x", Min: new(-1.1), Max: new(1.1)},
		Note: "The best point is -1. The bands hold every iterate.",
	}
	regrets := plot.Chart{
		Title: p.title + ": average regret", X: steps, Y: plot.Axis{Label: "average regret", Scale: plot.Log},
		Note:  "Regret is the summed loss beyond that of the best fixed point.",
		Marks: []plot.Mark{{Label: "staying at +1", At: trials[0].regretOfWorst(), Level: true, Color: plot.Gray}},
	}
	results := map[string]result{}
	for _, t := range trials {
		iterates.Series, regrets.Series = append(iterates.Series, t.x), append(regrets.Series, t.regret)
		results[t.method.key] = t.result()
		t.claim(n)
	}
	n.Section(p.title, fmt.Sprintf("%s The step is %g/sqrt(t), beta1 is %g and beta2 is %.4g.", p.note, p.alpha, p.beta1, p.beta2))
	n.Plot(p.name+"-iterates", iterates)
	n.Plot(p.name+"-regret", regrets)
	return results, nil
}

func newTrial(p problem, m method, color plot.Color, tracks []track) trial {
	var steps []float64
	for _, stop := range p.stops() {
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
	t := trial{p, m, tracks, spread(func(k track) []float64 { return k.x }), spread(func(k track) []float64 { return k.averageRegret })}
	t.x.Low, t.x.High = spread(func(k track) []float64 { return k.low }).Low, spread(func(k track) []float64 { return k.high }).High
	if len(tracks) == 1 {
		t.regret.Low, t.regret.High = nil, nil
	}
	return t
}

func (t trial) result() result {
	last := len(t.x.Y) - 1
	r := result{X: t.x.Y[last], AverageRegret: t.regret.Y[last]}
	if slowest := slices.MaxFunc(t.tracks, func(a, b track) int { return a.settled - b.settled }); slowest.settled <= t.steps {
		r.SettledAt = &slowest.settled
	}
	return r
}

// perStep averages a sum over the steps and the streams.
func (t trial) perStep(sum func(track) float64) (mean float64) {
	for _, k := range t.tracks {
		mean += sum(k) / float64(t.steps) / float64(t.streams)
	}
	return mean
}

// regretOfWorst is the average regret of staying at +1. For the theorem it is 2(C - 2)/3.
func (t trial) regretOfWorst() float64 {
	return t.perStep(func(k track) float64 { return k.gradients + math.Abs(k.gradients) })
}

// adaGradBound is (D²/(2 alpha) + alpha) sqrt(sum of g²) / T, with the diameter
// D = 2. It holds for any gradients (Duchi, Hazan and Singer 2011).
func (t trial) adaGradBound() float64 {
	return t.perStep(func(k track) float64 { return (2/t.alpha + t.alpha) * math.Sqrt(k.squares) })
}

func (t trial) claim(n *lab.Notebook) {
	r, who := t.result(), t.title+": "+t.method.name
	if t.method.forgets {
		n.Claim(who+" ends at +1, the worst point", lab.Above(edge), r.X)
		n.Claim(who+"'s average regret stays at nine tenths of that of +1, or more", lab.Above(0.9*t.regretOfWorst()), r.AverageRegret)
		return
	}
	if t.goal != nil {
		n.Claim(who+" ends "+t.goal.words, t.goal.expected, r.X)
	}
	if t.random {
		n.Claim(who+"'s average regret is under AdaGrad's bound, which falls as 1/sqrt(T)", lab.Below(t.adaGradBound()), r.AverageRegret)
		return
	}
	tenth, _ := slices.BinarySearch(t.regret.X, float64(t.steps/10))
	// The rate 1/sqrt(T) gives 0.32.
	n.Claim(who+"'s average regret vanishes: ten times the steps leave this share of it", lab.Below(0.5), r.AverageRegret/t.regret.Y[tenth])
}
