package optimizers

import (
	"math"

	"thalweg/internal/usage"
)

// NonNegative refuses a hyperparameter that is negative or not finite.
func NonNegative(name string, x float64) error {
	if x >= 0 && !math.IsInf(x, 1) {
		return nil
	}
	return usage.Errorf("%s is %v: give a finite number that is 0 or more", name, x)
}

// Fraction refuses a hyperparameter outside [0, 1), where averages forget their past.
func Fraction(name string, x float64) error {
	if 0 <= x && x < 1 {
		return nil
	}
	return usage.Errorf("%s is %v: give a number that is at least 0 and less than 1", name, x)
}
