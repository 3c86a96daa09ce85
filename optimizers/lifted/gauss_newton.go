package lifted

import "thalweg/autograd"

// term is a convex cost of a value.
type term struct {
	value *autograd.Value
	cost  func(*autograd.Value) *autograd.Value
}

// leastSquares is the problem: find the change d of x that minimizes the terms,
// with their values linearized in x, plus damping/2 |d|².
type leastSquares struct {
	x       []*autograd.Value
	terms   []term
	damping float64
	// within lists the axes of x that one problem spans. Along the others lie
	// independent problems, each with step sizes of its own.
	within []int
}

// solve is a Gauss-Newton step by conjugate gradients, which forms no matrix.
func (p leastSquares) solve(iterations int) []*autograd.Value {
	var values, slopes []*autograd.Value
	for _, t := range p.terms {
		values, slopes = append(values, t.value), append(slopes, autograd.Grad(t.cost(t.value), t.value)[0])
	}
	curvature := func(v []*autograd.Value) []*autograd.Value {
		moved := autograd.Tangents(values, p.x, v)
		for i := range moved {
			moved[i] = autograd.Tangents(slopes[i:i+1], values[i:i+1], moved[i:i+1])[0]
		}
		return addScaled(p.pullBack(moved), autograd.Const(p.damping), v)
	}
	gradient := p.pullBack(slopes)
	search, squared := gradient, p.dot(gradient, gradient)
	var change []*autograd.Value
	for range iterations {
		bent := curvature(search)
		length := squared.Div(p.dot(search, bent).Shift(tiny)).Neg()
		change, gradient = addScaled(change, length, search), addScaled(gradient, length, bent)
		before := squared
		squared = p.dot(gradient, gradient)
		search = addScaled(gradient, squared.Div(before.Shift(tiny)), search)
	}
	return change
}

func (p leastSquares) pullBack(weights []*autograd.Value) (sum []*autograd.Value) {
	for i, t := range p.terms {
		sum = addScaled(sum, autograd.Const(1), autograd.PullBack(t.value, weights[i], p.x...))
	}
	return sum
}

func (p leastSquares) dot(u, v []*autograd.Value) *autograd.Value {
	sum := u[0].Mul(v[0]).Sum(p.within...)
	for i := 1; i < len(u); i++ {
		sum = sum.Add(u[i].Mul(v[i]).Sum(p.within...))
	}
	return sum
}

// addScaled is u + factor v, where a nil u is zero.
func addScaled(u []*autograd.Value, factor *autograd.Value, v []*autograd.Value) []*autograd.Value {
	sum := make([]*autograd.Value, len(v))
	for i := range v {
		if sum[i] = v[i].Mul(factor); u != nil {
			sum[i] = sum[i].Add(u[i])
		}
	}
	return sum
}

// A layer is fitted to one batch, so damping keeps it near what earlier ones taught it.
const (
	fitDamping    = 1.0
	fitIterations = 3
)

// fit is the change of each layer of a stack that minimizes a term of its own.
func (p problem) fit(layers stack, own term) stack {
	change := leastSquares{
		x: []*autograd.Value{layers.w, layers.b}, terms: []term{own}, damping: fitDamping * float64(p.batch), within: []int{1, 2},
	}.solve(fitIterations)
	return stack{change[0], change[1]}
}

// towards makes the direction lead to the weights plus their changes.
func (t *Trainer) towards(changes []stack) (all []autograd.Assignment) {
	for i, direction := range t.stacks(t.Direction.Value()) {
		all = append(all, direction.assign(changes[i], autograd.Const(-1))...)
	}
	return all
}
