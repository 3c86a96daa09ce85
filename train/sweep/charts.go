package sweep

import (
	"cmp"
	"math"
	"slices"

	"thalweg/internal/plot"
)

// charts plots the best so far, and the metric against each setting.
func (r *Results) charts() []plot.Chart {
	metric := r.Spec.metric()
	best := plot.Series{Name: "best " + metric}
	for _, p := range r.Progress {
		if last := len(best.Y) - 1; last >= 0 && best.Y[last] != p.Best {
			best.X, best.Y = append(best.X, p.Items), append(best.Y, best.Y[last]) // a stair
		}
		best.X, best.Y = append(best.X, p.Items), append(best.Y, p.Best)
	}
	charts := []plot.Chart{{
		Title: "Best so far against compute", Series: []plot.Series{best},
		X: plot.Axis{Label: cmp.Or(r.Unit, "items") + " trained on, by all runs", Min: new(0.0)}, Y: plot.Axis{Label: metric, Scale: plot.Auto},
	}}
	for _, name := range r.Spec.columns() {
		if chart := r.against(name); len(chart.Series) > 0 {
			charts = append(charts, chart)
		}
	}
	return charts
}

// against has a dot for each trial that has a setting.
func (r *Results) against(name string) plot.Chart {
	trials := slices.DeleteFunc(slices.Clone(r.Trials), func(t Trial) bool { return t.Settings[name] == nil })
	slices.SortFunc(trials, func(a, b Trial) int { return a.ID - b.ID })
	chart := plot.Chart{Title: r.Spec.metric() + " against " + name, X: r.axisOf(name, trials), Y: plot.Axis{Label: r.Spec.metric(), Scale: plot.Auto}}
	if len(r.Spec.seeds()) > 1 {
		chart.Note = "A dot is a trial's mean, and its bar the range over seeds."
	}
	// A trial without a result is drawn level with the worst, in its own color.
	worst := math.Inf(-1)
	for _, t := range r.Trials {
		if !math.IsNaN(t.Mean) {
			worst = max(worst, r.Spec.sign()*t.Min, r.Spec.sign()*t.Max)
		}
	}
	groups, colors := map[string]*plot.Series{}, r.optimizerColors()
	for _, t := range trials {
		group := plot.Series{Name: cmp.Or(t.Settings.Text("opt"), "full budget"), Color: colors[t.Settings.Text("opt")]}
		if math.IsNaN(t.Mean) {
			y := r.Spec.sign() * worst
			group, t.Mean, t.Min, t.Max = plot.Series{Name: "diverged or failed (no value)", Color: plot.Alarm}, y, y, y
		} else if t.Status != Finished {
			group = plot.Series{Name: "stopped at a rung", Color: plot.Gray}
		}
		if groups[group.Name] == nil {
			group.Style, groups[group.Name] = plot.Dots, &group
		}
		x := t.Settings.Float(name)
		if chart.X.Names != nil {
			x = float64(slices.Index(chart.X.Names, t.Settings.Text(name)))
		}
		s := groups[group.Name]
		if s.X, s.Y = append(s.X, x), append(s.Y, t.Mean); len(r.Spec.seeds()) > 1 {
			s.Low, s.High = append(s.Low, t.Min), append(s.High, t.Max)
		}
	}
	for _, s := range groups {
		chart.Series = append(chart.Series, *s)
	}
	slices.SortFunc(chart.Series, func(a, b plot.Series) int { return int(a.Color - b.Color) })
	return chart
}

func (r *Results) optimizerColors() map[string]plot.Color {
	colors := map[string]plot.Color{}
	for _, t := range r.Trials {
		if _, ok := colors[t.Settings.Text("opt")]; !ok {
			colors[t.Settings.Text("opt")] = plot.Color(len(colors))
		}
	}
	return colors
}

// axisOf is a scale for numbers, and otherwise a list of names.
func (r *Results) axisOf(name string, trials []Trial) plot.Axis {
	axis := plot.Axis{Label: name}
	low, high := math.Inf(1), math.Inf(-1)
	for _, t := range trials {
		low, high = min(low, t.Settings.Float(name)), max(high, t.Settings.Float(name))
	}
	if d, ok := r.Spec.Space[name]; d.Log || low > 0 && high >= 8*low && (!ok || d.Values != nil) {
		axis.Scale = plot.Log
	}
	for _, t := range trials {
		if text := t.Settings.Text(name); math.IsNaN(low) && !slices.Contains(axis.Names, text) {
			axis.Names = append(axis.Names, text)
		}
	}
	return axis
}
