package search

import (
	"fmt"
	"slices"
)

// Rungs are the budgets Max, Max/Factor, Max/Factor^2 and so on, down to no less than Min.
type Rungs struct{ Min, Max, Factor int }

func (r Rungs) validate() error {
	switch {
	case r.Factor < 2 || r.Factor > 100:
		return fmt.Errorf("factor is %d, and must be from 2 to 100", r.Factor)
	case r.Min < 1 || r.Min > r.Max:
		return fmt.Errorf("the least budget is %d, and must be from 1 to the full budget, %d", r.Min, r.Max)
	case r.Max/r.Min > MostTrials:
		return fmt.Errorf("the least budget is %d, and must be at least 1/%d of the full budget, %d", r.Min, MostTrials, r.Max)
	}
	return nil
}

// budgets counts in integers: a logarithm would give 4.999... for 243 and 3, and lose a rung.
func (r Rungs) budgets() (rising []int) {
	for budget := r.Max; budget >= r.Min; budget /= r.Factor {
		rising = append(rising, budget)
	}
	slices.Reverse(rising)
	return rising
}

// Bracket is one run of successive halving: Trials[i] trials get Budgets[i].
type Bracket struct{ Trials, Budgets []int }

func (r Rungs) bracket(trials int, budgets []int) Bracket {
	b := Bracket{Budgets: budgets}
	for range budgets {
		b.Trials, trials = append(b.Trials, trials), max(trials/r.Factor, 1)
	}
	return b
}

func power(base, exponent int) int {
	n := 1
	for range exponent {
		n *= base
	}
	return n
}

// Halving is successive halving (Jamieson and Talwalkar 2016): all trials get
// the least budget, and the best one in Factor go on to each next rung.
type Halving struct {
	Rungs
	// Trials of 0 means the whole grid if the space has one, and otherwise as
	// many as leave one trial at the last rung.
	Trials int
	Seed   uint64
}

func (h Halving) points(s Space) []Point {
	trials := h.Trials
	if trials == 0 {
		if points, err := s.grid(MostTrials); err == nil {
			return points
		}
		trials = power(h.Factor, len(h.budgets())-1)
	}
	return s.draw(s.distinct(trials), stream(h.Seed, 0))
}

// Plan implements [Method].
func (h Halving) Plan(s Space) ([]int, error) {
	if err := h.validate(); err != nil {
		return nil, err
	}
	if err := checkTrials(h.Trials, MostTrials); err != nil && h.Trials != 0 {
		return nil, err
	}
	return h.bracket(len(h.points(s)), h.budgets()).Trials, nil
}

// Round implements [Method].
func (h Halving) Round(s Space, earlier [][]Outcome) []Job {
	if len(earlier) == 0 {
		return jobsAt(h.points(s), 0, h.budgets()[0])
	}
	return h.bracket(len(earlier[0]), h.budgets()).promote(earlier[len(earlier)-1], len(earlier))
}

// promote returns the jobs of a rung, given the outcomes of the one below.
func (b Bracket) promote(below []Outcome, rung int) (jobs []Job) {
	for _, o := range slices.SortedFunc(slices.Values(below), Compare)[:b.Trials[rung]] {
		jobs = append(jobs, Job{o.Trial, o.Point, b.Budgets[rung]})
	}
	slices.SortFunc(jobs, func(a, b Job) int { return a.Trial - b.Trial })
	return jobs
}

// Hyperband (Li et al. 2018) runs successive halving once from each rung, in
// case a small budget misleads. Its brackets run side by side: round k holds
// the k-th rung of each.
type Hyperband struct {
	Rungs
	Seed uint64
}

// Brackets lists the brackets of valid rungs, from the one with the most trials.
func (h Hyperband) Brackets() (brackets []Bracket) {
	budgets := h.budgets()
	for first := range budgets {
		rungs := len(budgets) - first
		trials := (len(budgets)*power(h.Factor, rungs-1) + rungs - 1) / rungs
		brackets = append(brackets, h.bracket(trials, budgets[first:]))
	}
	return brackets
}

// Plan implements [Method].
func (h Hyperband) Plan(Space) ([]int, error) {
	if err := h.validate(); err != nil {
		return nil, err
	}
	plan := make([]int, len(h.budgets()))
	for _, b := range h.Brackets() {
		for k, trials := range b.Trials {
			plan[k] += trials
		}
	}
	return plan, checkTrials(plan[0], MostTrials)
}

// Round implements [Method].
func (h Hyperband) Round(s Space, earlier [][]Outcome) (jobs []Job) {
	k, offset := len(earlier), 0
	for i, b := range h.Brackets() {
		if k == 0 {
			jobs = append(jobs, jobsAt(s.draw(b.Trials[0], stream(h.Seed, i)), len(jobs), b.Budgets[0])...)
		} else if k < len(b.Trials) {
			jobs = append(jobs, b.promote(earlier[k-1][offset:][:b.Trials[k-1]], k)...)
			offset += b.Trials[k-1]
		}
	}
	return jobs
}
