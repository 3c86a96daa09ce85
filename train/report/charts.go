package report

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"thalweg/internal/plot"
)

// The metrics that have a chart made for them.
const (
	loss           = "loss"
	valLoss        = "val_loss"
	valBPB         = "val_bpb"
	valAccuracy    = "val_accuracy"
	rate           = "lr"
	gradNorm       = "grad_norm"
	sharpness      = "sharpness"
	preconditioned = "preconditioned_sharpness"
	batchCurvature = "batch_curvature"
	stabilityLimit = "stability_limit"
)

// panel describes a chart of metrics against the step.
type panel struct {
	title, unit, note string
	scale             plot.Scale
	traces            []trace
}

// trace is a metric in a panel. The first of a panel is the one that its limit bounds.
type trace struct {
	metric, label string
	style         plot.Style
}

var panels = []panel{
	{title: "Loss", unit: "loss", scale: plot.Auto, traces: []trace{{loss, "training", plot.Noisy}, {valLoss, "validation", plot.DottedLine}}},
	{title: "Validation accuracy", unit: "share correct", traces: []trace{{valAccuracy, "validation", plot.DottedLine}}},
	{title: "Bits per byte", unit: "bits", scale: plot.Auto, traces: []trace{{valBPB, "validation", plot.DottedLine}}},
	{
		title: "Preconditioned sharpness", unit: "curvature", scale: plot.Auto,
		note:   "The top eigenvalue of the Hessian, scaled as the optimizer scales its steps.",
		traces: []trace{{preconditioned, "preconditioned sharpness", plot.DottedLine}},
	},
	{
		title: "Sharpness", unit: "curvature", scale: plot.Auto,
		note:   "Sharpness is the top eigenvalue of the Hessian.",
		traces: []trace{{sharpness, "sharpness", plot.DottedLine}, {batchCurvature, "curvature along the batch gradient", plot.DottedLine}},
	},
	{title: "Gradient norm", unit: "norm before clipping", scale: plot.Auto, traces: []trace{{gradNorm, "gradient norm", plot.Noisy}}},
	{title: "Learning rate", unit: "rate", traces: []trace{{rate, "rate", plot.Line}}},
}

// charts draws every metric that any of the runs has logged.
func charts(records []*record) (all []plot.Chart) {
	left := map[string]bool{}
	for _, r := range records {
		for metric := range r.curves {
			left[metric] = metric != stabilityLimit || r.bounded() == ""
		}
	}
	var wanted []panel
	for _, p := range panels {
		wanted = append(wanted, p.arrange(len(records))...)
		for _, t := range p.traces {
			delete(left, t.metric)
		}
	}
	for _, metric := range slices.Sorted(maps.Keys(left)) {
		if left[metric] {
			wanted = append(wanted, panel{title: metric, scale: plot.Auto, traces: []trace{{metric, metric, plot.DottedLine}}})
		}
	}
	for _, p := range wanted {
		if chart := p.draw(records); len(chart.Series) > 0 {
			all = append(all, chart)
		}
	}
	return all
}

// arrange gives each trace its own chart in an overlay, where colors tell runs apart.
func (p panel) arrange(runs int) (parts []panel) {
	if runs == 1 && len(p.traces) > 1 || len(p.traces) == 1 && p.traces[0].metric != rate {
		return []panel{p}
	}
	for i, t := range p.traces {
		part := p
		if part.traces = []trace{t}; t.metric == rate && runs > 1 {
			part.scale = plot.Auto // One schedule's shape shows on a linear axis; several rates need a log one.
		} else if part.title = capital(t.label); p.title == "Loss" {
			part.title += " loss"
		} else if t.metric == rate {
			part.title = p.title
		}
		if i > 0 {
			part.note = ""
		}
		parts = append(parts, part)
	}
	return parts
}

// bounded names the metric that the run's stability limit applies to, if any.
func (r *record) bounded() string {
	for _, metric := range []string{preconditioned, sharpness} {
		if r.has(metric) {
			return metric
		}
	}
	return ""
}

func (p panel) draw(records []*record) plot.Chart {
	chart := plot.Chart{Title: p.title, Note: p.note, X: plot.Axis{Label: "step", Min: new(0.0)}, Y: plot.Axis{Label: p.unit, Scale: p.scale}}
	limited := false
	for i, r := range records {
		before := len(chart.Series)
		for j, t := range p.traces {
			if len(records) == 1 {
				r.addTo(&chart, t.metric, plot.Series{Name: t.label, Style: t.style, Color: plot.Color(j)})
			} else {
				r.addTo(&chart, t.metric, plot.Series{Name: r.name, Style: t.style, Color: plot.Color(i)})
			}
		}
		if p.traces[0].metric == r.bounded() && r.has(stabilityLimit) {
			limit := plot.Series{Name: r.name + " limit", Style: plot.Dashed, Color: plot.Color(i)}
			if limited = true; len(records) == 1 {
				limit.Name, limit.Color = "stability limit", plot.Gray
			}
			r.addTo(&chart, stabilityLimit, limit)
		}
		if r.diverged() && len(chart.Series) > before {
			mark := plot.Mark{Label: r.name + " diverged", At: float64(r.summary.Steps), Color: plot.Color(i)}
			if len(records) == 1 {
				mark.Label, mark.Color = fmt.Sprintf("diverged at step %d", r.summary.Steps), plot.Alarm
			}
			chart.Marks = append(chart.Marks, mark)
		}
	}
	if limited {
		chart.Note += " Above the dashed limit, full-batch steps without clipping are unstable."
	}
	if len(chart.Marks) > mostAlerts {
		for i := range chart.Marks {
			chart.Marks[i].Label = ""
		}
		chart.Note += " Runs diverged at the vertical lines."
	}
	// A chart without a legend needs none, and all of a page's charts end at one step.
	for _, r := range records {
		chart.X.Max = new(max(1.02*float64(r.summary.Steps), 1, valueOf(chart.X.Max)))
	}
	capBlowUp(&chart)
	return chart
}

func valueOf(p *float64) float64 {
	if p == nil {
		return 0
	}
	return *p
}

func (r *record) addTo(chart *plot.Chart, metric string, series plot.Series) {
	if r.has(metric) {
		series.X, series.Y = r.curves[metric].steps, r.curves[metric].values
		chart.Series = append(chart.Series, series)
	}
}

// capBlowUp lets the last value of a diverged run, which may be 1e30, leave
// the chart instead of flattening all that led up to it.
func capBlowUp(chart *plot.Chart) {
	const headroom = 100
	usual, greatest := math.Inf(-1), math.Inf(-1)
	for _, s := range chart.Series {
		for i, y := range s.Y {
			if math.IsNaN(y) {
				continue
			}
			if greatest = max(greatest, y); i < len(s.Y)-1 || !slices.ContainsFunc(chart.Marks, func(m plot.Mark) bool { return m.At == s.X[i] }) {
				usual = max(usual, y)
			}
		}
	}
	if usual > 0 && greatest > headroom*usual {
		chart.Y.Max = new(headroom * usual)
	}
}
