package sharpness

import "math"

// Result is one measurement.
type Result struct {
	// Raw is about the Hessian H.
	Raw Extremes
	// Preconditioned has the top eigenvalue of P^-1/2 H P^-1/2. It is nil without a P or a budget.
	Preconditioned *Extremes
	// BatchCurvature is g'Hg / g'g for the gradient g of the same loss; NaN where g is 0.
	BatchCurvature float64
	// Products counts those of both searches, and the one along the gradient.
	Products int
}

// Extremes is what one search found.
type Extremes struct {
	// Top descends. It is shorter than asked only if there are fewer weights.
	Top []Eigenvalue
	// Bottom is nil unless asked for.
	Bottom    *Eigenvalue
	Products  int
	Converged bool
}

// Eigenvalue is an estimate x'Ax from a unit vector x. The operator A has an
// eigenvalue within Residual = |Ax - Value x| of it.
type Eigenvalue struct{ Value, Residual float64 }

// Sharpness is the largest eigenvalue. An estimate that has not converged is too low.
func (e Extremes) Sharpness() float64 { return e.Top[0].Value }

// Residual is the largest of the eigenvalues' residuals.
func (e Extremes) Residual() (largest float64) {
	for _, found := range e.all() {
		largest = max(largest, found.Residual)
	}
	return largest
}

func (e Extremes) all() []Eigenvalue {
	if e.Bottom == nil {
		return e.Top
	}
	return append([]Eigenvalue{*e.Bottom}, e.Top...)
}

func (e Extremes) within(tolerance float64) bool {
	for _, found := range e.all() {
		if !found.within(tolerance, e.Sharpness()) {
			return false
		}
	}
	return true
}

func (e Eigenvalue) within(tolerance, top float64) bool {
	return e.Residual <= tolerance*max(math.Abs(e.Value), math.Abs(top))
}
