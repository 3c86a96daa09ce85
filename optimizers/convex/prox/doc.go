// Package prox holds proximal operators and projections on []float64.
//
// The proximal operator of a convex function g, at step s, moves v to the x
// that minimizes g(x) + |x - v|²/(2s). A projection is the case where g is 0 on
// a set and infinite outside it, and does not depend on the step.
//
// [L1] and [ElasticNet] are penalties. [Box], [Ball] and [Simplex] are sets.
// All of them work in place, and are an [Operator].
package prox
