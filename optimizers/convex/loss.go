package convex

import "math"

// Loss compares a prediction z with a target y.
type Loss string

// The losses. The classifiers take targets of -1 and +1.
const (
	Logistic Loss = "logistic" // log(1 + exp(-yz))
	Squared  Loss = "squared"  // (z - y)²/2
	Hinge    Loss = "hinge"    // max(0, 1 - yz)
)

// maxBlock is the most rows that sum takes, so that its product cannot overflow.
const maxBlock = 256

// sum adds up the losses, and writes their first and second derivatives in z.
func (l Loss) sum(z, y, slopes, curvatures []float64) (total float64) {
	y, slopes, curvatures = y[:len(z)], slopes[:len(z)], curvatures[:len(z)]
	switch l {
	case Logistic:
		excess := 0.0 // the product of all 1 + e, less 1: one logarithm serves the block
		for i, z := range z {
			margin := y[i] * z
			e := math.Exp(-math.Abs(margin))
			likelier := 1 / (1 + e)
			// The chance of the wrong class is the likelier one if the margin is negative.
			wrong := likelier * [2]float64{e, 1}[math.Float64bits(margin)>>63]
			total, excess = total+(math.Abs(margin)-margin)/2, excess+e+excess*e
			slopes[i], curvatures[i] = -y[i]*wrong, e*likelier*likelier
		}
		return total + math.Log1p(excess)
	case Squared:
		for i, z := range z {
			total += square(z-y[i]) / 2
			slopes[i], curvatures[i] = z-y[i], 1
		}
	case Hinge:
		for i, z := range z {
			total += max(0, 1-y[i]*z)
			slopes[i] = l.slope(z, y[i])
		}
	}
	return total
}

// slope is the derivative in z.
func (l Loss) slope(z, y float64) float64 {
	switch {
	case l == Logistic:
		return -y * sigmoid(-y*z)
	case l == Squared:
		return z - y
	case y*z < 1:
		return -y
	}
	return 0
}

// maxCurvature bounds the second derivative. For the hinge it only scales SGD's step.
func (l Loss) maxCurvature() float64 {
	if l == Logistic {
		return 0.25
	}
	return 1
}

// dual is a row's term of the dual objective: minus the loss's conjugate at -a.
func (l Loss) dual(a, y float64) float64 {
	switch p := a * y; {
	case l == Squared:
		return p - a*a/2
	case l == Hinge:
		return p
	case p > 0 && p < 1:
		return -p*math.Log(p) - (1-p)*math.Log(1-p)
	}
	return 0
}

func sigmoid(t float64) float64 { return 1 / (1 + math.Exp(-t)) }
