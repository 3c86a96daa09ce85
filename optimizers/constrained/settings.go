package constrained

import (
	"cmp"
	"math"
	"slices"

	"thalweg/internal/usage"
	"thalweg/optimizers"
	"thalweg/optimizers/saddle"
)

// Method is a way to meet constraints. The package's overview has the formulas.
type Method string

// The methods.
const (
	ProjectedGradient   Method = "projected-gradient"
	Penalty             Method = "penalty"
	Uzawa               Method = "uzawa"
	AugmentedLagrangian Method = "augmented-lagrangian"
	PrimalDual          Method = "primal-dual"
)

// Methods lists the methods.
func Methods() []Method {
	return []Method{ProjectedGradient, Penalty, Uzawa, AugmentedLagrangian, PrimalDual}
}

// Settings choose the method and its sizes. [Defaults] is a start.
type Settings struct {
	Method Method

	// Rate, Rule and Clip move the point, as those of a [saddle.Player] do.
	Rate float64
	Rule optimizers.Rule
	Clip float64
	// Inner is the number of steps in a round. PrimalDual has no rounds, and
	// without Exact neither has ProjectedGradient.
	Inner int
	// Exact makes each step a whole round, of at most Inner iterations of L-BFGS,
	// or within a set of the spectral projected gradient method. They choose
	// their own step sizes, and work best in float64.
	Exact bool

	// DualRate and DualRule move the multipliers of Uzawa and PrimalDual.
	DualRate float64
	DualRule optimizers.Rule

	// Penalty is ρ in the first round. PrimalDual takes one too, and then plays on
	// the augmented Lagrangian, which damps its oscillation.
	Penalty float64
	// Growth, unless 0, multiplies ρ after each round, up to MaxPenalty.
	Growth, MaxPenalty float64

	// Saddle is PrimalDual's method. Any method may ask for its Average, unless Exact.
	Saddle saddle.Settings
}

// Defaults are settings for a smooth problem without batches, whose numbers are
// near 1. Only Uzawa's and PrimalDual's rates depend much on the problem.
func Defaults(method Method) Settings {
	s := Settings{Method: method, Exact: true, Inner: 1000}
	switch method {
	case Penalty:
		s.Penalty, s.Growth, s.MaxPenalty = 1, 10, 1e10
	case AugmentedLagrangian:
		s.Penalty, s.Growth, s.MaxPenalty = 1, 3, 1e4
	case Uzawa:
		s.DualRate = 0.1
	case PrimalDual:
		s = Settings{Method: method, Rate: 0.05, DualRate: 0.05, Saddle: saddle.Settings{Method: saddle.Extragradient}}
	}
	return s
}

// Validate refuses settings that are out of range, or that the method cannot honour.
func (s Settings) Validate() error {
	inRounds := s.Exact || s.Method != PrimalDual && s.Method != ProjectedGradient
	switch {
	case !slices.Contains(Methods(), s.Method):
		return usage.Errorf("the method for constraints is %q: give one of %v", s.Method, Methods())
	case s.Exact && s.Method == PrimalDual:
		return usage.Errorf("%s takes single steps, and cannot be exact: choose %s or %s", PrimalDual, Uzawa, AugmentedLagrangian)
	case s.Exact && (s.Rate != 0 || s.Rule != nil || s.Clip != 0 || s.Saddle.Average != 0):
		return usage.Errorf("exact rounds choose their own steps: give no rate, rule, clip or average, or turn Exact off")
	case inRounds && s.Inner < 1:
		return usage.Errorf("a round has %d steps: give Inner of at least 1", s.Inner)
	case (s.Method == Penalty || s.Method == AugmentedLagrangian) && s.Penalty == 0:
		return usage.Errorf("the penalty is 0: give a number above 0 for %s", s.Method)
	case s.Growth != 0 && !(inRounds && s.Growth >= 1 && s.MaxPenalty >= s.Penalty):
		return usage.Errorf("the penalty grows by %v from %v to %v: that needs a method with rounds, a factor of at least 1, and an end above the start", s.Growth, s.Penalty, s.MaxPenalty)
	}
	return cmp.Or(optimizers.NonNegative("the penalty", s.Penalty), optimizers.NonNegative("the largest penalty", s.MaxPenalty))
}

// stepsInRound is 0 for a method without rounds.
func (s Settings) stepsInRound() int {
	switch {
	case s.Exact:
		return 1
	case s.Method == PrimalDual || s.Method == ProjectedGradient:
		return 0
	}
	return s.Inner
}

// PenaltyAt is ρ during a step.
func (s Settings) PenaltyAt(step int) float64 {
	if s.Growth == 0 {
		return s.Penalty
	}
	return min(s.MaxPenalty, s.Penalty*math.Pow(s.Growth, float64(step/s.stepsInRound())))
}
