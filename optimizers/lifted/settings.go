package lifted

import (
	"cmp"
	"slices"

	"thalweg/autograd"
	"thalweg/internal/usage"
	"thalweg/optimizers"
	"thalweg/optimizers/saddle"
)

// Method is a way to find the weights' direction. The package's overview describes each.
type Method string

// The methods. The last two are baselines.
const (
	Auxiliary         Method = "auxiliary"
	Lagrangian        Method = "lagrangian"
	BlockProp         Method = "blockprop"
	Collocation       Method = "collocation"
	MovingTargets     Method = "moving-targets"
	DeepSupervision   Method = "deep-supervision"
	TargetPropagation Method = "target-prop"
	Frozen            Method = "frozen"
	Backprop          Method = "backprop"
)

// Methods lists the methods.
func Methods() []Method {
	return []Method{Auxiliary, Lagrangian, BlockProp, Collocation, MovingTargets, DeepSupervision, TargetPropagation, Frozen, Backprop}
}

// Lifts reports whether the method optimizes activations, and so has a Penalty and Inner rounds.
func (m Method) Lifts() bool {
	return m.Solves() || m == Lagrangian || m == BlockProp || m == MovingTargets
}

// Solves reports whether the direction is the whole way to the layers' best
// weights, to be taken by plain steps at a rate of about 1. Other directions
// take a gradient's place.
func (m Method) Solves() bool { return m == Auxiliary || m == Collocation }

// Settings choose the method and its sizes. [Defaults] is a start.
type Settings struct {
	Method Method
	// Rule and Clip turn the direction into a step, as in package optimizers.
	Rule optimizers.Rule
	Clip float64

	// Penalty is rho. Lagrangian takes 0, which leaves its game undamped.
	Penalty float64
	// Inner is the number of rounds on a batch. A round carries the error one layer or block down.
	Inner int
	// Saddle plays Lagrangian's game.
	Saddle saddle.Method
	// Block is the number of layers that a gradient may cross in BlockProp or
	// DeepSupervision. The latter takes 0 for all.
	Block int
	// HiddenCost, if not nil, gives MovingTargets a cost for each hidden value.
	HiddenCost func(activations *autograd.Value) *autograd.Value

	// Steps is the length of the run, over which Auxiliary's penalty rises and
	// DeepSupervision's heads fade. With 0 they stay as they start.
	Steps int
	// Seed decides TargetPropagation's noise.
	Seed uint64
}

// Defaults are a method's settings for so many hidden layers. Their rule wants a
// rate of 1 if the method [Method.Solves], and otherwise of about 0.003.
func Defaults(method Method, layers int) Settings {
	s := Settings{Method: method, Rule: optimizers.Adam{Beta1: 0.9, Beta2: 0.999, Eps: 1e-8}}
	if method.Lifts() {
		s.Penalty, s.Inner = 1, 2*layers+2
	}
	if method.Solves() { // Nothing rescales their steps, which go as 1/rho.
		s.Rule, s.Penalty = optimizers.SGD{}, 0.3
	}
	switch method {
	case Lagrangian:
		s.Saddle = saddle.Extragradient
	case BlockProp:
		s.Block = min(2, layers)
	case Collocation:
		s.Inner = layers + 2
	}
	return s
}

// mostRounds keeps the compilation to seconds, where all rounds are one program.
var mostRounds = map[Method]int{Auxiliary: 64, BlockProp: 64, Collocation: 32}

// Validate refuses settings that are out of range for so many hidden layers.
func (s Settings) Validate(layers int) error {
	switch m := s.Method; {
	case !slices.Contains(Methods(), m):
		return usage.Errorf("the method is %q: give one of %v", m, Methods())
	case m.Lifts() && s.Inner < 1:
		return usage.Errorf("%s has %d inner rounds: give at least 1", m, s.Inner)
	case m.Lifts() && m != Lagrangian && s.Penalty == 0:
		return usage.Errorf("the penalty is 0, so nothing would tie the layers together: give %s a number above 0", m)
	case mostRounds[m] > 0 && s.Inner > mostRounds[m]:
		return usage.Errorf("%s takes at most %d inner rounds, not %d: give fewer rounds, or fewer layers if they are the default", m, mostRounds[m], s.Inner)
	case s.Block < 0 || s.Block > layers || m == BlockProp && s.Block == 0:
		return usage.Errorf("a block has %d layers: give from 1 to the number of hidden layers, %d", s.Block, layers)
	case s.HiddenCost != nil && m != MovingTargets:
		return usage.Errorf("only %s takes a cost on the hidden values, and %s does not", MovingTargets, m)
	}
	return cmp.Or(optimizers.NonNegative("the penalty", s.Penalty), optimizers.NonNegative("the number of steps", float64(s.Steps)))
}
