package sharpness

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"thalweg/internal/usage"
)

// SpectrumOptions set the effort that goes into a [Spectrum].
type SpectrumOptions struct {
	// Samples is the number of random vectors for the trace, at one product each.
	Samples int
	// The first Quadratures of them also serve the density, at Nodes products each.
	Quadratures, Nodes int
	// ExactUpTo is the most weights for which the whole Hessian is formed instead, at one product each.
	ExactUpTo int
	// Progress, unless nil, hears of each product, and of the most that there can be.
	Progress func(done, most int)
}

// Validate refuses an effort that gives no estimate, or no error for it.
func (o SpectrumOptions) Validate() error {
	if o.Samples < 2 || o.Quadratures < 1 || o.Quadratures > o.Samples || o.Nodes < 1 {
		return usage.Errorf("a spectrum cannot come from %d samples, %d of them with %d nodes: give at least 2, 1 and 1",
			o.Samples, o.Quadratures, o.Nodes)
	}
	return nil
}

// Spectrum describes all eigenvalues of the Hessian.
type Spectrum struct {
	// Trace is their sum, and TraceError its standard error.
	Trace, TraceError float64
	// The share Weights[i] of the eigenvalues lies near Nodes[i]. Nodes ascend, and weights sum to 1.
	Nodes, Weights []float64
	// Exact says that the nodes are the eigenvalues themselves.
	Exact    bool
	Products int
}

// Density is the share of eigenvalues per unit at x, smoothed by a Gaussian whose deviation is width.
func (s Spectrum) Density(x, width float64) (density float64) {
	for i, node := range s.Nodes {
		density += s.Weights[i] * distuv.Normal{Mu: node, Sigma: width}.Prob(x)
	}
	return density
}

// Spectrum estimates the trace (Hutchinson 1989) and the density of eigenvalues
// (stochastic Lanczos quadrature; Ghorbani, Krishnan and Xiao 2019) at the
// weights as they are now. It leaves the State alone.
func (p *Probe) Spectrum(ctx context.Context, o SpectrumOptions) (s Spectrum, err error) {
	if err := o.Validate(); err != nil {
		return s, err
	}
	var j *job
	if p.size <= o.ExactUpTo {
		j = p.begin(ctx, o.Progress, p.size)
		s = j.exactSpectrum()
	} else {
		j = p.begin(ctx, o.Progress, o.Samples+o.Quadratures*(o.Nodes-1))
		s = j.sampledSpectrum(o)
	}
	if p.err != nil {
		return Spectrum{}, p.err
	}
	s.Products = j.products
	return s, nil
}

func (j *job) exactSpectrum() Spectrum {
	matrix, in := mat.NewSymDense(j.size, nil), j.hessian.in
	for i := 0; i < j.size && j.err == nil; i++ {
		column := make([]float64, j.size)
		column[i] = 1
		j.try(func() error { return j.device.Write(in, 0, dense(column)) })
		out := j.apply(in, nil)
		j.norm(out) // refuses what is not finite
		j.try(func() error { return j.device.Read(out, 0, dense(column)) })
		for k, x := range column[:i+1] {
			matrix.SetSym(k, i, x)
		}
	}
	s := Spectrum{Trace: matrix.Trace(), Nodes: j.eigen(matrix).values, Weights: make([]float64, j.size), Exact: true}
	floats.AddConst(1/float64(j.size), s.Weights)
	return s
}

func (j *job) sampledSpectrum(o SpectrumOptions) (s Spectrum) {
	var traces, weights []float64
	for sample := 0; sample < o.Samples && j.err == nil; sample++ {
		steps := 1
		if sample < o.Quadratures {
			steps = o.Nodes
		}
		matrix := j.tridiagonalize(uint64(sample), steps)
		traces = append(traces, float64(j.size)*matrix.At(0, 0))
		if sample < o.Quadratures {
			rule := j.eigen(matrix)
			for i, node := range rule.values {
				first := rule.vectors.At(0, i)
				s.Nodes, weights = append(s.Nodes, node), append(weights, first*first/float64(o.Quadratures))
			}
		}
	}
	stat.SortWeighted(s.Nodes, weights)
	mean, deviation := stat.MeanStdDev(traces, nil)
	s.Trace, s.TraceError, s.Weights = mean, deviation/math.Sqrt(float64(o.Samples)), weights
	return s
}

// tridiagonalize runs the plain Lanczos recurrence from a vector of random
// signs. Two vectors suffice: lost orthogonality repeats a node, but the copies
// share its weight.
func (j *job) tridiagonalize(stream uint64, steps int) mat.Symmetric {
	steps = min(steps, j.size)
	matrix, pair := mat.NewSymDense(steps, nil), j.vectors(2)
	j.randomize(pair[0], stream, true)
	for n := 1; ; n++ {
		now := (n - 1) % 2
		next := j.apply(pair[now], nil)
		parts, rest := j.orthogonalize(next, pair[:min(n, 2)])
		matrix.SetSym(n-1, n-1, parts[now])
		if n == steps || rest <= 16*j.epsilon()*floats.Norm(parts, 2) {
			return matrix.SliceSym(0, n)
		}
		matrix.SetSym(n-1, n, rest)
		j.scale(pair[1-now], next, 1/rest)
	}
}
