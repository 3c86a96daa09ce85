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
	trainAccuracy  = "train_accuracy"
	testLoss       = "test_loss"
	testAccuracy   = "test_accuracy"
	rate           = "lr"
	gradNorm       = "grad_norm"
	raw            = "sharpness"
	preconditioned = "preconditioned_sharpness"
	batchCurvature = "batch_curvature"
	stabilityLimit = "stability_limit"
)

// trace is a metric as a series.
type trace struct {
	metric string
	// label names it beside another trace, and title names a chart of it alone.
	label, title string
	unit, note   string
	style        plot.Style
}

// groups share a chart on a run's page. In an overlay, where colors tell runs
// apart, each trace has its own.
var groups = [][]trace{
	{{loss, "training", "Training loss", "loss", "", plot.Noisy}, {valLoss, "validation", "Validation loss", "loss", "", plot.DottedLine},
		{"train_loss", "all training data", "Loss on all training data", "loss", "", plot.DottedLine}},
	{{valAccuracy, "validation", "Validation accuracy", "share correct", "", plot.DottedLine}},
	{{trainAccuracy, "training accuracy", "Training accuracy", "share correct", "", plot.DottedLine}},
	{{valBPB, "validation", "Bits per byte", "bits", "", plot.DottedLine}},
	{{preconditioned, "preconditioned sharpness", "Preconditioned sharpness", "curvature",
		"The top eigenvalue of the Hessian, scaled as the optimizer scales its steps.", plot.DottedLine}},
	{{raw, "sharpness", "Sharpness", "curvature", "Sharpness is the top eigenvalue of the Hessian.", plot.DottedLine},
		{batchCurvature, "along the batch gradient", "Curvature along the batch gradient", "curvature", "", plot.DottedLine}},
	{{"residual", "constraint residual", "Constraint residual", "root mean square",
		"How far the method's activations are from what their layers give. The loss is that of a plain forward pass.", plot.Noisy}},
	{{gradNorm, "gradient norm", "Gradient norm", "norm before clipping", "", plot.Noisy}},
	{{rate, "learning rate", "Learning rate", "rate", "", plot.Line}},
	{{"sharpness_residual", "residual of the sharpness", "Residual of the sharpness", "curvature",
		"The Hessian has an eigenvalue within this distance of the estimate.", plot.DottedLine}},
}

// charts draws every metric that any of the runs has logged.
func charts(records []*record) (all []plot.Chart) {
	undrawn := map[string]bool{}
	for _, r := range records {
		for metric := range r.curves {
			if metric != stabilityLimit || r.bounded() == "" {
				undrawn[metric] = true
			}
		}
	}
	// These are measured once, and stand among the headlines.
	delete(undrawn, testLoss)
	delete(undrawn, testAccuracy)
	for _, group := range groups {
		var logged []trace
		for _, t := range group {
			if undrawn[t.metric] {
				logged = append(logged, t)
				delete(undrawn, t.metric)
			}
		}
		together := 1
		if len(records) == 1 {
			together = len(group)
		}
		for traces := range slices.Chunk(logged, together) {
			all = append(all, draw(records, traces...))
		}
	}
	for _, metric := range slices.Sorted(maps.Keys(undrawn)) {
		all = append(all, draw(records, trace{metric: metric, label: metric, title: metric, style: plot.DottedLine}))
	}
	return all
}

// bounded names the metric that the run's stability limit applies to, if any.
func (r *record) bounded() string {
	for _, metric := range []string{preconditioned, raw} {
		if r.has(metric) {
			return metric
		}
	}
	return ""
}

// draw makes one chart. The first trace gives it its title, and its limit.
func draw(records []*record, traces ...trace) plot.Chart {
	first, alone := traces[0], len(records) == 1
	chart := plot.Chart{Title: first.title, Note: first.note, X: stepAxis(records), Y: plot.Axis{Label: first.unit, Scale: plot.Auto}}
	if first.metric == loss && len(traces) > 1 {
		chart.Title = "Loss"
	}
	if first.metric == valAccuracy || first.metric == trainAccuracy || first.metric == rate && alone { // A schedule is known by its shape.
		chart.Y.Scale = plot.Linear
	}
	limited := false
	for i, r := range records {
		before := len(chart.Series)
		limit := plot.Series{Name: r.name + " limit", Style: plot.Dashed, Color: plot.Color(i)}
		end := plot.Mark{Label: r.name + " diverged", At: float64(r.summary.Steps), Color: plot.Color(i)}
		if alone {
			limit.Name, limit.Color = "stability limit", plot.Gray
			end.Label, end.Color = fmt.Sprintf("diverged at step %d", r.summary.Steps), plot.Alarm
			for j, t := range traces {
				if r.diverged() && t.style == plot.Noisy { // A running mean would blunt the end.
					t.style = plot.Line
				}
				r.addTo(&chart, t.metric, plot.Series{Name: t.label, Style: t.style, Color: plot.Color(j)})
			}
		} else {
			r.addTo(&chart, first.metric, plot.Series{Name: r.name, Style: first.style, Color: plot.Color(i)})
		}
		if first.metric == r.bounded() && r.has(stabilityLimit) {
			limited = true
			r.addTo(&chart, stabilityLimit, limit)
		}
		if r.diverged() && len(chart.Series) > before {
			chart.Marks = append(chart.Marks, end)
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
	if first.metric != rate {
		capBlowUp(&chart, records, traces)
	}
	return chart
}

// stepAxis is the same for all charts of a page, so that they can be read against each other.
func stepAxis(records []*record) plot.Axis {
	longest := 1
	for _, r := range records {
		longest = max(longest, r.summary.Steps)
	}
	return plot.Axis{Label: "step", Min: new(0.0), Max: new(1.02 * float64(longest))}
}

func (r *record) addTo(chart *plot.Chart, metric string, series plot.Series) {
	if r.has(metric) {
		series.X, series.Y = r.curves[metric].steps, r.curves[metric].values
		chart.Series = append(chart.Series, series)
	}
}

// capBlowUp lets a diverged run, which may end at 1e30, leave the chart instead
// of flattening the rest. That is the runs that survived, or else what led up to the end.
func capBlowUp(chart *plot.Chart, records []*record, traces []trace) {
	const headroom, blown = 2, 40
	survivors := slices.ContainsFunc(records, func(r *record) bool { return !r.diverged() && r.has(traces[0].metric) })
	var usual, greatest float64
	for _, r := range records {
		for _, t := range traces {
			c := r.curves[t.metric]
			for i, y := range c.values {
				if math.IsNaN(y) {
					continue
				}
				greatest = max(greatest, y)
				if !r.diverged() || i == 0 || !survivors && int(c.steps[i]) < r.summary.Steps {
					usual = max(usual, y)
				}
			}
		}
	}
	if usual > 0 && greatest > blown*usual {
		chart.Y.Max = new(headroom * usual)
	}
}
