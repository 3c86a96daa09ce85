package sharpness

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// power finds one eigenvalue after another, each with an equal share of the
// products that are left. It starts from the basis's first vector.
func (j *job) power(o Options, preconditioner, warm vector) (found Extremes) {
	first, basis := j.products, j.vectors(o.wanted())
	for i, x := range basis {
		earlier, sign := basis[:i], 1.0
		if i == o.Top { // the bottom is the top of the negated operator
			earlier, sign = nil, -1
		}
		if i > 0 {
			j.randomize(x, uint64(i), false)
			j.add(x, warm, inverse(noise*j.norm(warm)))
			_, rest := j.orthogonalize(x, earlier)
			j.scale(x, x, inverse(rest))
		}
		search := iteration{preconditioner: preconditioner, sign: sign, earlier: earlier, tolerance: o.Tolerance / 2}
		if i > 0 {
			search.top = found.Sharpness()
		}
		estimate := j.iterate(search, x, (o.Products-(j.products-first))/(len(basis)-i))
		if i == o.Top {
			found.Bottom = &estimate
		} else {
			found.Top = append(found.Top, estimate)
		}
	}
	j.combine([]vector{warm}, basis, slices.Repeat([]float64{1}, len(basis))...)
	slices.SortFunc(found.Top, func(a, b Eigenvalue) int { return cmp.Compare(b.Value, a.Value) })
	found.Products, found.Converged = j.products-first, found.within(o.Tolerance)
	return found
}

// iteration is the search for the top eigenvalue of sign A, away from earlier eigenvectors.
type iteration struct {
	preconditioner vector
	sign           float64
	earlier        []vector
	tolerance, top float64
}

// iterate repeats x = (sign A + shift) x, normalized. Without the shift, x would
// follow the eigenvalue of largest magnitude, which is often the most negative.
func (j *job) iterate(search iteration, x vector, budget int) (estimate Eigenvalue) {
	basis, shift := append(slices.Clone(search.earlier), x), 0.0
	for products := 1; j.err == nil; products++ {
		residual := j.apply(x, search.preconditioner)
		parts, rest := j.orthogonalize(residual, basis)
		value := parts[len(parts)-1]
		// The earlier vectors' errors count in the residual, but no iteration here mends them.
		estimate = Eigenvalue{value, math.Hypot(rest, floats.Norm(parts[:len(parts)-1], 2))}
		if products == budget || (Eigenvalue{value, rest}).within(search.tolerance, search.top) {
			break
		}
		// A small shift breaks a tie between the two ends. If the wrong end still wins, a large one cancels it.
		length := math.Hypot(value, rest)
		if shift = max(shift, length/8); search.sign*value+shift < 0 {
			shift = max(length, 1.5*shift)
		}
		along := search.sign*value + shift
		scale := inverse(math.Hypot(along, rest))
		j.combine([]vector{x}, []vector{x, residual}, along*scale, search.sign*scale)
		_, length = j.orthogonalize(x, search.earlier) // so that rounding does not build up
		j.scale(x, x, inverse(length))
	}
	return estimate
}
