package saddle

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"thalweg/autograd"
	"thalweg/internal/usage"
	"thalweg/optimizers"
)

// Game is a function and the players who contend over it. One side may be
// empty, which leaves projected or mirror descent.
type Game struct {
	// Value is a scalar, which Min lower and Max raise.
	Value    *autograd.Value
	Min, Max []Player
	// Watch lists more scalars to compute with the gradients, for [Solver.Measure].
	Watch []*autograd.Value
	// Sample, if not nil, writes a batch before each evaluation of gradients.
	// Draw is 0 for a step's first evaluation and 1 for its second, if it has
	// one; do nothing then to use one batch for both.
	Sample func(step, draw int) error
}

// Player is a variable that a solver moves, and the way it moves.
type Player struct {
	// Point is a vector. It starts from what the device holds, which should lie
	// in the player's set.
	Point *autograd.Variable
	// Layout, if not nil, divides the point into tensors, as a network's weights are.
	Layout *autograd.Layout
	// Rate is the step size, above 0.
	Rate float64
	// Rule turns gradients into steps; nil takes plain ones. It sees both
	// half-steps of an extrapolating method, and counts each as an update.
	Rule optimizers.Rule
	// Clip is the largest norm that the player's gradient may have; 0 is no limit.
	Clip float64
	// Within, if not nil, is the set that the point stays in.
	Within Set
	// Loss, if not nil, is what this player minimizes instead, on either side.
	// The game is then no longer zero-sum.
	Loss *autograd.Value
}

// Method is a way to look for a saddle point. The package's overview has the formulas.
type Method string

// The methods. A step of Alternating or Extragradient evaluates the game twice.
const (
	Simultaneous  Method = "simultaneous"
	Alternating   Method = "alternating"
	Extragradient Method = "extragradient"
	// Optimistic is extrapolation from the past.
	Optimistic Method = "optimistic"

	// The names that two of them have when a player's set is a [Mirror].
	MirrorDescent = Simultaneous
	MirrorProx    = Extragradient
)

// Methods lists the methods.
func Methods() []Method { return []Method{Simultaneous, Alternating, Extragradient, Optimistic} }

func (m Method) extrapolates() bool { return m == Extragradient || m == Optimistic }

// Settings choose the method.
type Settings struct {
	Method Method
	// Average keeps an averaged iterate, unless it is 0. With 1 that is the mean
	// over all steps; a number just below 1 is the decay of a moving average.
	Average float64
}

// Validate refuses settings that are out of range.
func (s Settings) Validate() error {
	if !slices.Contains(Methods(), s.Method) {
		return usage.Errorf("the saddle-point method is %q: give one of %v", s.Method, Methods())
	}
	if !(0 <= s.Average && s.Average <= 1) {
		return usage.Errorf("the average's decay is %v: give a number from 0 (no average) to 1 (the mean of all steps)", s.Average)
	}
	return nil
}

func (g Game) validate() error {
	players := slices.Concat(g.Min, g.Max)
	if g.Value == nil || len(players) == 0 {
		return errors.New("a game needs a value and at least one player")
	}
	for _, v := range append([]*autograd.Value{g.Value}, g.Watch...) {
		if err := v.Err(); err != nil {
			return err
		}
		if v.Size() != 1 {
			return fmt.Errorf("a game's value and what it watches are single numbers, not of shape %v", v.Shape())
		}
	}
	names := map[string]bool{}
	for _, p := range players {
		if p.Point == nil {
			return errors.New("a player has no point")
		}
		name := p.Point.Name()
		if names[name] {
			return fmt.Errorf("two players are named %q: their state could not be told apart", name)
		}
		names[name] = true
		if err := p.validate(); err != nil {
			return fmt.Errorf("player %q: %w", name, err)
		}
	}
	return nil
}

func (p Player) validate() error {
	if point := p.Point.Value(); len(point.Shape()) != 1 || point.Kind() != autograd.Float {
		return fmt.Errorf("%v is not a vector of floats: declare it as one, and reshape its value", point)
	}
	if p.Rate == 0 {
		return usage.Errorf("the rate is 0: give a number above 0")
	}
	var set error
	if p.Within != nil {
		set = p.Within.Validate()
	}
	return cmp.Or(set, optimizers.NonNegative("the rate", p.Rate))
}
