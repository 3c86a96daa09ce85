package sweep

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/pelletier/go-toml/v2"

	"thalweg/internal/plot"
	"thalweg/train"
	"thalweg/train/console"
	"thalweg/train/run"
	"thalweg/train/sweep/search"
)

// write replaces results.csv and report.html.
func (r *Results) write() error {
	content, err := r.HTML()
	if err != nil {
		return err
	}
	return errors.Join(writeFile(filepath.Join(r.Dir, ResultsFile), r.CSV(), false), writeFile(filepath.Join(r.Dir, ReportFile), content, false))
}

// metricNames lists the final metrics that any run has, the sweep's own first.
// Times are left out, so that equal sweeps give equal files.
func (r *Results) metricNames() []string {
	all := map[string]bool{}
	for _, t := range r.Trials {
		for _, result := range t.Runs {
			for name := range result.Metrics {
				all[name] = true
			}
		}
	}
	delete(all, speedMetric)
	delete(all, r.Spec.metric())
	return append([]string{r.Spec.metric()}, sortedKeys(all)...)
}

// CSV has a row for each trial and seed, in the order of the ranking.
func (r *Results) CSV() []byte {
	settings, metrics := r.Spec.columns(), r.metricNames()
	header := slices.Concat([]string{"rank", "trial"}, settings, []string{"seed", "status"})
	// The last step and the last rate must not pass for the settings of those names.
	for _, name := range append([]string{"steps"}, metrics...) {
		if name == "lr" || slices.Contains(settings, name) {
			name = "final_" + name
		}
		header = append(header, plot.Cell(name))
	}
	rows := [][]string{append(header, "folder")}
	for rank, t := range r.Trials {
		for _, result := range t.Runs {
			row := []string{strconv.Itoa(rank + 1), strconv.Itoa(t.ID)}
			for _, name := range settings {
				row = append(row, plot.Cell(t.Settings.Text(name)))
			}
			row = append(row, strconv.Itoa(result.Seed), string(result.Status), strconv.Itoa(result.Steps))
			for _, name := range metrics {
				if value, ok := result.Metrics[name]; ok && !math.IsNaN(value-value) {
					row = append(row, search.Text(value))
				} else {
					row = append(row, "")
				}
			}
			rows = append(rows, append(row, TrialsDir+"/"+filepath.Base(result.Dir)))
		}
	}
	var text bytes.Buffer
	_ = csv.NewWriter(&text).WriteAll(rows) // A buffer takes any write.
	return text.Bytes()
}

// Command is the command line that repeats a trial's first run, at the full budget.
func (r *Results) Command(t Trial) string {
	settings, _ := r.Spec.settings(t.Settings, t.Runs[0].Seed) // It has been run.
	given := merged(r.Spec.Base, t.Settings)
	var kept Values
	if text, err := toml.Marshal(settings); err != nil || toml.Unmarshal(text, &kept) != nil {
		return ""
	}
	if settings.WarmupShare != nil {
		kept["warmup"] = given["warmup"]
	}
	words := []string{"train"}
	for _, flag := range train.Flags() {
		if value := kept[flag.Name]; value == true {
			words = append(words, "--"+flag.Name)
		} else if value == false {
			words = append(words, "--"+flag.Name+"=false")
		} else if value != nil {
			words = append(words, "--"+flag.Name, console.ShellWord(search.Text(value)))
		}
	}
	return strings.Join(words, " ")
}

// String is the top of the ranking and the winner's command, for a terminal.
func (r *Results) String() string {
	const shown = 10
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	ranking := r.ranking(r.Trials[:min(len(r.Trials), shown)])
	fmt.Fprintln(columns, strings.Join(ranking.Header, "\t"))
	for _, row := range ranking.Rows {
		var cells []string
		for _, cell := range row {
			cells = append(cells, cell.Text)
		}
		fmt.Fprintln(columns, strings.Join(cells, "\t"))
	}
	if len(r.Trials) > 0 {
		_ = columns.Flush() // A builder takes any write.
		fmt.Fprintf(&text, "\n%s\n", strings.Join(append([]string{r.tally() + "."}, r.warnings()...), "\n"))
	}
	if best, ok := r.Best(); ok {
		fmt.Fprintf(&text, "To repeat the best: %s\n", r.Command(best))
	}
	if !r.Complete {
		text.WriteString("The sweep is not finished. The same command continues it.\n")
	}
	return text.String() + "The page is " + filepath.Join(r.Dir, ReportFile)
}

// MarshalJSON gives what the command prints with --json. A number that is not finite is null.
func (r *Results) MarshalJSON() ([]byte, error) {
	trials := []table{}
	for _, t := range r.Trials {
		var runs []table
		for _, result := range t.Runs {
			object := table{"seed": result.Seed, "status": result.Status, "steps": result.Steps, "seconds": result.Seconds, "out": result.Dir}
			for name, value := range result.Metrics {
				object[name] = run.Float(value)
			}
			if result.Reason != "" {
				object["reason"] = result.Reason
			}
			runs = append(runs, object)
		}
		trials = append(trials, table{
			"trial": t.ID, "settings": t.Settings, "status": t.Status, "runs": runs,
			"mean": run.Float(t.Mean), "deviation": run.Float(t.Deviation), "min": run.Float(t.Min), "max": run.Float(t.Max),
		})
	}
	object := table{"status": "unfinished", "method": r.Spec.methodName(), "metric": r.Spec.metric(), "out": r.Dir, "trials": trials}
	if r.Complete {
		object["status"] = Finished
	}
	if best, ok := r.Best(); ok {
		object["best"], object["command"] = trials[0], r.Command(best)
	}
	return json.Marshal(object)
}
