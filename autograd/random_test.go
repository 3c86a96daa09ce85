package autograd_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"thalweg/autograd"
	"thalweg/autograd/internal/derivtest"
)

// hashGrids are tables of 256 by 256 hashes, made in the ways that dropout makes them.
func hashGrids(t *testing.T) map[string][]float64 {
	b, keys := derivtest.New(t, 0), autograd.Range(256)
	return map[string][]float64{
		"small keys by counters":   b.Eval(keys.Split(256)),
		"spread keys by counters":  b.Eval(keys.Scale(1 << 15).Split(256)),
		"keys by spread counters":  b.Eval(keys.Reshape(256, 1).Hash(keys.Scale(1 << 15))),
		"one key, split twice":     b.Eval(autograd.Const(0).Split(256).Split(256)),
		"one key, many counters":   b.Eval(autograd.Const(12345).Split(256 * 256)),
		"many keys, the counter 0": b.Eval(autograd.Range(256 * 256).Split(1)),
	}
}

// Each statistic below must be within 5 of its standard deviations.
func TestHashIsUniform(t *testing.T) {
	for name, grid := range hashGrids(t) {
		for _, shift := range []int{0, 8, autograd.HashBits - 8} {
			counts := make([]float64, 256)
			for _, h := range grid {
				if h < 0 || h >= 1<<autograd.HashBits || h != math.Floor(h) {
					t.Fatalf("%s: %v is not a key", name, h)
				}
				counts[int(h)>>shift&255]++
			}
			if chi := stat.ChiSquare(counts, slices.Repeat([]float64{256}, 256)); math.Abs(chi-255) > 5*math.Sqrt(2*255) {
				t.Errorf("%s: the 8 bits from bit %d have chi-square %.0f on 255 degrees of freedom", name, shift, chi)
			}
		}
	}
}

func TestHashIsUncorrelated(t *testing.T) {
	for name, grid := range hashGrids(t) {
		for _, lag := range []int{1, 2, 3, 16, 128, 255, 256, 257, 512, 16 * 256, 128 * 256} {
			n := len(grid) - lag
			if r := stat.Correlation(grid[:n], grid[lag:], nil); math.Abs(r) > 5/math.Sqrt(float64(n)) {
				t.Errorf("%s: correlation %.4f at lag %d", name, r, lag)
			}
		}
	}
}

func TestDropoutKeepsTheMean(t *testing.T) {
	const n = 1 << 16
	for _, rate := range []float64{0, 0.1, 0.5, 0.9} {
		kept := derivtest.New(t, 0).Eval(autograd.Const(1, n).Dropout(rate, autograd.Const(7).Split(n)))
		dropped := float64(floats.Count(func(x float64) bool { return x == 0 }, kept)) / n
		deviation := math.Sqrt(rate * (1 - rate) / n)
		if mean := stat.Mean(kept, nil); math.Abs(dropped-rate) > 5*deviation || math.Abs(mean-1) > 5*deviation/(1-rate) {
			t.Errorf("rate %v drops %v and leaves the mean at %v", rate, dropped, mean)
		}
	}
}
