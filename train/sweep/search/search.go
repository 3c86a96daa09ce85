package search

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
)

// MostTrials is the most points that one search may try.
const MostTrials = 100_000

// Job asks for the score of a point.
type Job struct {
	// Trial numbers the point. A promoted trial comes back with a larger budget.
	Trial int
	Point Point
	// Budget is 0 unless the method shares out a budget.
	Budget int
}

// Outcome is a job with its score. Less is better, and what is not finite ranks last.
type Outcome struct {
	Job
	Score float64
}

// Method chooses what to try.
type Method interface {
	// Plan checks the method against a valid space, and says how many jobs each round has.
	Plan(Space) ([]int, error)
	// Round returns the jobs that follow the given rounds, in the order of their trials.
	Round(s Space, earlier [][]Outcome) []Job
}

// Minimize runs a search on f, one job at a time. It returns every outcome in
// order, also with an error; [Best] picks from them.
func Minimize(ctx context.Context, m Method, s Space, f func(Job) (float64, error)) ([]Outcome, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	plan, err := m.Plan(s)
	if err != nil {
		return nil, err
	}
	rounds := make([][]Outcome, len(plan))
	for k := range rounds {
		for _, job := range m.Round(s, rounds[:k]) {
			if ctx.Err() != nil {
				return slices.Concat(rounds...), context.Cause(ctx)
			}
			score, err := f(job)
			if err != nil {
				return slices.Concat(rounds...), fmt.Errorf("trial %d: %w", job.Trial, err)
			}
			rounds[k] = append(rounds[k], Outcome{job, score})
		}
	}
	return slices.Concat(rounds...), nil
}

// Best is the first of some outcomes by [Compare]. There must be at least one.
func Best(outcomes []Outcome) Outcome { return slices.MinFunc(outcomes, Compare) }

// Compare ranks outcomes: those with a finite score first, then by the larger
// budget, the lesser score and the earlier trial.
func Compare(a, b Outcome) int {
	switch {
	case finite(a.Score) && finite(b.Score):
		return cmp.Or(b.Budget-a.Budget, cmp.Compare(a.Score, b.Score), a.Trial-b.Trial)
	case finite(a.Score):
		return -1
	case finite(b.Score):
		return 1
	}
	return a.Trial - b.Trial
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

func checkTrials(trials, most int) error {
	if trials < 1 || trials > most {
		return fmt.Errorf("trials is %d, and must be from 1 to %d", trials, most)
	}
	return nil
}

// jobsAt numbers points from the trial first on.
func jobsAt(points []Point, first, budget int) []Job {
	jobs := make([]Job, len(points))
	for i, p := range points {
		jobs[i] = Job{first + i, p, budget}
	}
	return jobs
}
