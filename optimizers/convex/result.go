package convex

// Stop is the reason why a method ended.
type Stop string

// The reasons.
const (
	// Converged means that the residual is within the tolerance.
	Converged Stop = "converged"
	// IterationLimit means that the iterations ran out first.
	IterationLimit Stop = "iteration-limit"
	// Stalled means that rounding allows no more progress.
	Stalled Stop = "stalled"
	// Diverged means that the objective grew without bound, or is not finite.
	Diverged Stop = "diverged"
	// Separable means that the weights classify every row correctly, so that
	// the logistic loss without a penalty falls forever as they grow.
	Separable Stop = "separable"
	// Interrupted means that the context ended.
	Interrupted Stop = "interrupted"
)

// Point is the state of a method after some iterations.
type Point struct {
	Iteration int
	Objective float64
	// Residual is what the tolerance bounds: the norm of the gradient; under an
	// L1 penalty, that of the shortest subgradient, which no proximal gradient
	// step exceeds; under a [Problem]'s penalty, the length of the proximal
	// gradient step over its size; for the hinge by [SDCA], the duality gap.
	Residual float64
	// Gap is the objective minus a value of the dual problem, and so at least
	// the distance to the optimal value. It is NaN where none was computed: a
	// penalized [Linear] has one at the end, and the hinge by [SDCA] throughout.
	Gap     float64
	Seconds float64
}

// Iterate is what [Options.Observe] is shown.
type Iterate struct {
	Point
	// X is valid only during the call. An intercept is its last element.
	X []float64
	// Variance is that of the gradient estimator of SGD, SAGA or SVRG on a [Linear], for one row.
	Variance float64
}

// Result is where a method ended, and why.
type Result struct {
	Point
	Weights   []float64
	Intercept float64
	// Dual has a multiplier for each row of a [Linear] that has a Gap: the
	// residual of a regression, and for a classifier a number from 0 to 1.
	Dual []float64

	// Method is the one that ran, and never [Auto].
	Method Method
	Stop   Stop
	// Tol is the tolerance that applied. Step is the last step size, and L and
	// Mu the bounds on the curvature; they are 0 if the method needs none.
	Tol, Step, L, Mu float64
	// Trace has each of the first 10,000 iterates, then ever fewer, and the last.
	Trace []Point
}
