package edge

import (
	"context"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"thalweg/internal/page"
	"thalweg/internal/plot"
	"thalweg/labs/lab"
	"thalweg/train/run"
)

// Lab has no flags: the experiment is a fixed one.
type Lab struct{}

// Validate implements [lab.Lab].
func (*Lab) Validate() error { return nil }

// result is how a run ended. One that diverged has a step and no sharpness.
type result struct {
	DivergedAt *int      `json:"diverged_at"`
	Loss       run.Float `json:"loss"`
	Sharpness  run.Float `json:"sharpness"`
	Limit      float64   `json:"stability_limit"`
}

// study is all twelve runs.
type study map[trial]history

// Perform implements [lab.Lab].
func (*Lab) Perform(ctx context.Context, n *lab.Notebook) error {
	dir, probeEvery := "runs", 1
	if n.Quick {
		dir, probeEvery = "quick-runs", 50
	}
	s := study{}
	table := page.Table{Header: []string{"Rate", "Remedy", "End", "Loss", "Sharpness", "Limit"}}
	for _, rate := range rates {
		for _, remedy := range remedies {
			t := trial{rate, remedy}
			h, err := t.train(ctx, filepath.Join(n.Dir, dir), probeEvery)
			if err != nil {
				return err
			}
			s[t] = h
			row := s.row(t)
			n.Console.Printf("Rate %g, %s: %s", rate, remedy.name, row[2].Text)
			n.Result(t.id(), s.result(t))
			table.Rows = append(table.Rows, row)
		}
	}
	n.Table(table)
	for _, rate := range rates {
		s.draw(n, rate)
	}
	s.claim(n)
	return nil
}

func (s study) result(t trial) result {
	h := s[t]
	r := result{Loss: run.Float(h.Metrics["loss"]), Sharpness: run.Float(h.Metrics["sharpness"]), Limit: t.limit()}
	if h.Status == run.Diverged {
		r.DivergedAt, r.Sharpness = &h.Steps, run.Float(math.NaN())
	}
	return r
}

func (s study) row(t trial) []page.Cell {
	r := s.result(t)
	end, sharpness := page.Cell{Text: "finished", Tone: page.Good}, plot.Number(float64(r.Sharpness), 4)
	if r.DivergedAt != nil {
		end, sharpness = page.Cell{Text: fmt.Sprint("diverged at step ", *r.DivergedAt), Tone: page.Bad}, "–"
	}
	return slices.Concat(page.Cells(fmt.Sprint(t.rate), t.name), []page.Cell{end},
		page.Cells(plot.Number(float64(r.Loss), 4), sharpness, plot.Number(r.Limit, 4)))
}

func (s study) draw(n *lab.Notebook, rate float64) {
	title := fmt.Sprint("Rate ", rate)
	n.Section(title, "")
	for _, metric := range []string{"loss", "sharpness"} {
		chart := plot.Chart{Title: title + ": " + metric, X: plot.Axis{Label: "step"}, Y: plot.Axis{Label: metric, Scale: plot.Log, Max: new(100.0)}}
		if metric == "sharpness" {
			chart.Y = plot.Axis{Label: metric, Min: new(0.0), Max: new(5.0)}
			limit := trial{rate: rate}.limit()
			chart.Series = []plot.Series{{Name: "2 / rate", X: []float64{0, steps}, Y: []float64{limit, limit}, Style: plot.Dashed, Color: plot.Gray}}
			chart.Note = fmt.Sprintf("During its first %d steps, the warmed-up run has a higher limit.", warmup)
		}
		for i, remedy := range remedies {
			h, series := s[trial{rate, remedy}], plot.Series{Name: remedy.name, Color: plot.Color(i)}
			series.X, series.Y = h.curve(metric)
			chart.Series = append(chart.Series, series)
			if h.Status == run.Diverged {
				chart.Marks = append(chart.Marks, plot.Mark{Label: remedy.name + " diverges", At: float64(h.Steps), Color: series.Color})
			}
		}
		n.Plot(strings.ReplaceAll(fmt.Sprintf("rate-%.1f-%s", rate, metric), ".", "-"), chart)
	}
}

func (s study) claim(n *lab.Notebook) {
	const near = 0.1
	low := trial{rates[0], plain}
	_, sharpness := s[low].curve("sharpness")
	n.Claim("At rate 0.5 the sharpness never reaches the limit: its greatest share of it", lab.Below(1), slices.Max(sharpness)/low.limit())
	n.Claim("At rate 1 the sharpness starts above the limit, by this factor", lab.Above(1), sharpness[0]/trial{rate: 1}.limit())
	atEdge := func(words string, t trial) {
		n.Claim(fmt.Sprintf("At rate %g %s, and ends with its sharpness at the limit", t.rate, words), lab.Near(t.limit(), near), float64(s.result(t).Sharpness))
	}
	for _, remedy := range remedies {
		atEdge("the "+remedy.name+" run survives", trial{1, remedy})
	}
	divergence := func(t trial) float64 {
		if step := s.result(t).DivergedAt; step != nil {
			return float64(*step)
		}
		return math.NaN()
	}
	for _, rate := range rates[2:] {
		n.Claim(fmt.Sprintf("At rate %g plain descent diverges at once, at this step", rate), lab.Below(10), divergence(trial{rate, plain}))
		n.Claim(fmt.Sprintf("At rate %g a warmup only delays that, to this step", rate), lab.Above(warmup/2), divergence(trial{rate, warmedUp}))
		atEdge("the clipped run survives", trial{rate, clipped})
		n.Claim(fmt.Sprintf("At rate %g the clipped run reaches the loss of rate 0.5", rate),
			lab.Near(float64(s.result(low).Loss), near), float64(s.result(trial{rate, clipped}).Loss))
	}
}
