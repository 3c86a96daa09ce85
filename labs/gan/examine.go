package gan

import (
	"context"
	"fmt"
	"math"

	"thalweg/data"
	"thalweg/internal/plot"
	"thalweg/train"
	"thalweg/train/run"
	"thalweg/train/sweep"
)

// outcome is how a method ended. A run that diverged covers nothing.
type outcome struct {
	Modes []int `json:"modes"` // of each seed
	// Precision and Energy are means over the seeds.
	Precision float64   `json:"precision"`
	Energy    run.Float `json:"energy"`
}

// complete is the share of the seeds that cover every mode.
func (o outcome) complete() float64 {
	centres, _ := data.DemoModes()
	count := 0
	for _, modes := range o.Modes {
		if modes == len(centres) {
			count++
		}
	}
	return float64(count) / float64(len(o.Modes))
}

func (o outcome) meanModes() (mean float64) {
	for _, modes := range o.Modes {
		mean += float64(modes) / float64(len(o.Modes))
	}
	return mean
}

// examine returns a trial's outcome, its modes at each validation, and a picture of its rows.
func examine(ctx context.Context, name string, trial sweep.Trial) (o outcome, history plot.Series, picture plot.Chart, err error) {
	o.Energy, picture = run.Float(trial.MeanOf("val_energy")), targets(name)
	var steps []float64
	var curves [][]float64
	drawn := false
	for _, r := range trial.Runs {
		if r.Status == sweep.Failed {
			return o, history, picture, fmt.Errorf("%s, seed %d: %s", name, r.Seed, r.Reason)
		} else if r.Status != sweep.Finished {
			o.Modes = append(o.Modes, 0)
			continue
		}
		o.Modes, o.Precision = append(o.Modes, int(r.Metrics["modes"])), o.Precision+r.Metrics["precision"]/float64(len(trial.Runs))
		rows, err := r.Rows()
		if err != nil {
			return o, history, picture, err
		}
		var curve []float64
		steps = nil
		for _, row := range rows {
			if modes, measured := row.Metrics["modes"]; measured {
				steps, curve = append(steps, float64(row.Step)), append(curve, modes)
			}
		}
		if curves = append(curves, curve); !drawn {
			dots, err := generate(ctx, r)
			if err != nil {
				return o, history, picture, err
			}
			picture.Series, drawn = append(picture.Series, dots), true
		}
	}
	history = plot.Spread(name, 0, steps, curves)
	history.Low, history.High = nil, nil
	return o, history, picture, nil
}

// targets is the plane, with a circle around each mode.
func targets(title string) plot.Chart {
	axis := func(label string) plot.Axis { return plot.Axis{Label: label, Min: new(-2.6), Max: new(2.6)} }
	chart := plot.Chart{Title: title, X: axis("x"), Y: axis("y"), Square: true}
	centres, deviation := data.DemoModes()
	for _, c := range centres {
		circle := plot.Series{Color: plot.Gray}
		for i := range 25 {
			sin, cos := math.Sincos(float64(i) * math.Pi / 12)
			circle.X, circle.Y = append(circle.X, c[0]+3*deviation*cos), append(circle.Y, c[1]+3*deviation*sin)
		}
		chart.Series = append(chart.Series, circle)
	}
	return chart
}

func generate(ctx context.Context, r sweep.Result) (plot.Series, error) {
	dots := plot.Series{Name: fmt.Sprint("generated, seed ", r.Seed), Style: plot.Dots}
	model, err := train.Load(r.Dir, train.Settings{Threads: new(1)}, nil)
	if err != nil {
		return dots, err
	}
	defer model.Close()
	sampler, err := model.RowSampler()
	if err != nil {
		return dots, err
	}
	err = sampler.Each(ctx, 500, 0, func(row []float64) error {
		dots.X, dots.Y = append(dots.X, row[0]), append(dots.Y, row[1])
		return nil
	})
	return dots, err
}
