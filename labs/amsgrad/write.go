package amsgrad

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"thalweg/internal/page"
	"thalweg/internal/plot"
	"thalweg/labs/lab"
	"thalweg/train/run"
	"thalweg/train/sweep"
)

// result is how an optimizer fared at its best rate.
type result struct {
	Rate run.Float `json:"lr"`
	// AtEdge says that the rate is the least or the greatest tried, so that a better one may lie beyond.
	AtEdge     bool        `json:"at_edge_of_grid"`
	Accuracies []run.Float `json:"accuracies"`
	Accuracy   run.Float   `json:"accuracy"`
	Deviation  run.Float   `json:"deviation"`
	Loss       run.Float   `json:"loss"`
}

// difference is a mean of paired differences, and the half-width of its 95% confidence interval.
type difference struct {
	Mean   run.Float `json:"mean"`
	Margin run.Float `json:"margin"`
}

func pairedDifference(a, b []float64) difference {
	n := float64(len(a))
	mean, deviation := stat.MeanStdDev(floats.SubTo(make([]float64, len(a)), a, b), nil)
	t := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975)
	return difference{run.Float(mean), run.Float(t * stat.StdErr(deviation, n))}
}

func (s study) measure() string {
	return map[string]string{"test": "test", "val": "validation"}[s.split] + " accuracy"
}

func (s study) result(e entrant) result {
	accuracies := s.final(e, "accuracy")
	mean, deviation := stat.MeanStdDev(accuracies, nil)
	rates, _ := e.tuning()
	r := result{
		Rate: run.Float(e.rate()), AtEdge: e.rate() == rates[0] || e.rate() == rates[len(rates)-1],
		Accuracy: run.Float(mean), Deviation: run.Float(deviation), Loss: run.Float(stat.Mean(s.final(e, "loss"), nil)),
	}
	for _, accuracy := range accuracies {
		r.Accuracies = append(r.Accuracies, run.Float(accuracy))
	}
	return r
}

// tuning is the score of each rate, by rising rate.
func (e entrant) tuning() (rates, scores []float64) {
	byRate := func(a, b sweep.Trial) int { return cmp.Compare(a.Settings.Float("lr"), b.Settings.Float("lr")) }
	for _, t := range slices.SortedFunc(slices.Values(e.tried), byRate) {
		rates, scores = append(rates, t.Settings.Float("lr")), append(scores, t.Mean)
	}
	return rates, scores
}

func (s study) write(n *lab.Notebook) {
	adam, amsGrad := s.final(s.entrants[2], "accuracy"), s.final(s.entrants[3], "accuracy")
	gain := pairedDifference(amsGrad, adam)
	results := map[string]any{"split": s.split, "amsgrad_minus_adam": gain}
	table := page.Table{Header: []string{"Optimizer", "Rate", "Mean " + s.measure(), "Deviation", "Loss"}}
	worst := math.Inf(1)
	for i, e := range s.entrants {
		r := s.result(e)
		results[e.key], worst = r, min(worst, float64(r.Accuracy))
		rate := plot.Number(e.rate(), 3)
		if r.AtEdge {
			rate += " (an end of the grid)"
		}
		table.Rows = append(table.Rows, append([]page.Cell{{Text: e.name, Key: new(plot.Color(i))}},
			page.Cells(rate, fmt.Sprintf("%.2f%%", 100*r.Accuracy), fmt.Sprintf("%.2f", 100*r.Deviation), plot.Number(float64(r.Loss), 4))...))
	}
	n.Result(s.key, results)

	answer := fmt.Sprintf("AMSGrad's %s less Adam's is %+.2f ± %.2f points (95%% interval, %d paired seeds).", s.measure(), 100*gain.Mean, 100*gain.Margin, len(adam))
	n.Console.Printf("%s: %s", s.title, answer)
	n.Section(s.title, answer)
	n.Table(table)
	n.Plot(s.key+"-accuracy", s.accuracyChart())
	n.Plot(s.key+"-tuning", s.tuningChart())

	spread := 100 * max(slices.Max(adam)-slices.Min(adam), slices.Max(amsGrad)-slices.Min(amsGrad))
	n.Claim(fmt.Sprintf("%s: every optimizer learns: the lowest mean %s", s.title, s.measure()), lab.Above(s.learnt), worst)
	n.Claim(fmt.Sprintf("%s: AMSGrad changes Adam's %s by no more than a change of seed does, in points", s.title, s.measure()),
		lab.Between(-spread, spread), 100*float64(gain.Mean))
}

func (s study) accuracyChart() plot.Chart {
	chart := plot.Chart{Title: s.title + ": " + s.measure(), Y: plot.Axis{Label: "percent"}, Note: "Each dot is one seed, at the optimizer's tuned rate. Seeds rise from left to right."}
	for i, e := range s.entrants {
		series := plot.Series{Name: e.name, Y: s.final(e, "accuracy"), Style: plot.Dots, Color: plot.Color(i)}
		series.X = floats.Span(make([]float64, len(series.Y)), float64(i)-0.12, float64(i)+0.12)
		floats.Scale(100, series.Y)
		chart.X.Names, chart.Series = append(chart.X.Names, e.name), append(chart.Series, series)
	}
	return chart
}

func (s study) tuningChart() plot.Chart {
	chart := plot.Chart{
		Title: s.title + ": tuning", X: plot.Axis{Label: "rate", Scale: plot.Log}, Y: plot.Axis{Label: s.metric},
		Note: "The rate is chosen on examples that are held out from training, and never on the test split.",
	}
	for i, e := range s.entrants {
		series := plot.Series{Name: e.name, Style: plot.DottedLine, Color: plot.Color(i)}
		series.X, series.Y = e.tuning()
		chart.Series = append(chart.Series, series)
	}
	return chart
}
