package report

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/dustin/go-humanize"

	"thalweg/internal/page"
	"thalweg/internal/plot"
	"thalweg/train/run"
)

// source is a run.Folder or a run.Writer.
type source interface {
	Dir() string
	Settings(into any) error
	Rows() ([]run.Row, error)
	Summary() (run.Summary, error)
}

// record is all that a page shows of a run.
type record struct {
	path, name string
	settings   map[string]string
	curves     map[string]curve
	// summary has no status while the run is unfinished.
	summary run.Summary
}

// curve is one metric at the steps where it was measured.
type curve struct{ steps, values []float64 }

func read(folder source) (*record, error) {
	path, err := filepath.Abs(folder.Dir())
	if err != nil {
		return nil, err
	}
	r := &record{path: path, settings: map[string]string{}, curves: map[string]curve{}}
	var settings map[string]any
	if err := folder.Settings(&settings); err != nil {
		return nil, err
	}
	r.addSettings("", settings)
	if r.summary, err = folder.Summary(); err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	rows, err := folder.Rows()
	for _, row := range rows {
		r.summary.Steps = max(r.summary.Steps, row.Step)
		for metric, value := range row.Metrics {
			c := r.curves[metric]
			r.curves[metric] = curve{append(c.steps, float64(row.Step)), append(c.values, value)}
		}
	}
	r.fillInLimit()
	return r, err
}

// fillInLimit gives the stability limit a value wherever the rate has one. It is
// a constant over the rate, and a line between two probes would miss the schedule's peak.
func (r *record) fillInLimit() {
	logged, rates := r.curves[stabilityLimit], r.curves[rate]
	if len(logged.steps) == 0 {
		return
	}
	at := slices.Index(rates.steps, logged.steps[0])
	if at < 0 {
		return
	}
	var limit curve
	for i, lr := range rates.values {
		if lr > 0 {
			limit = curve{append(limit.steps, rates.steps[i]), append(limit.values, logged.values[0]*rates.values[at]/lr)}
		}
	}
	r.curves[stabilityLimit] = limit
}

func (r *record) addSettings(prefix string, settings map[string]any) {
	for key, value := range settings {
		if table, ok := value.(map[string]any); ok {
			r.addSettings(prefix+key+".", table)
		} else {
			r.settings[prefix+key] = fmt.Sprint(value)
		}
	}
}

func (r *record) has(metric string) bool { return len(r.curves[metric].steps) > 0 }

func (r *record) diverged() bool { return r.summary.Status == run.Diverged }

// detail is a text of the summary, or empty.
func (r *record) detail(key string) string {
	text, _ := r.summary.Details[key].(string)
	return text
}

func (r *record) status() page.Cell {
	switch r.summary.Status {
	case run.Finished:
		return page.Cell{Text: string(run.Finished), Tone: page.Good}
	case run.Diverged:
		return page.Cell{Text: string(run.Diverged), Tone: page.Bad}
	case "":
		return page.Cell{Text: "unfinished", Tone: page.Neutral}
	}
	return page.Cell{Text: string(r.summary.Status), Tone: page.Neutral}
}

// final is a metric's last value, as text, or empty if it was never measured. An old
// one comes with its step: that of a run that then diverged could pass for the best.
func (r *record) final(metric string) (value, when string) {
	c := r.curves[metric]
	if last := len(c.steps) - 1; last >= 0 {
		if step := int(c.steps[last]); step < r.summary.Steps {
			when = " at step " + count(step)
		}
		return number(c.values[last]), when
	}
	if value, ok := r.summary.Metrics[metric]; ok {
		return number(value), ""
	}
	return "", ""
}

// speed is empty if no step was timed.
func (r *record) speed() string {
	if speed := float64(r.summary.ItemsPerSecond); speed > 0 {
		return humanize.Comma(int64(math.Round(speed)))
	}
	return ""
}

// number cannot tell NaN from an infinity, since JSON stores both as null.
func number(v float64) string {
	if math.IsNaN(v) {
		return "not finite"
	}
	return plot.Number(v, 4)
}

func count(n int) string { return humanize.Comma(int64(n)) }
