package search_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"thalweg/train/sweep/search"
)

func minimize(t interface{ Fatal(...any) }, m search.Method, s search.Space, f func(search.Job) float64) []search.Outcome {
	outcomes, err := search.Minimize(context.Background(), m, s, func(job search.Job) (float64, error) { return f(job), nil })
	if err != nil {
		t.Fatal(err)
	}
	return outcomes
}

// course.json holds a course's exercise, computed with NumPy: the rows (rate,
// decay, noise) of its grid, their best score, and how often 64 random points beat such a grid.
func TestGridAndRandomAgainstTheCourse(t *testing.T) {
	var want struct {
		Grid    [][3]float64
		Best    float64 `json:"grid_best"`
		WinRate float64 `json:"random_win_rate"`
	}
	text, err := os.ReadFile("testdata/course.json")
	if err = errors.Join(err, json.Unmarshal(text, &want)); err != nil {
		t.Fatal(err)
	}
	space := search.Space{"rate": {Min: 1e-4, Max: 0.1, Log: true, Points: 8}, "decay": {Min: 1e-3, Max: 1, Log: true, Points: 8}}
	best := func(m search.Method, noise func(rate, decay float64) float64) float64 {
		return -search.Best(minimize(t, m, space, func(job search.Job) float64 {
			rate, decay := job.Point.Float("rate"), job.Point.Float("decay")
			return -(0.92 - 0.4*math.Abs(math.Log10(rate)+1.5) - 0.15*math.Log10(1+decay) + 0.02*math.Sin(10*rate) + 0.01*noise(rate, decay))
		})).Score
	}
	got := best(search.Grid{}, func(rate, decay float64) float64 {
		i := slices.IndexFunc(want.Grid, func(row [3]float64) bool { return math.Abs(row[0]/rate-1)+math.Abs(row[1]/decay-1) < 1e-12 })
		if i < 0 {
			t.Fatalf("(%v, %v) is not on the course's grid, or comes twice", rate, decay)
		}
		defer func() { want.Grid = slices.Delete(want.Grid, i, i+1) }()
		return want.Grid[i][2]
	})
	if math.Abs(got-want.Best) > 1e-12 || len(want.Grid) > 0 {
		t.Errorf("the grid's best is %v, and should be %v; it missed %v", got, want.Best, want.Grid)
	}

	const repeats = 1000
	random, wins := rand.New(rand.NewPCG(1, 1)), 0.0
	noise := func(_, _ float64) float64 { return random.NormFloat64() }
	for seed := range uint64(repeats) {
		if best(search.Random{Trials: 64, Seed: seed}, noise) > best(search.Grid{}, noise) {
			wins++
		}
	}
	// Both rates are estimates from 1,000 repeats. Three standard errors of their difference are 0.06.
	if t.Log("random search won", wins); math.Abs(wins/repeats-want.WinRate) > 3*math.Sqrt(2*want.WinRate*(1-want.WinRate)/repeats) {
		t.Errorf("random search won %v times in %d; the course has %v", wins, repeats, want.WinRate)
	}
}

func TestHyperbandCountsInIntegers(t *testing.T) {
	for _, c := range []struct {
		rungs  search.Rungs
		starts string
	}{
		{search.Rungs{Min: 1, Max: 81, Factor: 3}, "[81 34 15 8 5]"},
		{search.Rungs{Min: 1, Max: 243, Factor: 3}, "[243 98 41 18 9 6]"},
		{search.Rungs{Min: 1, Max: 242, Factor: 3}, "[81 34 15 8 5]"},
		{search.Rungs{Min: 1, Max: 1000, Factor: 10}, "[1000 134 20 4]"},
		{search.Rungs{Min: 7, Max: 7, Factor: 2}, "[1]"},
	} {
		var starts []int
		for _, b := range (search.Hyperband{Rungs: c.rungs}).Brackets() {
			starts = append(starts, b.Trials[0])
		}
		if fmt.Sprint(starts) != c.starts {
			t.Errorf("%+v starts %v, and should start %s", c.rungs, starts, c.starts)
		}
	}
}

func TestPromotionStaysWithinItsBracket(t *testing.T) {
	// Later trials are better, except that trial 8 diverges. The brackets hold trials 0-8, 9-13 and 14-16.
	outcomes := minimize(t, search.Hyperband{Rungs: search.Rungs{Min: 1, Max: 9, Factor: 3}}, search.Space{"x": search.Range(0, 1)},
		func(job search.Job) float64 {
			if job.Trial == 8 {
				return math.NaN()
			}
			return -float64(job.Trial)
		})
	var promoted []string
	for _, o := range outcomes[17:] {
		if promoted = append(promoted, fmt.Sprintf("%d@%d", o.Trial, o.Budget)); !reflect.DeepEqual(o.Point, outcomes[o.Trial].Point) {
			t.Errorf("trial %d has changed its point", o.Trial)
		}
	}
	if got := fmt.Sprint(promoted); got != "[5@3 6@3 7@3 13@9 7@9]" {
		t.Errorf("the promotions are %s", got)
	}
}

// mixed has every kind of dimension, and one that is replaced for some points.
var mixed = search.Space{
	"opt": {Values: []any{"sgd", "adam"}, If: map[string]search.Space{
		"adam": {"lr": {Min: 1e-4, Max: 1e-2, Log: true, Points: 2}, "beta": search.Choice(0.9, 0.99)},
	}},
	"lr":    {Min: 0.1, Max: 1, Points: 3, Digits: 3},
	"batch": {Min: 1, Max: 3, Integer: true, Points: 5},
}

func inMixed(p search.Point) bool {
	lr, adam := p.Float("lr"), p["opt"] == "adam"
	return slices.Contains([]float64{1, 2, 3}, p.Float("batch")) && adam == (p["beta"] != nil) &&
		(adam && lr >= 1e-4 && lr <= 1e-2 || !adam && lr >= 0.1 && lr <= 1)
}

func TestEveryMethodKeepsToItsPlanAndSpace(t *testing.T) {
	if n := len(minimize(t, search.Grid{}, mixed, func(search.Job) float64 { return 0 })); n != 3*(3+2*2) {
		t.Errorf("the grid has %d points", n)
	}
	if i := slices.IndexFunc(mixed.Extremes(), func(p search.Point) bool { return !inMixed(p) }); i >= 0 {
		t.Errorf("%v is not in the space", mixed.Extremes()[i])
	}
	rapid.Check(t, func(t *rapid.T) {
		seed, trials := rapid.Uint64().Draw(t, "seed"), rapid.IntRange(1, 6).Draw(t, "trials")
		rungs := search.Rungs{Min: 1, Max: rapid.IntRange(1, 40).Draw(t, "max"), Factor: rapid.IntRange(2, 5).Draw(t, "factor")}
		method := rapid.SampledFrom([]search.Method{
			search.Grid{}, search.Random{Trials: trials, Seed: seed}, search.Bayes{Trials: trials, Parallel: 2, Seed: seed},
			search.Halving{Rungs: rungs, Trials: trials - 1, Seed: seed}, search.Hyperband{Rungs: rungs, Seed: seed},
		}).Draw(t, "method")
		score := rapid.SampledFrom([]float64{0, 1, -1e300, math.NaN(), math.Inf(1)})
		plan, err := method.Plan(mixed)
		if err != nil {
			t.Fatal(err)
		}
		var rounds [][]search.Outcome
		for _, size := range plan {
			jobs := method.Round(mixed, rounds)
			if len(jobs) != size || !reflect.DeepEqual(jobs, method.Round(mixed, rounds)) {
				t.Fatalf("round %d of %v has %d jobs, or others when asked again", len(rounds), plan, len(jobs))
			}
			var outcomes []search.Outcome
			for i, job := range jobs {
				if !inMixed(job.Point) || i > 0 && job.Trial <= jobs[i-1].Trial {
					t.Fatalf("%v is outside the space, or out of order", job)
				}
				outcomes = append(outcomes, search.Outcome{Job: job, Score: score.Draw(t, "score")})
			}
			rounds = append(rounds, outcomes)
		}
	})
}

func TestShortListsAreNotRepeated(t *testing.T) {
	for _, method := range []search.Method{search.Random{Trials: 20}, search.Bayes{Trials: 20}} {
		seen := map[string]bool{}
		outcomes := minimize(t, method, search.Space{"a": search.Choice(1, 2, 3), "b": search.Choice(true, false)}, func(job search.Job) float64 {
			seen[fmt.Sprint(job.Point)] = true
			return job.Point.Float("a")
		})
		if len(outcomes) != 6 || len(seen) != 6 {
			t.Errorf("%T tried %v", method, outcomes)
		}
	}
}

// Branin's function has the least value 0.397887.
func TestBayesBeatsRandomOnBranin(t *testing.T) {
	branin := func(job search.Job) float64 {
		x, y := job.Point.Float("x"), job.Point.Float("y")
		valley := y - 5.1*x*x/(4*math.Pi*math.Pi) + 5*x/math.Pi - 6
		return valley*valley + 10*(1-1/(8*math.Pi))*math.Cos(x) + 10
	}
	medianGap := func(method func(seed uint64) search.Method) float64 {
		var gaps []float64
		for seed := range uint64(5) {
			space := search.Space{"x": search.Range(-5, 10), "y": search.Range(0, 15)}
			gaps = append(gaps, search.Best(minimize(t, method(seed), space, branin)).Score-0.397887)
		}
		t.Logf("%T: %.2g", method(0), gaps)
		slices.Sort(gaps)
		return gaps[len(gaps)/2]
	}
	bayes := medianGap(func(seed uint64) search.Method { return search.Bayes{Trials: 35, Seed: seed} })
	random := medianGap(func(seed uint64) search.Method { return search.Random{Trials: 35, Seed: seed} })
	if bayes > random/10 {
		t.Errorf("the median gap is %v, and %v at random", bayes, random)
	}
}
