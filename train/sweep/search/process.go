package search

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"
)

// kernel is Matérn 5/2 with a length for each coordinate, so that it can learn
// which settings matter, plus noise.
type kernel struct {
	variance, noise float64
	lengths         []float64
}

// leastNoise keeps the covariance positive definite when points coincide.
const leastNoise = 1e-6

// kernelAt takes the logarithms of the variance, the noise and the lengths.
func kernelAt(logs []float64) kernel {
	k := kernel{variance: math.Exp(logs[0]), noise: leastNoise + math.Exp(logs[1])}
	for _, l := range logs[2:] {
		k.lengths = append(k.lengths, math.Exp(l))
	}
	return k
}

// between returns the covariance of two points. Its derivative in the logarithm
// of a length is slope times that coordinate's squared distance, in lengths.
func (k kernel) between(a, b []float64) (covariance, slope float64) {
	var squared float64
	for i, length := range k.lengths {
		d := (a[i] - b[i]) / length
		squared += d * d
	}
	r := math.Sqrt(5 * squared)
	decay := k.variance * math.Exp(-r)
	return (1 + r + r*r/3) * decay, 5.0 / 3 * (1 + r) * decay
}

// process is a Gaussian process of mean 0 that has seen some points.
type process struct {
	kernel
	x       [][]float64
	factor  mat.Cholesky
	upper   mat.TriDense
	weights *mat.VecDense // K^-1 y; nil if K could not be factored
}

func (k kernel) condition(x [][]float64, y []float64) process {
	p := process{kernel: k, x: x}
	covariance := mat.NewSymDense(len(x), nil)
	for i := range x {
		for j := range i {
			c, _ := k.between(x[i], x[j])
			covariance.SetSym(i, j, c)
		}
		covariance.SetSym(i, i, k.variance+k.noise)
	}
	var weights mat.VecDense
	if p.factor.Factorize(covariance) && p.factor.SolveVecTo(&weights, mat.NewVecDense(len(y), y)) == nil {
		p.weights = &weights
		p.factor.UTo(&p.upper)
	}
	return p
}

// predict returns the posterior of the function at a point, without the noise.
func (p process) predict(at []float64) (mean, deviation float64) {
	if p.weights == nil {
		return 0, 1
	}
	v := make([]float64, len(p.x))
	for i, x := range p.x {
		v[i], _ = p.between(at, x)
	}
	mean = floats.Dot(v, p.weights.RawVector().Data)
	blas64.Trsv(blas.Trans, p.upper.RawTriangular(), blas64.Vector{N: len(v), Inc: 1, Data: v})
	return mean, math.Sqrt(max(p.variance-floats.Dot(v, v), 1e-12))
}

// prior is normal in each logarithm: unit variance, little noise, and lengths
// that grow with the root of the dimension, as distances do.
func prior(dimensions int) (centers, widths []float64) {
	length := math.Log(0.4 * math.Sqrt(float64(dimensions)))
	return append([]float64{0, -6}, slices.Repeat([]float64{length}, dimensions)...),
		append([]float64{1, 2}, slices.Repeat([]float64{1.5}, dimensions)...)
}

// surprise is minus the log posterior of a kernel, up to a constant, and its gradient.
func surprise(logs []float64, x [][]float64, y []float64) (value float64, gradient []float64) {
	gradient = make([]float64, len(logs))
	p := kernelAt(logs).condition(x, y)
	var inverse mat.SymDense
	if p.weights == nil || p.factor.InverseTo(&inverse) != nil {
		return math.Inf(1), gradient
	}
	w := p.weights.RawVector().Data
	value = (floats.Dot(y, w) + p.factor.LogDet()) / 2
	// Each derivative is half the trace of (K^-1 - w w') dK.
	for i := range x {
		own := (inverse.At(i, i) - w[i]*w[i]) / 2
		gradient[0] += own * p.variance
		gradient[1] += own * (p.noise - leastNoise)
		for j := range i {
			pair := inverse.At(i, j) - w[i]*w[j]
			covariance, slope := p.between(x[i], x[j])
			gradient[0] += pair * covariance
			for l, length := range p.lengths {
				d := (x[i][l] - x[j][l]) / length
				gradient[2+l] += pair * slope * d * d
			}
		}
	}
	centers, widths := prior(len(p.lengths))
	for i := range logs {
		z := (logs[i] - centers[i]) / widths[i]
		value, gradient[i] = value+z*z/2, gradient[i]+z/widths[i]
	}
	return value, gradient
}

// fitKernel finds the most probable kernel, from the first hundred points.
func fitKernel(x [][]float64, y []float64) kernel {
	n := min(len(x), 100)
	best, _ := prior(len(x[0]))
	least := math.Inf(1)
	var at, gradient []float64
	evaluate := func(logs []float64) (value float64) {
		at = slices.Clone(logs)
		if value, gradient = surprise(logs, x[:n], y[:n]); value < least {
			best, least = at, value
		}
		return value
	}
	problem := optimize.Problem{Func: evaluate, Grad: func(into, logs []float64) {
		if !slices.Equal(at, logs) {
			evaluate(logs)
		}
		copy(into, gradient)
	}}
	// However the descent ends, the best kernel that it saw will do.
	_, _ = optimize.Minimize(problem, best, &optimize.Settings{GradientThreshold: 0.02, FuncEvaluations: 60}, &optimize.LBFGS{})
	return kernelAt(best)
}
