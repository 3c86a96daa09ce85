package reflexes

import (
	"fmt"
	"math"
	"slices"

	"thalweg/internal/page"
	"thalweg/internal/plot"
	"thalweg/labs/lab"
	"thalweg/train/diagnose"
	"thalweg/train/run"
)

// result is one trouble in the lab's results. Its finding holds the first seed's verdict.
type result struct {
	How     string            `json:"provocation"`
	Named   int               `json:"named"`
	Helped  int               `json:"helped"`
	Finding *diagnose.Finding `json:"finding"`
}

func write(n *lab.Notebook, healthy []diagnose.Run, reflexes []reflex) {
	alarms, seeds := 0, float64(len(healthy))
	for _, r := range healthy {
		alarms += len(r.Diagnose().Findings)
	}
	n.Claim("Nothing is found in the ordinary run (findings)", lab.Below(1), float64(alarms))

	lowered := 0
	table := page.Table{Header: []string{"Trouble", "Provoked by", "Cure", "Measure", "Without", "With"}}
	for _, r := range reflexes {
		ended, helped := 0, 0
		for i, cured := range r.cured {
			verdict := r.finding.Judge(r.provoked[i], cured)
			if cured.Status == run.Finished && !slices.Contains(verdict.Remaining, r.trouble) {
				ended++
			}
			if verdict.Helped {
				helped++
			}
			if i == 0 {
				r.finding.Verdict = &verdict
				table.Rows = append(table.Rows, page.Cells(r.trouble.Title(), r.how, r.finding.Change.String(), verdict.Measure, spell(float64(verdict.Before)), spell(float64(verdict.After))))
			}
		}
		n.Claim(r.trouble.Title()+": named, and nothing else (share of seeds)", lab.Above(0.5), float64(r.named)/seeds)
		n.Claim("Its cure, "+cureOf(r)+", ends it (share of seeds)", lab.Above(0.5), float64(ended)/seeds)
		lowered += helped
		n.Result(string(r.trouble), result{r.how, r.named, helped, r.finding})
	}
	// A warmup removes a blow-up, but need not gain anything at a peak that is still too high.
	n.Claim("Nearly every cure also ends at a lower loss (share of cures)", lab.Above(0.8), float64(lowered)/seeds/float64(len(reflexes)))
	n.Section("Troubles and cures", "Each cure is the one that the diagnosis of the troubled run gave. The figures are the first seed's.")
	n.Table(table)

	for _, r := range reflexes {
		note := "Provoked by " + r.how + "."
		if r.finding != nil {
			note += " " + r.finding.Evidence
		}
		n.Section(r.trouble.Title(), note)
		n.Plot(string(r.trouble), chart(r))
	}
}

func cureOf(r reflex) string {
	if r.finding == nil {
		return "if one had been given"
	}
	return r.finding.Change.String()
}

func spell(loss float64) string {
	if math.IsNaN(loss) {
		return "diverged"
	}
	return fmt.Sprintf("%.3f", loss)
}

// chart draws the first seed's loss with and without the cure.
func chart(r reflex) plot.Chart {
	c := plot.Chart{Title: r.trouble.Title(), X: plot.Axis{Label: "step"}, Y: plot.Axis{Label: "loss", Scale: plot.Auto}}
	if r.trouble == diagnose.CriticalBatch {
		c.X = plot.Axis{Label: "sequences", Scale: plot.Log}
	}
	draw := func(name string, color plot.Color, of diagnose.Run) {
		training, validation := plot.Series{Name: name, Color: color, Style: plot.Noisy}, plot.Series{Name: name + ", validation", Color: color, Style: plot.Dots}
		for _, row := range of.Rows {
			x := float64(row.Step)
			if batch, ok := of.Settings["batch"].(int64); ok && r.trouble == diagnose.CriticalBatch {
				x *= float64(batch)
			}
			training.X, training.Y = append(training.X, x), append(training.Y, row.Metrics["loss"])
			if loss, ok := row.Metrics["val_loss"]; ok {
				validation.X, validation.Y = append(validation.X, x), append(validation.Y, loss)
			}
		}
		c.Series = append(c.Series, training, validation)
	}
	draw("troubled", 1, r.provoked[0])
	if r.cured != nil {
		draw(r.finding.Change.String(), 0, r.cured[0])
	}
	return c
}
