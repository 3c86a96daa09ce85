package fairness

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat"

	"thalweg/internal/page"
	"thalweg/internal/plot"
	"thalweg/labs/lab"
)

func trainLoss(t trial) float64  { return t.TrainLoss }
func trainGap(t trial) float64   { return t.TrainGap }
func multiplier(t trial) float64 { return t.Multiplier }

func each(trials []trial, of func(trial) float64) (values []float64) {
	for _, t := range trials {
		values = append(values, of(t))
	}
	return values
}

func mean(trials []trial, of func(trial) float64) float64 { return stat.Mean(each(trials, of), nil) }

// spread is a mean over the seeds, with their deviation.
func spread(trials []trial, of func(trial) float64) string {
	if len(trials) == 1 {
		return fmt.Sprintf("%.4f", of(trials[0]))
	}
	mean, deviation := stat.MeanStdDev(each(trials, of), nil)
	return fmt.Sprintf("%.4f ± %.4f", mean, deviation)
}

// worst is the largest value over the methods and the seeds.
func (s *study) worst(of func(trial) float64) float64 {
	worst := math.Inf(-1)
	for _, method := range methods {
		for _, t := range s.trials[method] {
			worst = max(worst, of(t))
		}
	}
	return worst
}

func (s *study) price() float64 { return mean(s.trials[primalDual], multiplier) }

// difference is how fast the training loss falls as more gap is allowed.
func (s *study) difference() float64 {
	return (mean(s.trials[tighter], trainLoss) - mean(s.trials[looser], trainLoss)) / (2 * s.step())
}

func (s *study) write(n *lab.Notebook) {
	n.Section(fmt.Sprintf("%s on %s", *s.base.Model, s.data), fmt.Sprintf(
		"The allowed gap is %v, and a violation is the gap minus that. The duality gap is the training loss minus the least Lagrangian that %d iterations of L-BFGS find from the last weights.",
		s.gap, dualIterations))
	table := page.Table{Header: []string{"Method", "Test accuracy", "Training violation", "Test violation", "Multiplier", "Duality gap"}}
	curves := plot.Chart{
		Title: "The gap on the training data: " + s.data, X: plot.Axis{Label: "step"}, Y: plot.Axis{Label: "gap between the groups"},
		Note: "The first seed.", Marks: []plot.Mark{{Label: "allowed", At: s.gap, Level: true, Color: plot.Gray}},
	}
	for i, name := range append([]string{unconstrained}, methods...) {
		trials, duality := s.trials[name], ""
		if name != unconstrained {
			duality = spread(trials, func(t trial) float64 { return t.DualityGap })
		}
		table.Rows = append(table.Rows, page.Cells(name,
			spread(trials, func(t trial) float64 { return t.TestAccuracy }),
			spread(trials, func(t trial) float64 { return t.TrainGap - s.gap }),
			spread(trials, func(t trial) float64 { return t.TestGap - s.gap }),
			spread(trials, multiplier), duality))
		curves.Series = append(curves.Series, plot.Series{Name: name, X: trials[0].steps, Y: trials[0].gaps, Color: plot.Color(i)})
	}
	n.Table(table)
	n.Plot(s.name+"-gap", curves)
	n.Plot(s.name+"-price", s.priceChart())
	n.Result(s.name, map[string]any{"data": s.data, "runs": s.trials, "multiplier": s.price(), "finite_difference": s.difference()})
}

func (s *study) priceChart() plot.Chart {
	gaps, loss, fall := []float64{s.gap - s.step(), s.gap, s.gap + s.step()}, mean(s.trials[primalDual], trainLoss), s.step()*s.price()
	runs := plot.Series{Name: "primal-dual, each seed", Style: plot.Dots}
	for i, name := range []string{tighter, primalDual, looser} {
		for _, t := range s.trials[name] {
			runs.X, runs.Y = append(runs.X, gaps[i]), append(runs.Y, t.TrainLoss)
		}
	}
	return plot.Chart{
		Title: "The multiplier as a price: " + s.data, X: plot.Axis{Label: "allowed gap"}, Y: plot.Axis{Label: "training loss"},
		Note:   fmt.Sprintf("The multiplier is %.3f, and the finite difference is %.3f.", s.price(), s.difference()),
		Series: []plot.Series{runs, {Name: "the multiplier's slope", X: gaps, Y: []float64{loss + fall, loss, loss - fall}, Style: plot.Dashed, Color: 1}},
	}
}
