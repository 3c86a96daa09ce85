// Package convex minimizes convex functions, and says how near it came.
//
// [Fit] takes a [Linear] model on a dense or sparse matrix: ridge, LASSO, elastic
// net, logistic regression or a support vector machine. [Minimize] takes any
// [Problem]: a function with its gradient, plus a penalty or a constraint from
// package prox. A [Result] has the reason for stopping, and a residual and a
// duality gap as its certificate.
//
//	gradient.go     gradient descent, ISTA, Nesterov, FISTA, heavy ball
//	subgradient.go  the subgradient method
//	stochastic.go   SGD, SAGA, SVRG; lazy.go has their sparse steps
//	newton.go       Newton, Newton-CG
//	quasinewton.go  BFGS, L-BFGS, and L-BFGS from a true Hessian
//	coordinate.go   coordinate descent on working sets
//	sdca.go         dual coordinate ascent
//	methods.go      what each method can handle, and the rule behind Auto
//
// All arithmetic is float64. Sums over rows are split into pieces that depend on
// the data alone, so a result is the same for any number of threads.
package convex
