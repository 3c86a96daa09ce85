package reddi

import (
	"fmt"

	"thalweg/labs/lab"
)

// problem is a stream of gradients, with the hyperparameters that go with it.
type problem struct {
	name, title, note   string
	alpha, beta1, beta2 float64
	start               float64
	steps               int
	// period is the number of steps from one large gradient to the next.
	period int
	// streams is the number of seeds, which run side by side as one vector.
	streams int
	// gradient counts t from 1.
	gradient func(seed, t int) float64
	// random says that chance, more than the drift, moves x over any short stretch.
	random bool
	// goal is where AMSGrad and AdaGrad get to in so many steps, if that can be said.
	goal *goal
}

type goal struct {
	words    string
	expected lab.Expectation
}

var (
	atBest      = &goal{"at -1, the best point", lab.Below(-edge)}
	towardsBest = &goal{"on the side of -1, the best point", lab.Below(0)}
)

// edge is how close to an end of the interval counts as being there, since x
// goes on cycling with the gradients.
const edge = 0.9

func cycle(period int, large, small float64) func(seed, t int) float64 {
	return func(_, t int) float64 {
		if t%period == 1 {
			return large
		}
		return small
	}
}

func theorem(c, alpha float64, steps int) problem {
	return problem{
		name: "theorem", title: "Theorem 1",
		note:  fmt.Sprintf("The gradients are %g, -1, -1, over and over. With beta1 = 0, Adam and RMSProp coincide.", c),
		alpha: alpha, beta2: 1 / (1 + c*c), steps: steps, period: 3, streams: 1, gradient: cycle(3, c, -1), goal: atBest,
	}
}

// The two gradients of figure 1, and the lengths of its runs.
const (
	large, small          = 1010, -10
	fullSteps, quickSteps = 2_020_000, 101_000
)

func periodic(quick bool) problem {
	p := problem{
		name: "periodic", title: "Figure 1, periodic", note: "The gradient is 1010 once in 101 steps, and else -10.",
		alpha: 0.5, beta1: 0.9, beta2: 0.99, steps: fullSteps, period: 101, streams: 1, gradient: cycle(101, large, small), goal: atBest,
	}
	if quick { // AdaGrad needs 850,000 steps to reach the edge.
		p.steps, p.goal = quickSteps, towardsBest
	}
	return p
}

// stochastic has a mean gradient of 0.2 beside a deviation of 101. Millions of
// steps settle no more than the side of x, and the quick run not even that.
func stochastic(quick bool, seeds int) problem {
	p := problem{
		name: "stochastic", title: "Figure 1, stochastic", note: "The gradient is 1010 with probability 0.01, and else -10.",
		alpha: 1, beta1: 0.9, beta2: 0.99, steps: fullSteps, period: 100, streams: seeds, random: true, goal: towardsBest,
		gradient: func(seed, t int) float64 {
			if uniform(seed, t) < 0.01 {
				return large
			}
			return small
		},
	}
	if quick {
		p.steps, p.goal = quickSteps, nil
	}
	return p
}

// stops are spaced evenly on a log axis. They fall at the ends of periods, so
// that a curve shows the drift and not the cycle.
func (p problem) stops() (stops []int) {
	for periods := 1; periods*p.period < p.steps; periods += 1 + periods/40 {
		stops = append(stops, periods*p.period)
	}
	return append(stops, p.steps)
}

// uniform is the t-th output of SplitMix64, in [0, 1): a stream that any language can repeat.
func uniform(seed, t int) float64 {
	z := uint64(seed) + uint64(t)*0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return float64((z^z>>31)>>11) * 0x1p-53
}
