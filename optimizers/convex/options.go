package convex

import (
	"math"

	"thalweg/internal/usage"
)

// Exact is the tolerance that only a residual of 0 meets.
const Exact = math.SmallestNonzeroFloat64

// Options choose a method and say when to stop. What is left out is chosen
// from the problem. An option that the method would ignore is refused.
type Options struct {
	// Method is [Auto] if empty.
	Method Method
	// Tol bounds the residual: see [Result]. By default it is 1e-6 times the
	// smaller of 1 and the first residual, but at least 1e-12 times the first.
	Tol float64
	// Iters limits the iterations. One of a stochastic method is a pass over the data.
	Iters int

	// Step is a constant step size, in place of the one that follows from L and Mu.
	Step float64
	// Backtrack searches each step size by halving, starting from Step. It is
	// implied where neither Step nor L is known.
	Backtrack bool
	// Momentum, if not nil, is constant.
	Momentum *float64
	// NoRestart keeps the momentum when the objective rises.
	NoRestart bool

	// Batch is the number of rows in a stochastic step, 1 by default.
	Batch int
	// Decay divides SGD's step by the root of the number of the pass, and
	// Average returns the mean of its iterates over the second half of the
	// passes. Both are implied without a Step.
	Decay, Average bool
	// Replace makes SGD draw rows independently, as the theory has it, and not by shuffling.
	Replace bool
	// Seed chooses the order of the rows.
	Seed uint64

	// Threads limits the goroutines that work at once; all cores by default.
	// The result does not depend on it.
	Threads int
	// Observe is shown the start and every iterate.
	Observe func(Iterate)
	// Progress is shown their numbers alone, which costs nothing.
	Progress func(Point)
}

func (o Options) validate() error {
	if o.Momentum != nil && !(*o.Momentum >= 0 && *o.Momentum < 1) {
		return usage.Errorf("--momentum is %v: give a number from 0 to below 1", *o.Momentum)
	}
	return nonNegative(named{"--tol", o.Tol}, named{"--iters", float64(o.Iters)}, named{"--step", o.Step},
		named{"--batch", float64(o.Batch)}, named{"--threads", float64(o.Threads)})
}

type named struct {
	name  string
	value float64
}

func nonNegative(numbers ...named) error {
	for _, n := range numbers {
		if !finite(n.value) || n.value < 0 {
			return usage.Errorf("%s is %v: give a finite number that is not negative", n.name, n.value)
		}
	}
	return nil
}

func finite(v float64) bool { return v-v == 0 }
