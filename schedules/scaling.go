package schedules

import (
	"math"

	"thalweg/internal/usage"
)

// Scaling carries a learning rate over from the batch size that it was tuned at to another.
type Scaling string

const (
	// NoScaling keeps the rate.
	NoScaling Scaling = "none"
	// LinearScaling suits SGD (Goyal et al. 2017, "Accurate, Large Minibatch SGD").
	LinearScaling Scaling = "linear"
	// SqrtScaling suits adaptive rules (Malladi et al. 2022, "On the SDEs and
	// Scaling Rules for Adaptive Gradient Algorithms").
	SqrtScaling Scaling = "sqrt"
)

// Factor is what multiplies a rate that was tuned at baseBatch, to use it at batch.
func (s Scaling) Factor(batch, baseBatch int) (float64, error) {
	ratio := float64(batch) / float64(baseBatch)
	switch {
	case s == NoScaling:
		return 1, nil
	case s != LinearScaling && s != SqrtScaling:
		return 0, usage.Errorf("the scaling of the learning rate is %q: give %s, %s or %s", s, NoScaling, LinearScaling, SqrtScaling)
	case batch < 1 || baseBatch < 1:
		return 0, usage.Errorf("cannot scale the learning rate from a base batch of %d to a batch of %d: both must be 1 or more", baseBatch, batch)
	case s == SqrtScaling:
		return math.Sqrt(ratio), nil
	}
	return ratio, nil
}
