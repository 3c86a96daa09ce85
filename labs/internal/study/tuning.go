package study

import (
	"maps"
	"math"
	"slices"

	"thalweg/internal/plot"
	"thalweg/internal/usage"
	"thalweg/train/sweep"
)

// Loss is a trial's final validation loss, as a mean over its seeds. It is infinite if a run diverged.
func Loss(t sweep.Trial) float64 {
	if math.IsNaN(t.Mean) {
		return math.Inf(1)
	}
	return t.Mean
}

// Tuning is one way to train, at each rate that was tried.
type Tuning struct {
	Name string
	// Best is the trial of the least loss, and Rate is its rate.
	Best sweep.Trial
	Rate float64
	// Rates rise, and Trials has the best for each.
	Rates  []float64
	Trials []sweep.Trial
}

// Tuning gathers trials of the first sweep, which are ranked best first.
func (s *Study) Tuning(name string, ranked []sweep.Trial) (Tuning, error) {
	if len(ranked) == 0 || math.IsNaN(ranked[0].Mean) {
		return Tuning{}, usage.Errorf("%s has no run that ended well: give lower rates, as in --set 'lr=[0.0001,0.001]', and another --out", name)
	}
	byRate := map[float64]sweep.Trial{}
	for _, t := range slices.Backward(ranked) {
		byRate[s.Number(t, "lr")] = t
	}
	tuning := Tuning{Name: name, Best: ranked[0], Rate: s.Number(ranked[0], "lr"), Rates: slices.Sorted(maps.Keys(byRate))}
	for _, rate := range tuning.Rates {
		tuning.Trials = append(tuning.Trials, byRate[rate])
	}
	return tuning, nil
}

// AtEdge reports whether the best rate is the least or the greatest tried, so that a better one may lie beyond.
func (t Tuning) AtEdge() bool { return t.Rate == t.Rates[0] || t.Rate == t.Rates[len(t.Rates)-1] }

// RateText spells the best rate, with a warning if it is at an edge.
func (t Tuning) RateText() string {
	if t.AtEdge() {
		return plot.Number(t.Rate, 3) + " (an end of the grid)"
	}
	return plot.Number(t.Rate, 3)
}

// Losses has the loss at each rate.
func (t Tuning) Losses() (losses []float64) {
	for _, trial := range t.Trials {
		losses = append(losses, Loss(trial))
	}
	return losses
}

// Steps is the length of the best trial's runs.
func (t Tuning) Steps() int { return t.Best.Runs[0].Steps }

// LossAxis is for the validation loss.
var LossAxis = plot.Axis{Label: "validation loss"}

// TuningChart draws the final loss against the rate.
func TuningChart(title string, tunings ...Tuning) plot.Chart {
	chart := plot.Chart{Title: title, X: plot.Axis{Label: "peak rate", Scale: plot.Log}, Y: LossAxis, Note: "Each dot is a trial's end. One that diverged leaves a gap."}
	for i, t := range tunings {
		chart.Series = append(chart.Series, plot.Series{Name: t.Name, X: t.Rates, Y: t.Losses(), Style: plot.DottedLine, Color: plot.Color(i)})
	}
	return chart
}

// Curve is a metric against the step: the mean over a trial's seeds, in a band
// that spans them. It is NaN from where a run has diverged.
func Curve(name string, color plot.Color, t sweep.Trial, metric string) (plot.Series, error) {
	bySeed := make([]map[float64]float64, len(t.Runs))
	var steps []float64
	for i, r := range t.Runs {
		rows, err := r.Rows()
		if err != nil {
			return plot.Series{}, err
		}
		bySeed[i] = map[float64]float64{}
		for _, row := range rows {
			if value, ok := row.Metrics[metric]; ok {
				bySeed[i][float64(row.Step)], steps = value, append(steps, float64(row.Step))
			}
		}
	}
	steps = slices.Compact(slices.Sorted(slices.Values(steps)))
	values := make([][]float64, len(bySeed))
	for i, measured := range bySeed {
		for _, step := range steps {
			value, ok := measured[step]
			if !ok {
				value = math.NaN()
			}
			values[i] = append(values[i], value)
		}
	}
	return plot.Spread(name, color, steps, values), nil
}

// Curves adds to a chart the [Curve] of each trial, under the trial's name.
func Curves(chart plot.Chart, trials []sweep.Trial, metric string) (plot.Chart, error) {
	chart.X.Label = "step"
	for i, t := range trials {
		series, err := Curve(t.Settings.Text("name"), plot.Color(i), t, metric)
		if err != nil {
			return chart, err
		}
		chart.Series = append(chart.Series, series)
	}
	return chart, nil
}
