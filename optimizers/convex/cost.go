package convex

import "math"

// size is what the cost of work on a matrix follows from. Costs are counted, in
// rough nanoseconds, and never timed: a choice is the same on every machine.
type size struct {
	rows, width, stored float64
	sparse              bool
}

func (x *design) size() size {
	return size{float64(x.Rows), float64(x.width()), float64(len(x.Values)), x.Sparse()}
}

// every is the size of every stride-th row.
func (s size) every(stride int) size {
	s.rows, s.stored = s.rows/float64(stride), s.stored/float64(stride)
	return s
}

// pass is the cost of one gradient.
func (s size) pass() float64 {
	perValue := 0.8
	if s.sparse {
		perValue = 2
	}
	return perValue*s.stored + 20*s.rows + 10*s.width
}

// pairs is the cost of a Gram matrix, row by row.
func (s size) pairs() float64 { return s.stored * (s.stored/s.rows + 1) / 2 }

// kernels is its cost as dense products: starting a device, filling blocks, multiplying.
func (s size) kernels() float64 { return 2e6 + s.rows*s.width*(2+s.width/30) }

func (s size) gram() float64 {
	if s.width > maxDense {
		return math.Inf(1)
	}
	return min(s.kernels(), s.pairs()) + 5*s.width*s.width
}

// newton is the cost of a Hessian and its factorization.
func (s size) newton() float64 { return s.gram() + s.width*square(s.width)/8 }
