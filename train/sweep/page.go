package sweep

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"thalweg/internal/page"
)

// HTML is the sweep's page: one file that needs no network.
func (r *Results) HTML() ([]byte, error) {
	p := page.Page{
		Kind: "Sweep", Title: filepath.Base(r.Dir), Status: badge(Finished),
		Lead: r.plan.outline(), Alert: strings.Join(r.warnings(), "\n"),
	}
	if !r.Complete {
		p.Status = page.Cell{Text: "unfinished", Tone: page.Neutral}
	}
	if best, ok := r.Best(); ok {
		facts := []page.Fact{{Name: "Best " + r.Spec.metric(), Value: number(best.Mean)}}
		for _, name := range r.Spec.columns() {
			if best.Settings[name] != nil {
				facts = append(facts, page.Fact{Name: name, Value: best.Settings.Text(name)})
			}
		}
		p.Sections = append(p.Sections,
			page.Section{Facts: facts, Code: []page.Fact{{Name: "To repeat the best trial", Value: r.Command(best)}}},
			page.Section{Charts: r.charts()})
	}
	const inSight, most = 15, 2000
	top, rest := r.Trials[:min(len(r.Trials), inSight)], r.ranking(r.Trials[:min(len(r.Trials), most)])
	p.Sections = append(p.Sections, page.Section{Title: "Ranking", Note: r.tally() + ". " + ResultsFile + " has every run.", Table: r.ranking(top)})
	if rest.Rows = rest.Rows[len(top):]; len(rest.Rows) > 0 {
		p.Sections = append(p.Sections, page.Section{Title: "The next " + counted(len(rest.Rows), "trial"), Table: rest, Folded: true})
	}
	p.Sections = append(p.Sections, page.Section{Title: "Spec", Code: []page.Fact{{Name: SpecFile, Value: string(r.Spec.TOML())}}, Folded: true})
	return p.HTML()
}

func badge(s Status) page.Cell {
	tone := map[Status]page.Tone{Finished: page.Good, Diverged: page.Bad, Failed: page.Bad}[s]
	return page.Cell{Text: string(s), Tone: cmp.Or(tone, page.Neutral)}
}

const blank = "–"

func number(x float64) string {
	if math.IsNaN(x) {
		return blank
	}
	return strconv.FormatFloat(x, 'g', 5, 64)
}

// ranking is the table of the first trials. A test metric stands apart, after the one that chose.
func (r *Results) ranking(trials []Trial) page.Table {
	settings, metric, spread := r.Spec.columns(), r.Spec.metric(), len(r.Spec.seeds()) > 1
	tests := slices.DeleteFunc(r.metricNames(), func(name string) bool { return name != "test_"+strings.TrimPrefix(metric, "val_") })
	t := page.Table{Header: slices.Concat([]string{"rank", "trial"}, settings, []string{metric})}
	if spread {
		t.Header = append(t.Header, "deviation", "range over seeds")
	}
	t.Header = slices.Concat(t.Header, tests, []string{"steps done", "status"})
	for i, trial := range trials {
		row := []string{strconv.Itoa(i + 1), fmt.Sprintf("%04d", trial.ID)}
		for _, name := range settings {
			row = append(row, cmp.Or(trial.Settings.Text(name), blank))
		}
		if row = append(row, number(trial.Mean)); spread && math.IsNaN(trial.Deviation) {
			row = append(row, blank, blank)
		} else if spread {
			row = append(row, fmt.Sprintf("± %.2g", trial.Deviation), number(trial.Min)+" to "+number(trial.Max))
		}
		for _, name := range tests {
			row = append(row, number(trial.MeanOf(name)))
		}
		row = append(row, humanize.Comma(int64(trial.steps())))
		t.Rows = append(t.Rows, append(page.Cells(row...), badge(trial.Status)))
	}
	return t
}

// MeanOf is the mean of any final metric over the seeds, or NaN if a run lacks it.
func (t Trial) MeanOf(metric string) (mean float64) {
	for _, r := range t.Runs {
		value, ok := r.Metrics[metric]
		if !ok {
			return math.NaN()
		}
		mean += value / float64(len(t.Runs))
	}
	return mean
}

func (t Trial) steps() int {
	return slices.MinFunc(t.Runs, func(a, b Result) int { return a.Steps - b.Steps }).Steps
}

func (r *Results) tally() string {
	counts := map[Status]int{}
	for _, t := range r.Trials {
		counts[t.Status]++
	}
	text := counted(len(r.Trials), "trial")
	for _, status := range []Status{Finished, Paused, Eliminated, Diverged, Failed} {
		if counts[status] > 0 {
			text += fmt.Sprintf(", %s %s", humanize.Comma(int64(counts[status])), status)
		}
	}
	return text
}

// warnings say why the winner should not be taken on trust.
func (r *Results) warnings() (warnings []string) {
	if i := slices.IndexFunc(r.Trials, func(t Trial) bool { return t.Status == Failed }); i >= 0 {
		failed := r.Trials[i].Runs[slices.IndexFunc(r.Trials[i].Runs, func(r Result) bool { return r.Status == Failed })]
		warnings = append(warnings, fmt.Sprintf("Trial %04d failed: %s", r.Trials[i].ID, failed.Reason))
	}
	best, ok := r.Best()
	if !r.Complete {
		return warnings
	} else if !ok {
		return append(warnings, "No trial ended soundly. If they diverged, try lower rates.")
	}
	var rates []float64
	for _, t := range r.Trials {
		if rate := t.Settings.Float("lr"); t.Settings.Text("opt") == best.Settings.Text("opt") && !math.IsNaN(rate) {
			rates = append(rates, rate)
		}
	}
	slices.Sort(rates)
	if rates = slices.Compact(rates); len(rates) > 2 && (best.Settings.Float("lr") == rates[0] || best.Settings.Float("lr") == rates[len(rates)-1]) {
		warnings = append(warnings, "The best lr is at the edge of those tried, so a better one may lie beyond.")
	}
	if len(r.Trials) > 1 {
		next := r.Trials[1]
		standardError := math.Hypot(best.Deviation, next.Deviation) / math.Sqrt(float64(len(best.Runs)))
		if next.Status == Finished && math.Abs(best.Mean-next.Mean) < standardError {
			warnings = append(warnings, "The best two trials differ by less than the standard error over seeds, so their order may be luck.")
		}
	}
	return warnings
}
