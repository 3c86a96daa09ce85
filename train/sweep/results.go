package sweep

import (
	"cmp"
	"log/slog"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"thalweg/internal/usage"
	"thalweg/train/run"
	"thalweg/train/sweep/search"
)

// Results are what a sweep has found so far.
type Results struct {
	Spec Spec
	// Dir is the sweep's folder, as an absolute path.
	Dir string
	// Complete is false if runs are still to come.
	Complete bool
	// Trials are ranked. The larger budget goes first, and then the better mean;
	// a trial that has a diverged or failed run goes last.
	Trials []Trial
	// Progress has a point for each trial in each round, as one worker would have run them.
	Progress []Progress
	// Unit names what Items count, such as tokens.
	Unit string

	plan *plan
}

// Trial is a choice of settings, with a run for each seed that has got anywhere.
type Trial struct {
	// ID counts from 0, in the order of the grid or of the search.
	ID int
	// Settings are what the trial adds to the spec's base, with the "name" of its entry in the list.
	Settings Values
	// Status is the worst of its runs'.
	Status Status
	// These describe the metric over the seeds, and are NaN if a run went wrong.
	// So is the standard deviation of one seed.
	Mean, Deviation, Min, Max float64
	Runs                      []Result
}

// Result is how a run ended.
type Result struct {
	Seed   int
	Status Status
	// Reason says why it diverged or failed.
	Reason string
	Steps  int
	// Items counts what it trained on. Seconds leaves out any attempt that was stopped.
	Items, Seconds float64
	// Metrics holds the final value of each metric, and items_per_s.
	Metrics map[string]float64
	// Dir is its run folder.
	Dir string
}

// Progress is the best mean that a search had seen after training on some items. It is NaN at first if none was sound.
type Progress struct{ Items, Best float64 }

// Rows reads the run's metrics at every logged step.
func (r Result) Rows() ([]run.Row, error) {
	folder, err := run.Open(r.Dir, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	return folder.Rows()
}

// Where returns the trials that have the given settings, best first.
func (r *Results) Where(settings Values) []Trial {
	return slices.DeleteFunc(slices.Clone(r.Trials), func(t Trial) bool {
		all := merged(r.Spec.Base, t.Settings)
		return describe(all, sortedKeys(settings)) != describe(settings, sortedKeys(settings))
	})
}

// Best is the first trial, unless there is none with a sound result.
func (r *Results) Best() (Trial, bool) {
	if len(r.Trials) == 0 || math.IsNaN(r.Trials[0].Mean) {
		return Trial{}, false
	}
	return r.Trials[0], true
}

// Open reads the results of the sweep in dir, which may be running. It changes nothing.
func Open(dir string) (*Results, error) {
	f, err := openFolder(dir)
	if err != nil {
		return nil, err
	}
	if err := f.load(len(f.sizes)); err != nil {
		return nil, err
	}
	return f.results(), nil
}

func (f *folder) results() *Results {
	current := f.current()
	results := &Results{Spec: f.Spec, Dir: f.dir, Complete: current == len(f.sizes), plan: f.plan}
	latest := map[int][]record{} // by trial, a record for each seed
	spent, best := 0.0, math.NaN()
	for round := range f.sizes {
		spentBy := map[int]float64{}
		for _, r := range f.ended(round) {
			runs := latest[r.Trial]
			i := slices.IndexFunc(runs, func(earlier record) bool { return earlier.Seed == r.Seed })
			if i < 0 {
				i, runs = len(runs), append(runs, record{})
			}
			spent += max(r.Items-runs[i].Items, 0)
			r.Seconds += runs[i].Seconds
			runs[i], latest[r.Trial], spentBy[r.Trial] = r, runs, spent
			results.Unit = cmp.Or(results.Unit, r.Unit)
		}
		for _, o := range f.outcomes(round) {
			if o.Score < best || math.IsNaN(best) {
				best = o.Score
			}
			results.Progress = append(results.Progress, Progress{spentBy[o.Trial], f.sign() * best})
		}
	}

	goingOn := map[int]bool{}
	if !results.Complete && f.Method != Bayes {
		for _, t := range f.tasks(current) {
			goingOn[t.Trial] = true
		}
	}
	ranks := map[int]search.Outcome{}
	for id, records := range latest {
		trial := f.trial(records, goingOn[id])
		budget := slices.MinFunc(records, func(a, b record) int { return a.Budget - b.Budget }).Budget
		ranks[id] = search.Outcome{Job: search.Job{Trial: id, Budget: budget}, Score: f.sign() * trial.Mean}
		results.Trials = append(results.Trials, trial)
	}
	slices.SortFunc(results.Trials, func(a, b Trial) int { return search.Compare(ranks[a.ID], ranks[b.ID]) })
	return results
}

func (f *folder) trial(records []record, goingOn bool) Trial {
	t := Trial{ID: records[0].Trial, Settings: f.valuesAt(records[0].Point), Status: Finished}
	worse := []Status{Finished, Eliminated, Paused, Diverged, Failed}
	var values []float64
	for _, r := range records {
		result := Result{r.Seed, r.Status, r.Reason, r.Steps, r.Items, r.Seconds, map[string]float64{}, f.runDir(r.runKey)}
		for name, value := range r.Metrics {
			result.Metrics[name] = float64(value)
		}
		if r.Status == Paused && !goingOn {
			result.Status = Eliminated
		}
		t.Status = worse[max(slices.Index(worse, t.Status), slices.Index(worse, result.Status))]
		t.Runs, values = append(t.Runs, result), append(values, f.value(r))
	}
	t.Mean, t.Deviation = stat.MeanStdDev(values, nil)
	t.Min, t.Max = slices.Min(values), slices.Max(values)
	return t
}

// allFailed is an error if not one run has trained.
func (r *Results) allFailed() error {
	for _, t := range r.Trials {
		if slices.ContainsFunc(t.Runs, func(r Result) bool { return r.Status != Failed }) {
			return nil
		}
	}
	if len(r.Trials) == 0 {
		return nil
	}
	return usage.Errorf("every run failed; trial %d: %s", r.Trials[0].ID, r.Trials[0].Runs[0].Reason)
}

// columns names the settings that tell trials apart.
func (s Spec) columns() []string {
	if slices.ContainsFunc(s.List, func(v Values) bool { return v[nameKey] != nil }) {
		return append([]string{nameKey}, s.varied()...)
	}
	return s.varied()
}
