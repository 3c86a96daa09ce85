package convex

import (
	"cmp"
	"context"
	"math"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"gonum.org/v1/gonum/floats"

	"thalweg/data"
	"thalweg/internal/usage"
)

// Matrix has a row for each example, dense or in compressed sparse rows.
type Matrix = data.Matrix

// Dense returns the matrix with the given values, row after row.
func Dense(rows, cols int, values []float64) *Matrix {
	return &Matrix{Rows: rows, Cols: cols, Values: values}
}

// Linear is the objective
//
//	mean Loss(xᵢ·w + b, yᵢ) + L2·|w|²/2 + L1·|w|₁
//
// over the weights w, and over b if Intercept is set.
type Linear struct {
	X         *Matrix
	Y         []float64
	Loss      Loss
	L1, L2    float64
	Intercept bool
}

// Fit minimizes a linear model's objective from 0, and ends as [Minimize] does.
func Fit(ctx context.Context, l Linear, o Options) (*Result, error) {
	r := &run{Options: o, ctx: ctx, began: time.Now(), gap: math.NaN()}
	threads := max(1, cmp.Or(o.Threads, runtime.GOMAXPROCS(0)))
	if err := l.validate(threads); err != nil {
		return nil, err
	}
	m := newModel(l, threads)
	r.model, r.Problem = m, m.problem()
	if err := r.solve(); err != nil {
		return nil, err
	}
	if r.result.Stop == Diverged && r.result.Iteration == 0 {
		return nil, usage.Errorf("the data holds numbers that are not finite, or too large to square; rescale it, as --standardize does")
	}
	r.certify()
	weights := m.spread(r.result.Weights)
	if r.result.Weights = weights[:l.X.Cols:l.X.Cols]; l.Intercept {
		r.result.Intercept = weights[l.X.Cols]
	}
	return r.finish()
}

// Predict returns xᵢ·w + b for each row. It panics unless the matrix is as wide as the weights.
func (r *Result) Predict(x *Matrix) []float64 {
	z, rows := make([]float64, x.Rows), design{Matrix: x, threads: 1}
	if x.Cols != len(r.Weights) || !rows.wellFormed() {
		panic("convex: the matrix is malformed, or not as wide as the weights")
	}
	for i := range z {
		z[i] = rows.dot(i, r.Weights) + r.Intercept
	}
	return z
}

func (l Linear) validate(threads int) error {
	switch x := l.X; {
	case l.Loss != Logistic && l.Loss != Squared && l.Loss != Hinge:
		return usage.Errorf("there is no loss %q; choose logistic, squared or hinge", l.Loss)
	case x == nil || x.Rows < 1 || x.Cols < 1:
		return usage.Errorf("the data needs at least one row and one feature")
	case len(l.Y) != x.Rows:
		return usage.Errorf("there are %d rows, but %d targets", x.Rows, len(l.Y))
	case !(&design{Matrix: x, threads: threads}).wellFormed():
		return usage.Errorf("the matrix's values do not fit its %d rows and %d columns, or a row's indices do not rise", x.Rows, x.Cols)
	}
	if l.Loss != Squared {
		if i := slices.IndexFunc(l.Y, func(y float64) bool { return math.Abs(y) != 1 }); i >= 0 {
			return usage.Errorf("target %d is %v, but the %s loss takes -1 and +1", i, l.Y[i], l.Loss)
		}
		if math.Abs(floats.Sum(l.Y)) == float64(len(l.Y)) {
			return usage.Errorf("all the targets are %+g; a classifier needs two classes", l.Y[0])
		}
	}
	return nonNegative(named{"--l1", l.L1}, named{"--l2", l.L2})
}

func (x *design) wellFormed() bool {
	if !x.Sparse() {
		return len(x.Values) == x.Rows*x.Cols
	}
	if len(x.Starts) != x.Rows+1 || x.Starts[0] != 0 || !slices.IsSorted(x.Starts) ||
		x.Starts[x.Rows] != len(x.Values) || len(x.Indices) != len(x.Values) {
		return false
	}
	var broken atomic.Bool
	x.split(x.pieces(len(x.Values), 0), func(_, from, to int) {
		for i := from; i < to; i++ {
			last, signs := int32(-1), int32(0) // a sign bit marks a fault
			for _, j := range x.Indices[x.Starts[i]:x.Starts[i+1]] {
				last, signs = j, signs|j|(j-last-1)
			}
			if signs < 0 || int(last) >= x.Cols {
				broken.Store(true)
			}
		}
	})
	return !broken.Load()
}
