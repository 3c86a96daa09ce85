package reference

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gorgonia.org/tensor"
)

// Close fails the test unless |got - want| <= tolerance * (1 + |want|).
func Close(t testing.TB, what string, got, want, tolerance float64) {
	t.Helper()
	AllClose(t, what, []float64{got}, []float64{want}, tolerance)
}

// AllClose is Close for each element.
func AllClose[G, W Number](t testing.TB, what string, got []G, want []W, tolerance float64) {
	t.Helper()
	if err := Compare(got, want, tolerance, tolerance); err != nil {
		t.Errorf("%s: %v", what, err)
	}
}

// AllCloseRelative fails the test unless |got - want| <= tolerance * |want| for
// each element.
func AllCloseRelative[G, W Number](t testing.TB, what string, got []G, want []W, tolerance float64) {
	t.Helper()
	if err := Compare(got, want, 0, tolerance); err != nil {
		t.Errorf("%s: %v", what, err)
	}
}

// TensorClose is AllClose for tensors of one shape and any types.
func TensorClose(t testing.TB, what string, got, want tensor.Tensor, tolerance float64) {
	t.Helper()
	gotValues, wantValues := Values[float64](t, got), Values[float64](t, want)
	if !slices.Equal(got.Shape(), want.Shape()) {
		t.Errorf("%s: shape %v, want %v", what, got.Shape(), want.Shape())
		return
	}
	AllClose(t, what, gotValues, wantValues, tolerance)
}

// Compare describes the worst element for which |got - want| exceeds
// absolute + relative*|want|, or returns nil. A NaN never passes, and neither
// does an empty want, which is what a misspelt JSON key leaves.
func Compare[G, W Number](got []G, want []W, absolute, relative float64) error {
	if len(got) != len(want) || len(want) == 0 {
		return fmt.Errorf("%d values against %d wanted", len(got), len(want))
	}
	failures, worst, worstExcess := 0, 0, 0.0
	for i := range want {
		g, w := float64(got[i]), float64(want[i])
		excess := math.Abs(g-w) - (absolute + relative*math.Abs(w))
		if g == w || excess <= 0 {
			continue
		}
		failures++
		if excess > worstExcess || math.IsNaN(excess) && !math.IsNaN(worstExcess) {
			worst, worstExcess = i, excess
		}
	}
	if failures == 0 {
		return nil
	}
	return fmt.Errorf("%d of %d values are off; [%d] is %v, want %v within %.3g",
		failures, len(want), worst, got[worst], want[worst], absolute+relative*math.Abs(float64(want[worst])))
}
