package optimizers

import (
	"context"
	"fmt"

	"thalweg/internal/page"
	"thalweg/internal/plot"
	"thalweg/labs/internal/study"
	"thalweg/labs/lab"
	"thalweg/train/run"
	"thalweg/train/sweep"
	"thalweg/train/sweep/search"
)

// Lab holds the flags.
type Lab struct {
	study.Flags `embed:""`
}

// Validate implements [lab.Lab].
func (l *Lab) Validate() error { return l.Check("opt") }

const momentum, adaGrad, adam, adamW, muon = 0, 1, 2, 3, 4

var (
	keys  = []string{momentum: "momentum", adaGrad: "adagrad", adam: "adam", adamW: "adamw", muon: "muon"}
	names = []string{momentum: "Momentum", adaGrad: "AdaGrad", adam: "Adam", adamW: "AdamW", muon: "Muon"}
)

// Perform implements [lab.Lab].
func (l *Lab) Perform(ctx context.Context, n *lab.Notebook) error {
	s, err := l.Open(n)
	if err != nil {
		return err
	}
	tunings, err := tune(ctx, s)
	if err != nil {
		return err
	}
	if err := race(ctx, s, tunings); err != nil {
		return err
	}
	return compareDecays(ctx, s, tunings[adamW])
}

func tune(ctx context.Context, s *study.Study) (_ []study.Tuning, err error) {
	spec := sweep.Spec{Space: sweep.Space{"opt": search.Choice(keys...)}, For: map[string]sweep.Space{}}
	for _, opt := range keys {
		if spec.For[opt], err = s.Rates(opt); err != nil {
			return nil, err
		}
	}
	results, err := s.Tune(ctx, spec)
	if err != nil {
		return nil, err
	}
	tunings := make([]study.Tuning, len(keys))
	for i, opt := range keys {
		if tunings[i], err = s.Tuning(names[i], results.Where(sweep.Values{"opt": opt})); err != nil {
			return nil, err
		}
	}
	return tunings, nil
}

// result is how an optimizer fared at its best rate, as a mean over the seeds.
type result struct {
	Rate      run.Float `json:"lr"`
	AtEdge    bool      `json:"at_edge_of_grid"`
	Loss      run.Float `json:"val_loss"`
	Deviation run.Float `json:"deviation"`
	Sharpness run.Float `json:"sharpness"`
}

// race repeats each optimizer's best trial with several seeds, and watches it.
func race(ctx context.Context, s *study.Study, tunings []study.Tuning) error {
	var list []sweep.Values
	for _, t := range tunings {
		list = append(list, study.With(t.Best.Settings, sweep.Values{"name": t.Name}))
	}
	steps, seeds, probes := tunings[0].Steps(), s.SeedList(3), 5
	if s.Quick {
		seeds, probes = s.SeedList(1), 2
	}
	watch := sweep.Values{"eval-every": study.Every(steps, 10), "sharpness-every": study.Every(steps, probes), "sharpness-batch": 8}
	trials, err := s.Follow(ctx, fmt.Sprintf("best-%d-seeds", len(seeds)), seeds, watch, list)
	if err != nil {
		return err
	}

	table, edges := page.Table{Header: []string{"Optimizer", "Rate", "Validation loss", "Deviation over seeds", "Final sharpness"}}, 0.0
	for i, t := range trials {
		tuning, sharpness := tunings[i], t.MeanOf("sharpness")
		s.Result(keys[i], result{run.Float(tuning.Rate), tuning.AtEdge(), run.Float(study.Loss(t)), run.Float(t.Deviation), run.Float(sharpness)})
		deviation := "one seed"
		if len(seeds) > 1 {
			deviation = plot.Number(t.Deviation, 2)
		}
		table.Rows = append(table.Rows, append([]page.Cell{{Text: names[i], Key: new(plot.Color(i))}},
			page.Cells(tuning.RateText(), plot.Number(study.Loss(t), 4), deviation, plot.Number(sharpness, 3))...))
		if tuning.AtEdge() {
			edges++
		}
	}
	s.Section("Each at its best rate", fmt.Sprintf("Every run trains on %.0f tokens in %d steps. Rates are chosen on validation text.", tunings[0].Best.Runs[0].Items, steps))
	s.Table(table)
	for _, c := range []struct {
		name, metric string
		chart        plot.Chart
	}{
		{"loss", "val_loss", plot.Chart{Title: "Each optimizer at its tuned rate", Y: study.LossAxis, Note: "A line is the mean over the seeds, and its band spans them."}},
		{"sharpness", "sharpness", plot.Chart{
			Title: "Sharpness", Y: plot.Axis{Label: "top eigenvalue", Scale: plot.Log}, Note: "The largest eigenvalue of the Hessian, on one fixed batch of training text.",
		}},
	} {
		chart, err := study.Curves(c.chart, trials, c.metric)
		if err != nil {
			return err
		}
		s.Plot(c.name, chart)
	}
	s.Plot("tuning", study.TuningChart("Tuning the rate", tunings...))

	lead := func(ahead, behind int) float64 { return study.Loss(trials[behind]) - study.Loss(trials[ahead]) }
	s.Claim("Muon is ahead of AdamW on equal tokens: AdamW's loss less Muon's", lab.Above(0), lead(muon, adamW))
	if s.Quick { // The rest need a model with some depth, and a finer grid.
		return nil
	}
	s.Claim("AdaGrad, whose steps only shrink, falls behind Adam: its loss less Adam's", lab.Above(0), lead(adam, adaGrad))
	s.Claim("On a transformer Adam is ahead of momentum: momentum's loss less Adam's", lab.Above(0), lead(adam, momentum))
	s.Claim("Adam can stay where the loss is too sharp for momentum: its final sharpness over momentum's", lab.Above(1),
		trials[adam].MeanOf("sharpness")/trials[momentum].MeanOf("sharpness"))
	s.Claim("Every tuned rate lies inside its grid: the number at an end", lab.Below(1), edges)
	return nil
}
