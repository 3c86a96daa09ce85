package sharpness

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

const (
	// basisElements bounds the basis of a large model, unless the eigenvalues wanted need more.
	basisElements = 40 << 20
	maxBasis      = 24
)

// lanczos is the method of Lanczos 1950, with full reorthogonalization and the
// thick restarts of Wu and Simon 2000: when the basis is full, the best
// estimates of eigenvectors replace it. It starts from the basis's first vector.
func (j *job) lanczos(o Options, preconditioner, warm vector) (found Extremes) {
	capacity := min(max(min(basisElements/j.size, maxBasis), o.wanted()+2+o.wanted()/2), j.size)
	projected := mat.NewSymDense(capacity, nil) // the operator in the basis
	for n, products := 1, 1; j.err == nil; products++ {
		basis := j.vectors(n)
		next := j.apply(basis[n-1], preconditioner)
		parts, rest := j.orthogonalize(next, basis)
		for i, part := range parts {
			projected.SetSym(i, n-1, part)
		}
		// What is left of a product that lies in the basis is only rounding.
		closed := rest <= 16*j.epsilon()*floats.Norm(parts, 2)
		ritz := j.eigen(projected.SliceSym(0, n))
		if j.err != nil {
			break
		}
		found = ritz.extremes(o, rest)
		found.Products = products
		found.Converged = n == j.size || n >= o.wanted() && (closed || found.within(o.Tolerance))
		if found.Converged || products == o.Products {
			j.combine([]vector{warm}, basis, ritz.sum(ritz.ends(o, min(o.wanted(), n)))...)
			break
		}
		if closed { // too few eigenvalues so far: look in the rest of the space
			j.randomize(next, uint64(products), false)
			_, rest = j.orthogonalize(next, basis)
		}
		if n == capacity {
			kept := ritz.ends(o, max(o.wanted(), (capacity+1)/2))
			var coefficients []float64
			projected.Zero()
			for i, which := range kept {
				coefficients = append(coefficients, ritz.sum([]int{which})...)
				projected.SetSym(i, i, ritz.values[which])
			}
			n = len(kept)
			j.combine(basis[:n], basis, coefficients...)
		}
		n++
		j.scale(j.vectors(n)[n-1], next, inverse(rest))
	}
	return found
}

// eigenpairs are those of a small matrix on the host, ascending.
type eigenpairs struct {
	values  []float64
	vectors mat.Dense // by column
}

func (s *space) eigen(matrix mat.Symmetric) (pairs eigenpairs) {
	s.try(func() error {
		var solver mat.EigenSym
		if !solver.Factorize(matrix, true) {
			return errors.New("sharpness: the eigenvalues of the projected Hessian did not converge")
		}
		pairs.values = solver.Values(nil)
		solver.VectorsTo(&pairs.vectors)
		return nil
	})
	return pairs
}

// extremes reads off the estimates, given the length of the last product's part outside the basis.
func (e eigenpairs) extremes(o Options, rest float64) (found Extremes) {
	last := len(e.values) - 1
	estimate := func(i int) Eigenvalue { return Eigenvalue{e.values[i], rest * math.Abs(e.vectors.At(last, i))} }
	for i := range min(o.Top, len(e.values)) {
		found.Top = append(found.Top, estimate(last-i))
	}
	if o.Bottom {
		bottom := estimate(0)
		found.Bottom = &bottom
	}
	return found
}

// ends picks count pairs: the wanted ones, and then their neighbours.
func (e eigenpairs) ends(o Options, count int) (picked []int) {
	low := 0
	if o.Bottom {
		low = 1 + (count-o.wanted())/2
	}
	for i := range e.values {
		if i < low || i >= len(e.values)-(count-low) {
			picked = append(picked, i)
		}
	}
	slices.Reverse(picked)
	return picked
}

// sum adds some of the eigenvectors.
func (e eigenpairs) sum(which []int) []float64 {
	sum := make([]float64, len(e.values))
	for _, i := range which {
		floats.Add(sum, mat.Col(nil, i, &e.vectors))
	}
	return sum
}
