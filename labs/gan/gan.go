package gan

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"thalweg/data"
	"thalweg/internal/page"
	"thalweg/internal/plot"
	"thalweg/internal/usage"
	"thalweg/labs/lab"
	"thalweg/optimizers/saddle"
	"thalweg/train/sweep"
)

// Lab holds the flags.
type Lab struct {
	sweep.Flags `embed:""`
}

// Validate implements [lab.Lab].
func (*Lab) Validate() error { return nil }

// variant is a method, judged by its last iterate or by a moving average.
type variant struct {
	method  saddle.Method
	average float64
}

func (v variant) name() string {
	if v.average > 0 {
		return string(v.method) + ", averaged"
	}
	return string(v.method)
}

const decay = 0.995

// Perform implements [lab.Lab].
func (l *Lab) Perform(ctx context.Context, n *lab.Notebook) error {
	variants := []variant{
		{saddle.Simultaneous, 0}, {saddle.Simultaneous, decay}, {saddle.Alternating, 0},
		{saddle.Optimistic, 0}, {saddle.Extragradient, 0}, {saddle.Extragradient, decay},
	}
	spec, seeds := sweep.Spec{Metric: "val_energy", Base: sweep.Values{"model": "gan", "data": data.Demo, "log-every": 50}}, n.Seeds(5)
	if n.Quick {
		variants, seeds = []variant{{saddle.Extragradient, 0}}, n.Seeds(1)
		spec.Base["steps"] = 2500
	}
	for seed := range seeds {
		spec.Seeds = append(spec.Seeds, seed)
	}
	for _, v := range variants {
		trial := sweep.Values{"name": v.name(), "saddle": string(v.method)}
		if v.average > 0 {
			trial["average"] = v.average
		}
		spec.List = append(spec.List, trial)
	}
	results, err := sweep.Run(ctx, spec, sweep.Options{Flags: l.Flags, Out: filepath.Join(n.Dir, "sweep"), Log: n.Log})
	if err != nil {
		return err
	}

	outcomes := map[string]outcome{}
	table := page.Table{Header: []string{"Method", "Modes, by seed", "Rows on a mode", "Energy distance"}}
	chart := plot.Chart{
		Title: "Modes covered during training", X: plot.Axis{Label: "step"}, Y: plot.Axis{Label: "modes", Min: new(0.0), Max: new(8.2)},
		Note: "Each line is the mean over the seeds.",
	}
	var pictures []plot.Chart
	for i, v := range variants {
		trials := results.Where(sweep.Values{"name": v.name()})
		if len(trials) == 0 {
			return usage.Errorf("--set left no trial named %q: the lab needs its own list", v.name())
		}
		o, series, picture, err := examine(ctx, v.name(), trials[0])
		if err != nil {
			return err
		}
		series.Color = plot.Color(i)
		outcomes[v.name()], chart.Series, pictures = o, append(chart.Series, series), append(pictures, picture)
		table.Rows = append(table.Rows, page.Cells(v.name(), strings.Trim(fmt.Sprint(o.Modes), "[]"), fmt.Sprintf("%.0f%%", 100*o.Precision), plot.Number(float64(o.Energy), 2)))
		n.Result(v.name(), o)
	}
	n.Section("Eight Gaussians on a circle", "A row is on a mode if it lies within three deviations of its centre. A mode is covered if it has a fifth of its fair share of the rows.")
	n.Table(table)
	n.Plot("modes", chart)
	n.Section("What the generators write", "Each picture is of the first seed that did not diverge. The gray circles have a radius of three deviations.")
	for i, v := range variants {
		n.Plot(strings.ReplaceAll(v.name(), ", ", "-"), pictures[i])
	}

	extra := outcomes[string(saddle.Extragradient)]
	if n.Quick {
		n.Claim("In half the usual steps, extragradient covers most modes: the mean over the seeds", lab.Above(4), extra.meanModes())
		return nil
	}
	averaged := outcomes[variant{saddle.Extragradient, decay}.name()]
	n.Claim("Extragradient or its average covers all 8 modes on most seeds: the share", lab.Above(0.5), max(extra.complete(), averaged.complete()))
	return nil
}
