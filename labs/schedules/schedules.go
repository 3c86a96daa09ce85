package schedules

import (
	"context"

	"thalweg/internal/page"
	"thalweg/internal/plot"
	"thalweg/labs/internal/study"
	"thalweg/labs/lab"
	"thalweg/train/run"
	"thalweg/train/sweep"
)

// Lab holds the flags.
type Lab struct {
	study.Flags `embed:""`
}

// Validate implements [lab.Lab].
func (l *Lab) Validate() error { return l.Check("opt", "warmup", "schedule", "clip") }

const usual, noWarmup, longWarmup, constant, clipped, momentum, clippedMomentum = 0, 1, 2, 3, 4, 5, 6

var (
	// base is AdamW's usual schedule, without the clipping that would hide what it does.
	base = sweep.Values{"warmup": "10%", "schedule": "cosine", "clip": 0}

	variants = []sweep.Values{
		usual:           {"name": "warmup 10%"},
		noWarmup:        {"name": "no warmup", "warmup": 0},
		longWarmup:      {"name": "warmup 30%", "warmup": "30%"},
		constant:        {"name": "no decay", "schedule": "constant"},
		clipped:         {"name": "clipped", "clip": 1},
		momentum:        {"name": "momentum, unclipped", "opt": "momentum"},
		clippedMomentum: {"name": "momentum, clipped", "opt": "momentum", "clip": 1},
	}
)

// Perform implements [lab.Lab].
func (l *Lab) Perform(ctx context.Context, n *lab.Notebook) error {
	s, err := l.Open(n)
	if err != nil {
		return err
	}
	tunings, err := l.tune(ctx, s)
	if err != nil {
		return err
	}
	if err := compare(s, tunings); err != nil {
		return err
	}
	return findFloors(ctx, s, tunings[usual])
}

func (l *Lab) tune(ctx context.Context, s *study.Study) (_ []study.Tuning, err error) {
	spec := sweep.Spec{Seeds: s.SeedList(1), Base: base, List: variants, For: map[string]sweep.Space{}}
	if l.Model == "" && !s.Quick { // The small model's usual budget ends before noise limits the loss, and so before a decay can pay.
		spec.Base = study.With(base, sweep.Values{"tokens": 512_000})
	}
	if spec.Space, err = s.Rates("adamw"); err != nil {
		return nil, err
	}
	if spec.For["momentum"], err = s.Rates("momentum"); err != nil {
		return nil, err
	}
	results, err := s.Tune(ctx, spec)
	if err != nil {
		return nil, err
	}
	tunings := make([]study.Tuning, len(variants))
	for i, v := range variants {
		if tunings[i], err = s.Tuning(v.Text("name"), results.Where(sweep.Values{"name": v["name"]})); err != nil {
			return nil, err
		}
	}
	return tunings, nil
}

// result is how a variant fared.
type result struct {
	Name   string    `json:"name"`
	Rate   run.Float `json:"lr"`
	AtEdge bool      `json:"at_edge_of_grid"`
	Loss   run.Float `json:"val_loss"`
	// LossAtTop is at the highest rate of the grid.
	LossAtTop run.Float `json:"val_loss_at_highest_lr"`
}

func compare(s *study.Study, tunings []study.Tuning) error {
	best := func(i int) float64 { return study.Loss(tunings[i].Best) }
	atTop := func(i int) float64 { return tunings[i].Losses()[len(tunings[i].Rates)-1] }
	table := page.Table{Header: []string{"Variant", "Best rate", "Validation loss", "At the highest rate"}}
	var results []result
	for i, t := range tunings {
		results = append(results, result{t.Name, run.Float(t.Rate), t.AtEdge(), run.Float(best(i)), run.Float(atTop(i))})
		table.Rows = append(table.Rows, page.Cells(t.Name, t.RateText(), plot.Number(best(i), 4), plot.Number(atTop(i), 4)))
	}
	s.Result("variants", results)
	s.Section("One change at a time", "The first row is AdamW with a warmup of a tenth of the run, cosine decay to a tenth of the peak, and no clipping. "+
		"The others differ from it as their names say; clipping is at a norm of 1.")
	s.Table(table)
	s.Plot("warmup", study.TuningChart("Warmup", tunings[usual], tunings[noWarmup], tunings[longWarmup]))
	s.Plot("decay", study.TuningChart("Cosine decay", named("cosine", tunings[usual]), tunings[constant]))
	s.Plot("clipping", study.TuningChart("Clipping", named("AdamW, unclipped", tunings[usual]), named("AdamW, clipped", tunings[clipped]),
		tunings[momentum], tunings[clippedMomentum]))

	var trials []sweep.Trial
	for _, t := range tunings[:momentum] {
		trials = append(trials, t.Best)
	}
	curves, err := study.Curves(plot.Chart{Title: "AdamW's runs at their best rates", Y: plot.Axis{Label: "training loss"}}, trials, "loss")
	if err != nil {
		return err
	}
	for i := range curves.Series {
		curves.Series[i].Style = plot.Noisy
	}
	s.Plot("loss", curves)

	s.Claim("Clipping makes a high rate less harmful to momentum: at the highest rate, the loss without it less the loss with it",
		lab.Above(0), atTop(momentum)-atTop(clippedMomentum))
	if s.Quick { // In so few steps, a warmup or a decay costs about as much as it gains.
		return nil
	}
	s.Claim("A warmup helps, each at its best rate: the loss without one less the loss with 10%", lab.Above(0), best(noWarmup)-best(usual))
	s.Claim("A longer warmup makes a high rate less harmful: at the highest rate, the least gain from none to 10% and from 10% to 30%",
		lab.Above(0), min(atTop(noWarmup)-atTop(usual), atTop(usual)-atTop(longWarmup)))
	s.Claim("Cosine decay helps, each at its best rate: the loss without it less the loss with it", lab.Above(0), best(constant)-best(usual))
	return nil
}

func named(name string, t study.Tuning) study.Tuning {
	t.Name = name
	return t
}
