package sweep

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"

	"thalweg/train/run"
	"thalweg/train/sweep/search"
)

// Status says how a run or a trial stands.
type Status string

// The statuses.
const (
	Finished Status = "finished"
	Diverged Status = "diverged"
	// Failed means that it could not start, or that its worker died time and again.
	Failed Status = "failed"
	// Eliminated means that it was not promoted to the full budget.
	Eliminated Status = "eliminated"
	// Paused means that it has reached a rung and may yet go on.
	Paused Status = "paused"
)

// runKey names a run.
type runKey struct {
	Trial int `json:"trial"`
	Seed  int `json:"seed"`
}

func (k runKey) String() string { return fmt.Sprintf("%04d-seed%d", k.Trial, k.Seed) }

// task is one run's share of a round.
type task struct {
	runKey
	Round  int          `json:"round"`
	Point  search.Point `json:"point"`
	Budget int          `json:"budget,omitempty"`
}

// record says how a task ended.
type record struct {
	task
	Status Status `json:"status"`
	Steps  int    `json:"steps"`
	// Items counts what the run has trained on since step 0, in Unit.
	Items   float64              `json:"items"`
	Unit    string               `json:"unit,omitempty"`
	Seconds float64              `json:"seconds"`
	Metrics map[string]run.Float `json:"metrics,omitempty"`
	Reason  string               `json:"reason,omitempty"`
}

func (f *folder) runDir(k runKey) string { return f.path(TrialsDir, k.String()) }

func (f *folder) recordPath(t task) string {
	return f.path(recordsDir, fmt.Sprintf("%d-%s.json", t.Round, t.runKey))
}

func (f *folder) write(r record) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	// If the last record of a run is lost, its folder gives it again. A rung's is gone once the run moves on.
	return writeFile(f.recordPath(r.task), append(text, '\n'), r.Status == Paused)
}

// read takes in one record. One that is missing or torn leaves its task to be done.
func (f *folder) read(path string) error {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	var r record
	if json.Unmarshal(text, &r) == nil && r.Round >= 0 && r.Round < len(f.records) && f.recordPath(r.task) == path {
		f.records[r.Round][r.runKey] = r
	}
	return nil
}

// load reads the records of the rounds before the given one.
func (f *folder) load(before int) error {
	if before == 0 {
		return nil
	}
	entries, err := os.ReadDir(f.path(recordsDir))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		var round int
		if _, err := fmt.Sscanf(entry.Name(), "%d-", &round); err == nil && round < before && strings.HasSuffix(entry.Name(), ".json") {
			if err := f.read(f.path(recordsDir, entry.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *folder) runsIn(round int) int { return f.sizes[round] * len(f.seeds()) }

// current is the first round that is not whole, or the number of rounds if all are.
func (f *folder) current() (round int) {
	for round < len(f.sizes) && len(f.records[round]) >= f.runsIn(round) {
		round++
	}
	return round
}

// ended lists the records of a round, by trial and seed.
func (f *folder) ended(round int) []record {
	return slices.SortedFunc(maps.Values(f.records[round]), func(a, b record) int { return cmp.Or(a.Trial-b.Trial, a.Seed-b.Seed) })
}

// value is the metric of a run, or NaN if it went wrong.
func (p *plan) value(r record) float64 {
	if value, ok := r.Metrics[p.metric()]; ok && (r.Status == Finished || r.Status == Paused) {
		return float64(value)
	}
	return math.NaN()
}

// outcomes scores the trials of a round that have all their seeds.
func (f *folder) outcomes(round int) (outcomes []search.Outcome) {
	records, seeds := f.ended(round), len(f.seeds())
	for i, r := range records {
		if i+seeds <= len(records) && records[i+seeds-1].Trial == r.Trial {
			var sum float64
			for _, r := range records[i : i+seeds] {
				sum += f.value(r)
			}
			outcomes = append(outcomes, search.Outcome{Job: search.Job{Trial: r.Trial, Point: r.Point, Budget: r.Budget}, Score: f.sign() * sum / float64(seeds)})
		}
	}
	return outcomes
}

// tasks lists all that a round holds. The rounds before it must be whole.
func (f *folder) tasks(round int) (tasks []task) {
	earlier := make([][]search.Outcome, round)
	for k := range earlier {
		earlier[k] = f.outcomes(k)
	}
	// What has begun stands, even if another release or processor would have chosen otherwise.
	begun := map[int]search.Point{}
	for _, r := range f.records[round] {
		begun[r.Trial] = r.Point
	}
	for _, job := range f.method.Round(f.space, earlier) {
		if point, ok := begun[job.Trial]; ok {
			job.Point = point
		}
		for _, seed := range f.seeds() {
			tasks = append(tasks, task{runKey{job.Trial, seed}, round, job.Point, job.Budget})
		}
	}
	return tasks
}

func (f *folder) done(t task) bool {
	_, ok := f.records[t.Round][t.runKey]
	return ok
}

// forgetFailures lets failed runs try again, unless a later round was chosen without them.
func (f *folder) forgetFailures() error {
	for _, records := range slices.Backward(f.records) {
		for key, r := range records {
			if r.Status == Failed {
				if err := os.Remove(f.recordPath(r.task)); err != nil {
					return err
				}
				defer delete(records, key)
			}
		}
		if len(records) > 0 {
			break
		}
	}
	return nil
}

// dropCheckpoints frees the space of the runs that a round, whose tasks are given, left behind at a rung.
func (f *folder) dropCheckpoints(round int, tasks []task) (err error) {
	if round == 0 {
		return nil
	}
	left := maps.Clone(f.records[round-1])
	for _, t := range tasks {
		delete(left, t.runKey)
	}
	full, _ := f.budget()
	for key, r := range left {
		if r.Budget > 0 && r.Budget < full {
			err = errors.Join(err, os.RemoveAll(f.path(TrialsDir, key.String(), run.CheckpointsDir)))
		}
	}
	return err
}
