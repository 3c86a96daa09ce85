package gan

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// EnergyDistance compares two samples: 2 E|a - b| - E|a - a'| - E|b - b'|. Its
// expectation is 0 if they have one distribution, and above 0 otherwise. Each
// needs two rows or more, and the time is quadratic in their number.
func EnergyDistance(a, b [][]float64) float64 {
	between := 0.0
	for _, x := range a {
		between += sumOfDistances(x, b)
	}
	return 2*between/float64(len(a)*len(b)) - meanDistance(a) - meanDistance(b)
}

func meanDistance(rows [][]float64) (sum float64) {
	for i, x := range rows {
		sum += sumOfDistances(x, rows[:i])
	}
	return 2 * sum / float64(len(rows)*(len(rows)-1))
}

func sumOfDistances(x []float64, rows [][]float64) (sum float64) {
	for _, y := range rows {
		squares := 0.0 // floats.Distance guards against overflow, at several times the cost
		for j, v := range y {
			squares += (x[j] - v) * (x[j] - v)
		}
		sum += math.Sqrt(squares)
	}
	return sum
}

// Coverage judges rows against a mixture of equally likely Gaussians. A row is
// on a mode if it lies within three deviations of its centre, and precision is the
// share of such rows. A mode is covered if it has a fifth of its fair share on it.
func Coverage(rows [][]float64, centres [][2]float64, deviation float64) (modes int, precision float64) {
	for _, centre := range centres {
		on := 0
		for _, row := range rows {
			if floats.Distance(row, centre[:], 2) <= 3*deviation {
				on++
			}
		}
		if precision += float64(on) / float64(len(rows)); 5*on*len(centres) >= len(rows) {
			modes++
		}
	}
	return modes, precision
}
