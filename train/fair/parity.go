package fair

import (
	"math"
	"slices"

	"thalweg/autograd"
	"thalweg/optimizers/constrained"
)

// Parity is what is asked of a classifier on its training examples.
type Parity struct {
	// Groups has each example's group, counted from 0. A negative one is unknown,
	// and that example counts in no share.
	Groups []int32
	// Gap is the most by which two groups' shares may differ.
	Gap float64
}

// Sizes counts the examples of each group.
func Sizes(groups []int32) (sizes []float64) {
	for _, group := range groups {
		for int(group) >= len(sizes) {
			sizes = append(sizes, 0)
		}
		if group >= 0 {
			sizes[group]++
		}
	}
	return sizes
}

// Rates is each group's share of predictions that are class 1, or NaN if it has no example.
func Rates(predictions, groups []int32) []float64 {
	sizes := Sizes(groups)
	rates := make([]float64, len(sizes))
	for i, group := range groups {
		if group >= 0 && predictions[i] == 1 {
			rates[group]++
		}
	}
	for group, size := range sizes {
		rates[group] /= size
	}
	return rates
}

// Gap is the highest rate minus the lowest, or NaN if fewer than two are numbers.
func Gap(rates []float64) float64 {
	if rates = slices.DeleteFunc(slices.Clone(rates), math.IsNaN); len(rates) < 2 {
		return math.NaN()
	}
	return slices.Max(rates) - slices.Min(rates)
}

// temperature is the width of the surrogate's step, in logits. A multiplier is the
// price of the surrogate's gap, which follows the true one only if this is small:
// on Adult, 0.25 makes it a tenth too high. But few examples would all lie outside
// a narrow step, and leave no gradient. So it widens below 2,500 examples.
func (p Parity) temperature() float64 { return max(5/math.Sqrt(float64(len(p.Groups))), 0.1) }

// decisions has each row's prediction, 0 or 1, and its surrogate: [rows, 1].
func (p Parity) decisions(logits *autograd.Value) (hard, soft *autograd.Value) {
	odds := logits.Slice(1, 1, 2).Sub(logits.Slice(1, 0, 1))
	return autograd.Const(0).Less(odds), odds.Scale(1 / p.temperature()).Sigmoid()
}

// census sums values of examples by group.
type census struct {
	sizes   []float64
	members *autograd.Value // [rows, groups], 1 where a row is of a group
}

func (p Parity) census(groups *autograd.Value) census {
	sizes := Sizes(p.Groups)
	identity := make([]float64, len(sizes)*len(sizes))
	for group := range sizes {
		identity[group*(len(sizes)+1)] = 1
	}
	return census{sizes, autograd.NewTable(autograd.Float, identity, len(sizes), len(sizes)).Gather(groups)}
}

// sum is no matrix product, which some devices round to 16 bits.
func (c census) sum(values *autograd.Value) *autograd.Value {
	return c.members.Mul(values).Sum(0).Reshape(len(c.sizes))
}

// weights has a factor for the constraint of each ordered pair of groups. A small
// group's share is cheap to move, and with these all pairs suit the same step
// sizes. Two groups of equal size have 1, and a group with itself has 0.
func (p Parity) weights() (weights []float64) {
	sizes := Sizes(p.Groups)
	for i, a := range sizes {
		for j, b := range sizes {
			weight := 0.0
			if i != j && a*b > 0 {
				weight = 2 * math.Sqrt(a*b/(a+b)/float64(len(p.Groups)))
			}
			weights = append(weights, weight)
		}
	}
	return weights
}

// constraint takes each group's count of class 1 over all examples, and its surrogate.
func (p Parity) constraint(c census, hard, soft *autograd.Value) constrained.Constraint {
	n, shares := len(c.sizes), make([]float64, len(c.sizes))
	for group, size := range c.sizes {
		shares[group] = 1 / max(size, 1)
	}
	weights := autograd.NewTable(autograd.Float, p.weights(), n, n)
	excess := func(counts *autograd.Value) *autograd.Value {
		rates := counts.Mul(autograd.NewTable(autograd.Float, shares, n))
		return rates.Reshape(n, 1).Sub(rates.Reshape(1, n)).Shift(-p.Gap).Mul(weights)
	}
	return constrained.Constraint{Name: "demographic parity", Value: excess(soft), True: excess(hard)}
}

// Constraint states parity for the logits [examples, 2] of all the examples, in
// order. It has an element for each ordered pair of groups.
func (p Parity) Constraint(logits *autograd.Value) constrained.Constraint {
	groups := make([]float64, len(p.Groups))
	for i, group := range p.Groups {
		groups[i] = float64(group)
	}
	c := p.census(autograd.NewTable(autograd.Int, groups, len(groups)))
	hard, soft := p.decisions(logits)
	return p.constraint(c, c.sum(hard), c.sum(soft))
}
