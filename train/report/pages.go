package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"thalweg/internal/page"
	"thalweg/internal/plot"
)

// headlines are the metrics whose final values stand above the charts.
var headlines = []struct{ metric, title string }{
	{loss, "Training loss"}, {valLoss, "Validation loss"}, {valBPB, "Bits per byte"},
	{trainAccuracy, "Training accuracy"}, {valAccuracy, "Validation accuracy"},
	{testLoss, "Test loss"}, {testAccuracy, "Test accuracy"}, {raw, "Sharpness"},
}

func single(r *record) page.Page {
	facts := []page.Fact{{Name: "Steps", Value: count(r.summary.Steps)}}
	for _, h := range headlines {
		value, when := r.final(h.metric)
		facts = append(facts, page.Fact{Name: h.title + when, Value: value})
	}
	if r.summary.Parameters > 0 {
		facts = append(facts, page.Fact{Name: "Parameters", Value: count(r.summary.Parameters)})
	}
	facts = append(facts, page.Fact{Name: capital(cmp.Or(r.detail("unit"), "items")) + " a second", Value: r.speed()})
	facts = slices.DeleteFunc(facts, func(f page.Fact) bool { return f.Value == "" })

	p := page.Page{Kind: "Run", Title: r.name, Status: r.status(), Lead: r.describe()}
	if r.diverged() {
		p.Alert = capital(r.divergence()) + "."
	}
	records := []*record{r}
	p.Sections = slices.Concat([]page.Section{{Facts: facts, Charts: charts(records)}}, samples(records))
	p.Sections = append(p.Sections, page.Section{Title: "Settings", List: listOf(r.settings)})
	return p
}

// describe says in a line what was trained, and where.
func (r *record) describe() string {
	parts := []string{
		r.settings["model"], cmp.Or(r.detail("data"), r.settings["data"]), r.settings["opt"],
		cmp.Or(r.detail("hardware"), r.summary.Device), r.summary.Dtype,
	}
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), " · ")
}

func (r *record) divergence() string {
	return cmp.Or(r.detail("reason"), fmt.Sprintf("diverged at step %d", r.summary.Steps))
}

// mostAlerts keeps the charts in sight. The table still shows each run's status.
const mostAlerts = 5

func overlay(records []*record) page.Page {
	differing, shared := compare(records)
	p := page.Page{Kind: "Overlay", Title: fmt.Sprintf("%d runs", len(records))}
	if len(differing) > 0 {
		p.Lead = "They differ in " + strings.Join(differing, ", ") + "."
	} else {
		p.Lead = "They have the same settings."
	}
	var alerts []string
	for _, r := range records {
		if r.diverged() {
			alerts = append(alerts, r.name+" "+r.divergence()+".")
		}
	}
	if p.Alert = strings.Join(alerts, "\n"); len(alerts) > mostAlerts {
		p.Alert = fmt.Sprintf("%d runs diverged.", len(alerts))
	}
	p.Sections = slices.Concat([]page.Section{{Table: table(records, differing), Charts: charts(records)}}, samples(records))
	if len(shared) > 0 {
		p.Sections = append(p.Sections, page.Section{Title: "Settings in common", List: listOf(shared)})
	}
	return p
}

// compare splits the settings into those that differ between runs and those that do not.
func compare(records []*record) (differing []string, shared map[string]string) {
	shared = map[string]string{}
	for _, r := range records {
		maps.Copy(shared, r.settings)
	}
	delete(shared, "out") // It always differs, and the name says it.
	for _, key := range slices.Sorted(maps.Keys(shared)) {
		if slices.ContainsFunc(records, func(r *record) bool { return r.settings[key] != shared[key] }) {
			differing = append(differing, key)
			delete(shared, key)
		}
	}
	return differing, shared
}

// table has a row for each run: what sets it apart, and how it ended.
func table(records []*record, differing []string) page.Table {
	t := page.Table{Header: slices.Concat([]string{"Run", "Status"}, differing, []string{"Steps done"})}
	for i, r := range records {
		row := []page.Cell{{Text: r.name, Key: new(plot.Color(i))}, r.status()}
		for _, key := range differing {
			row = append(row, page.Cell{Text: cmp.Or(r.settings[key], "–")})
		}
		t.Rows = append(t.Rows, append(row, page.Cell{Text: count(r.summary.Steps)}))
	}
	for _, h := range headlines {
		var column []string
		for _, r := range records {
			value, when := r.final(h.metric)
			column = append(column, value+when)
		}
		if cmp.Or(column...) == "" {
			continue
		}
		t.Header = append(t.Header, h.title)
		for i, text := range column {
			t.Rows[i] = append(t.Rows[i], page.Cell{Text: cmp.Or(text, "–")})
		}
	}
	return t
}

func samples(records []*record) []page.Section {
	var quotes []page.Fact
	for _, r := range records {
		if text := r.detail("sample"); text != "" {
			quotes = append(quotes, page.Fact{Name: fmt.Sprintf("%s at step %s", r.name, count(r.summary.Steps)), Value: text})
		}
	}
	if quotes == nil {
		return nil
	}
	return []page.Section{{Title: "Samples", Quotes: quotes, Folded: len(quotes) > 8}}
}

func listOf(settings map[string]string) (facts []page.Fact) {
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		facts = append(facts, page.Fact{Name: key, Value: settings[key]})
	}
	return facts
}

// capital takes text that is not empty.
func capital(text string) string {
	letters := []rune(text)
	return strings.ToUpper(string(letters[0])) + string(letters[1:])
}
