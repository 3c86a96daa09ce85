package search

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// Bayes fits a Gaussian process to the scores so far, and tries the point of
// the greatest expected improvement (Jones et al. 1998, Snoek et al. 2012). Its
// first round is random: a quarter of the trials, but from 4 to 16.
type Bayes struct {
	Trials int
	// Parallel is how many points each later round has; 0 counts as 1.
	Parallel int
	Seed     uint64
}

// mostBayesTrials bounds a round's cost, which is cubic in the trials before it.
const mostBayesTrials = 500

// Plan implements [Method].
func (b Bayes) Plan(s Space) ([]int, error) {
	if err := checkTrials(b.Trials, mostBayesTrials); err != nil {
		return nil, err
	}
	if b.Parallel < 0 {
		return nil, fmt.Errorf("parallel is %d, and must be at least 1", b.Parallel)
	}
	var plan []int
	size := max(min(b.Trials/4, 16), 4, b.Parallel)
	for left := s.distinct(b.Trials); left > 0; left, size = left-size, max(b.Parallel, 1) {
		plan = append(plan, min(size, left))
	}
	return plan, nil
}

// Round implements [Method].
func (b Bayes) Round(s Space, earlier [][]Outcome) []Job {
	plan, _ := b.Plan(s) // It has passed before.
	count, random, known := plan[len(earlier)], stream(b.Seed, len(earlier)), slices.Concat(earlier...)
	if len(known) == 0 {
		return jobsAt(s.draw(count, random), 0, 0)
	}
	c, seen := s.cube(), map[string]bool{}
	var x [][]float64
	for _, o := range known {
		x, seen[o.Point.key()] = append(x, c.features(o.Point)), true
	}
	y := standardize(known)
	k := fitKernel(x, y)
	var points []Point
	for range count {
		model := k.condition(x, y)
		p := c.mostPromising(model, slices.Min(y), Best(known).Point, seen, random)
		points, seen[p.key()] = append(points, p), true
		// Believing the prediction sends the round's next point elsewhere.
		mean, _ := model.predict(c.features(p))
		x, y = append(x, c.features(p)), append(y, mean)
	}
	return jobsAt(points, len(known), 0)
}

// standardize gives the scores mean 0 and deviation 1. The worse half is
// compressed first, or one run that blew up would flatten all the rest. A score
// that is not finite counts as worse than the worst.
func standardize(outcomes []Outcome) []float64 {
	var sound []float64
	for _, o := range outcomes {
		if finite(o.Score) {
			sound = append(sound, o.Score)
		}
	}
	y := make([]float64, len(outcomes))
	if len(sound) == 0 {
		return y
	}
	slices.Sort(sound)
	median := sound[len(sound)/2]
	compress := func(score float64) float64 {
		z := (score - median) / cmp.Or(median-sound[0], 1)
		return min(z, math.Log1p(min(max(z, 0), math.MaxFloat64)))
	}
	for i, o := range outcomes {
		if y[i] = compress(o.Score); !finite(o.Score) {
			y[i] = compress(sound[len(sound)-1]) + 0.5
		}
	}
	mean, deviation := stat.PopMeanStdDev(y, nil)
	for i := range y {
		y[i] = (y[i] - mean) / cmp.Or(deviation, 1)
	}
	return y
}

// shares is the inverse of at. An axis that does not count is at its middle.
func (c cube) shares(p Point) []float64 {
	u := slices.Repeat([]float64{0.5}, len(c))
	_, counts := c.walk(func(i int) any { return p[c[i].name] })
	for i, a := range c {
		if counts[i] {
			u[i] = a.share(p[a.name])
		}
	}
	return u
}

// features places a point for the kernel. Numbers keep their order; any other
// choice gets a coordinate for each value.
func (c cube) features(p Point) (x []float64) {
	for i, u := range c.shares(p) {
		values := c[i].Values
		if values == nil || !math.IsNaN(number(values[0])) {
			x = append(x, u)
			continue
		}
		x = append(x, make([]float64, len(values))...)
		x[len(x)-len(values)+int(u*float64(len(values)))] = math.Sqrt2 / 2
	}
	return x
}

// mostPromising maximizes the expected improvement over points not yet seen: at
// random first, and then in ever smaller steps from the best so far.
func (c cube) mostPromising(model process, least float64, incumbent Point, seen map[string]bool, random *rand.Rand) Point {
	const anywhere, nearby = 400, 40
	best, gain := incumbent, math.Inf(-1)
	try := func(u []float64) {
		p := c.at(u)
		mean, deviation := model.predict(c.features(p))
		if g := expectedImprovement(least-mean, deviation); g > gain && !seen[p.key()] {
			best, gain = p, g
		}
	}
	for range anywhere {
		try(c.uniform(random))
	}
	for step := 0.3; step > 0.005; step /= 2 {
		for i := range nearby {
			u := c.shares([]Point{best, incumbent}[i%2])
			for j := range u {
				u[j] = min(max(u[j]+step*random.NormFloat64(), 0), 1)
			}
			try(u)
		}
	}
	return best
}

// expectedImprovement is E max(0, g), for a normal g.
func expectedImprovement(mean, deviation float64) float64 {
	z := mean / deviation
	return mean*math.Erfc(-z/math.Sqrt2)/2 + deviation*math.Exp(-z*z/2)/math.Sqrt(2*math.Pi)
}
