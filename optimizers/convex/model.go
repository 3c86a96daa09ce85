package convex

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"thalweg/optimizers/convex/prox"
)

// model is a Linear at work. Its unknowns are the weights of the columns, then any intercept.
type model struct {
	design
	y      []float64
	loss   Loss
	l1, l2 float64

	// If empty columns are left out, kept lists the others, of so many in all.
	kept []int32
	all  int

	// For each row at the last evaluation: the prediction, and the loss's derivatives in it.
	z, slopes, curvatures []float64

	norms []float64 // see rowNorms
	duals []float64 // SDCA's multipliers

	// For coordinate descent: see columnLengths, and the memory of factor.
	lengths, indices []int32
	values           []float64
	columns          Matrix
}

func newModel(l Linear, threads int) *model {
	x, kept := economize(l.X, threads)
	perRow := func() []float64 { return make([]float64, x.Rows) }
	return &model{
		design: design{Matrix: x, intercept: l.Intercept, threads: threads},
		y:      l.Y, loss: l.Loss, l1: l.L1, l2: l.L2, kept: kept, all: l.X.Cols,
		z: perRow(), slopes: perRow(), curvatures: perRow(),
	}
}

func (m *model) problem() Problem {
	p := Problem{
		Start: make([]float64, m.width()), Func: m.evaluate, HessianProduct: m.hessianProduct,
		Kinked: m.loss == Hinge, Quadratic: m.loss == Squared, Terms: m.Rows,
	}
	if m.l1 > 0 {
		p.Penalty = m
	}
	return p
}

// spread returns the unknowns with a 0 for each column that was left out.
func (m *model) spread(w []float64) []float64 {
	if m == nil || m.kept == nil {
		return w
	}
	all := make([]float64, m.all+m.width()-m.Cols)
	for k, j := range m.kept {
		all[j] = w[k]
	}
	copy(all[m.all:], w[m.Cols:])
	return all
}

// evaluate is the objective without its L1 term. It reads the matrix once: a
// block of rows is still in the cache when its share of the gradient is due.
func (m *model) evaluate(w, gradient []float64) float64 {
	block, predict := min(maxBlock, 1+2048*m.Rows/(1+len(m.Values))), m.dot
	if !slices.ContainsFunc(w, func(w float64) bool { return w != 0 }) {
		predict = func(int, []float64) float64 { return 0 }
	}
	total := m.reduce(gradient, len(m.Values), func(from, to int, sum []float64) (total float64) {
		for ; from < to; from += block {
			end := min(from+block, to)
			for i := from; i < end; i++ {
				m.z[i] = predict(i, w)
			}
			total += m.loss.sum(m.z[from:end], m.y[from:], m.slopes[from:], m.curvatures[from:])
			for i := from; i < end; i++ {
				m.add(i, m.slopes[i], sum)
			}
		}
		return total
	})
	w = w[:m.Cols]
	floats.Scale(1/float64(m.Rows), gradient)
	floats.AddScaled(gradient[:m.Cols], m.l2, w)
	return total/float64(m.Rows) + m.l2/2*floats.Dot(w, w)
}

// Value and Prox make the model its own L1 penalty, which spares the intercept.
func (m *model) Value(w []float64) float64      { return prox.L1{Weight: m.l1}.Value(w[:m.Cols]) }
func (m *model) Prox(w []float64, step float64) { prox.L1{Weight: m.l1}.Prox(w[:m.Cols], step) }

// shortestSubgradient is that of l1·|w| plus a smooth function with the given slope.
func shortestSubgradient(w, slope, l1 float64) float64 {
	if w == 0 {
		return prox.Shrink(slope, l1)
	}
	return slope + math.Copysign(l1, w)
}

func (m *model) subgradient(j int, w, slope float64) float64 {
	if j == m.Cols {
		return slope
	}
	return shortestSubgradient(w, slope, m.l1)
}

func (m *model) residual(p *point) float64 {
	var sum float64
	for j, w := range p.x {
		sum += square(m.subgradient(j, w, p.gradient[j]))
	}
	return math.Sqrt(sum)
}

// unbounded reports whether the last evaluation proves that there is no minimizer.
func (m *model) unbounded() bool {
	if m.loss != Logistic || m.l1 > 0 || m.l2 > 0 {
		return false
	}
	for i, z := range m.z {
		if !(z*m.y[i] > 0) {
			return false
		}
	}
	return true
}

// rowNorms returns the squared norm of each row.
func (m *model) rowNorms() []float64 {
	if m.norms == nil {
		m.norms = m.squaredNorms()
	}
	return m.norms
}
