package convex

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"thalweg/optimizers/convex/prox"
)

// quadratic is the objective near a point, in the unknowns of a working set:
//
//	g·δ + δ·Hδ/2 + l2·|δ|²/2 + l1·|w + δ|₁
//
// Its state is δ, followed by the sum of δₖ times row k of a matrix. That matrix
// is H where H is affordable, and otherwise a factor A with AAᵀ = H.
type quadratic struct {
	model    *model
	set      []int // the intercept is last
	rows     *design
	factored bool
	diagonal []float64 // of H

	w, g []float64
}

// newQuadratic forms H if that costs less than the sweeps that the last one took.
func (m *model) newQuadratic(set []int, sweeps int) *quadratic {
	size := m.sizeOf(set)
	n := int(size.width)
	q := &quadratic{model: m, set: set, w: make([]float64, n), g: make([]float64, n)}
	if m.intercept {
		q.set = append(set, m.Cols)
	}
	if q.factored = square(size.width) > 2*size.stored || size.gram() > float64(8+sweeps)*size.pass(); q.factored {
		m.factor(&m.columns, set)
		q.rows = &design{Matrix: &m.columns, threads: m.threads}
		q.diagonal = q.rows.squaredNorms()
		return q
	}
	q.rows = &design{Matrix: Dense(n, n, m.restrict(set).gram(m.curvatures, 1))}
	for k := range n {
		q.diagonal = append(q.diagonal, q.rows.Values[k*n+k])
	}
	return q
}

// covers reports whether no column outside the set would gain from being used at p.
func (q *quadratic) covers(p *point) bool {
	rest := q.set
	for j, slope := range p.gradient {
		if len(rest) > 0 && rest[0] == j {
			rest = rest[1:]
		} else if math.Abs(slope) > q.model.l1 {
			return false
		}
	}
	return true
}

func (q *quadratic) penalties(k int) (l1, l2 float64) {
	if q.set[k] == q.model.Cols {
		return 0, 0
	}
	return q.model.l1, q.model.l2
}

// minimize writes the step from p into d, and returns the number of sweeps that it took.
func (q *quadratic) minimize(ctx context.Context, random *rand.Rand, d []float64, p *point, tol float64) (sweeps int) {
	n := len(q.set)
	for k, j := range q.set {
		q.w[k], q.g[k] = p.x[j], p.gradient[j]
	}
	state := make([]float64, n+q.rows.Cols)
	history, order := anderson{watched: n}, identity(n)
	for sweeps = 1; sweeps < 2000 && ctx.Err() == nil; sweeps++ {
		// A fixed order is slow where all columns are correlated, but extrapolation needs one.
		if history.count == 0 {
			shuffle(random, order)
		}
		if q.sweep(order, state[:n], state[n:]) <= tol {
			break
		}
		if sweeps < 10 {
			continue
		}
		if guess := history.extrapolate(state); guess != nil && q.value(guess) < q.value(state) {
			copy(state, guess)
		}
	}
	clear(d)
	for k, j := range q.set {
		d[j] = state[k]
	}
	return sweeps
}

// sweep minimizes in each unknown in turn, and returns the norm of the subgradients that it met.
func (q *quadratic) sweep(order []int, delta, sum []float64) float64 {
	var squares float64
	for _, k := range order {
		l1, l2 := q.penalties(k)
		slope, w := q.g[k]+l2*delta[k], q.w[k]+delta[k]
		if q.factored {
			slope += q.rows.dot(k, sum)
		} else {
			slope += sum[k]
		}
		pull := shortestSubgradient(w, slope, l1)
		if pull == 0 {
			continue
		}
		curvature := max(q.diagonal[k]+l2, 1e-100)
		moved := prox.Shrink(w-slope/curvature, l1/curvature) - q.w[k]
		q.rows.add(k, moved-delta[k], sum)
		delta[k], squares = moved, squares+pull*pull
	}
	return math.Sqrt(squares)
}

func (q *quadratic) value(state []float64) (value float64) {
	delta, sum := state[:len(q.set)], state[len(q.set):]
	for k, d := range delta {
		l1, l2 := q.penalties(k)
		value += d*(q.g[k]+l2*d/2) + l1*(math.Abs(q.w[k]+d)-math.Abs(q.w[k]))
	}
	if q.factored {
		return value + floats.Dot(sum, sum)/2
	}
	return value + floats.Dot(delta, sum)/2
}

// anderson guesses the limit of a sequence from its last few members (Bertrand
// and Massias 2021). It takes the combination whose changes cancel best.
type anderson struct {
	watched int // the changes are measured in so many leading elements
	members [6][]float64
	count   int
}

// extrapolate takes the next member, and returns a guess once it has enough.
func (a *anderson) extrapolate(member []float64) (guess []float64) {
	a.members[a.count] = append(a.members[a.count][:0], member...)
	if a.count++; a.count < len(a.members) {
		return nil
	}
	a.count = 0
	const n = len(a.members) - 1
	var changes [n][]float64
	products, shares := make([]float64, n*n), slices.Repeat([]float64{1}, n)
	for k := range n {
		changes[k] = floats.SubTo(make([]float64, a.watched), a.members[k+1][:a.watched], a.members[k][:a.watched])
		for l := range k + 1 {
			products[l*n+k] = floats.Dot(changes[l], changes[k])
		}
	}
	factorize(products, n)(shares)
	floats.Scale(1/floats.Sum(shares), shares)
	// Differences from the last member keep what has not moved exactly as it is.
	guess = a.members[0]
	copy(guess, member)
	for k, share := range shares[:n-1] {
		floats.Sub(a.members[k+1], member)
		floats.AddScaled(guess, share, a.members[k+1])
	}
	return guess
}
