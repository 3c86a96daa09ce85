package lab

import (
	"fmt"
	"math"

	"thalweg/internal/plot"
	"thalweg/train/run"
)

// Claim is a statement that was put to a measurement.
type Claim struct {
	Claim    string    `json:"claim"`
	Expected string    `json:"expected"`
	Measured run.Float `json:"measured"`
	Holds    bool      `json:"holds"`
}

// Expectation is the values under which a claim holds, and the words for them.
// One of this package's functions makes it, so that the two cannot disagree. A
// NaN meets none.
type Expectation struct {
	text  string
	holds func(measured float64) bool
}

// Above expects more than a bound.
func Above(bound float64) Expectation {
	return Expectation{"above " + number(bound), func(v float64) bool { return v > bound }}
}

// Below expects less than a bound.
func Below(bound float64) Expectation {
	return Expectation{"below " + number(bound), func(v float64) bool { return v < bound }}
}

// Between expects a value from low to high, both included.
func Between(low, high float64) Expectation {
	return Expectation{fmt.Sprintf("from %s to %s", number(low), number(high)), func(v float64) bool { return low <= v && v <= high }}
}

// Near expects a target, give or take a share of it.
func Near(target, share float64) Expectation {
	return Expectation{
		fmt.Sprintf("%s, within %s%%", number(target), number(100*share)),
		func(v float64) bool { return math.Abs(v-target) <= share*math.Abs(target) },
	}
}

func number(v float64) string { return plot.Number(v, 4) }

func (c Claim) verdict() string {
	if c.Holds {
		return "holds"
	}
	return "FAILS"
}
