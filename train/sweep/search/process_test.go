package search

import (
	"encoding/json"
	"math"
	"os"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
)

// process.json holds scikit-learn's GaussianProcessRegressor with 1.5 * Matern([0.3, 2], nu=2.5)
// and alpha=0.01, and SciPy's integral for the expected improvement on the least y.
func TestProcessAgainstScikitLearn(t *testing.T) {
	var want struct {
		X, At                           [][]float64
		Y, Mean, Deviation, Improvement []float64
	}
	text, err := os.ReadFile("testdata/process.json")
	if err != nil || json.Unmarshal(text, &want) != nil || len(want.At) == 0 {
		t.Fatal("the reference cannot be read", err)
	}
	p := kernel{variance: 1.5, noise: 0.01, lengths: []float64{0.3, 2}}.condition(want.X, want.Y)
	for i, at := range want.At {
		mean, deviation := p.predict(at)
		got := []float64{mean, deviation, expectedImprovement(floats.Min(want.Y)-mean, deviation)}
		if expected := []float64{want.Mean[i], want.Deviation[i], want.Improvement[i]}; !floats.EqualApprox(got, expected, 1e-9) {
			t.Errorf("at %v: got %v, expected %v", at, got, expected)
		}
	}

	logs := []float64{0.3, -3, -1, 0.5}
	_, gradient := surprise(logs, want.X, want.Y)
	differences := fd.Gradient(nil, func(logs []float64) float64 {
		value, _ := surprise(logs, want.X, want.Y)
		return value
	}, logs, &fd.Settings{Formula: fd.Central})
	if !floats.EqualApprox(gradient, differences, 1e-6) {
		t.Errorf("the gradient is %v, and differences give %v", gradient, differences)
	}
}

func TestKernelLearnsWhatMatters(t *testing.T) {
	var x [][]float64
	var y []float64
	random := stream(0, 0)
	for i := range 30 {
		x = append(x, make(cube, 3).uniform(random))
		y = append(y, math.Sin(6*x[i][1]))
	}
	if l := fitKernel(x, y).lengths; min(l[0], l[2]) < 10*l[1] {
		t.Errorf("only the second coordinate matters, but the lengths are %v", l)
	}
}
