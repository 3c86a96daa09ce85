package convex

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/cpu"
)

// gram returns the mean of weights[i]·xᵢxᵢᵀ over every stride-th row, in row-major order.
func (x *design) gram(weights []float64, stride int) []float64 {
	n, sample := x.width(), x.size().every(stride)
	g := make([]float64, n*n)
	// The kernels fail where the system forbids generated code.
	if sample.pairs() < sample.kernels() || x.gramByKernels(g, weights, stride) != nil {
		x.reduce(g, int(sample.pairs()/4), func(from, to int, sum []float64) float64 {
			for i := ceilDiv(from, stride) * stride; i < to; i += stride {
				x.addOuter(i, weights[i], sum)
			}
			return 0
		})
	}
	scale := 1 / float64(ceilDiv(x.Rows, stride))
	for j := range n {
		for k := j; k < n; k++ {
			g[j*n+k] *= scale
			g[k*n+j] = g[j*n+k]
		}
	}
	return g
}

// addOuter adds the upper triangle of a·xᵢxᵢᵀ to g.
func (x *design) addOuter(i int, a float64, g []float64) {
	n := x.width()
	columns, values := x.Row(i)
	if x.Sparse() {
		scatterOuter(columns, values, a, g, n)
	} else {
		for k, v := range values {
			floats.AddScaled(g[k*n+k:k*n+x.Cols], a*v, values[k:])
		}
	}
	if x.intercept {
		for k, v := range values {
			g[column(columns, k)*n+x.Cols] += a * v
		}
		g[n*n-1] += a
	}
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// gramByKernels writes the upper triangle of the sum, as dense products of
// package cpu on a block of rows at a time. A sample is too rough to need float64.
func (x *design) gramByKernels(g, weights []float64, stride int) error {
	const band = 96
	n, count, precision := x.width(), ceilDiv(x.Rows, stride), autograd.F64
	if stride > 1 {
		precision = autograd.F32
	}
	height := ceilDiv(count, ceilDiv(count, 256))
	set, err := cpu.Best()
	if err != nil {
		return err
	}
	device, err := cpu.Open(cpu.Options{InstructionSet: set, Precision: precision, Threads: x.threads})
	if err != nil {
		return err
	}
	defer device.Close()
	rows, sum := autograd.NewVariable("rows", autograd.Float, height, n), autograd.NewVariable("sum", autograd.Float, n, n)
	var bands []autograd.Assignment
	for from := 0; from < n; from += band {
		to := min(from+band, n)
		part := sum.Value().Slice(0, 0, to).Slice(1, from, to)
		bands = append(bands, part.Assign(part.Add(rows.Value().Slice(1, 0, to).T().MatMul(rows.Value().Slice(1, from, to)))))
	}
	program, err := device.Compile(bands...)
	if err != nil {
		return err
	}
	block := make([]float64, height*n)
	source := tensor.New(tensor.WithBacking(block))
	for from := 0; from < count; from += height {
		clear(block)
		for k := range min(height, count-from) {
			i := (from + k) * stride
			x.add(i, math.Sqrt(weights[i]), block[k*n:][:n])
		}
		if err := device.Write(rows, 0, source); err != nil {
			return err
		}
		if err := program.Run(); err != nil {
			return err
		}
	}
	return device.Read(sum, 0, tensor.New(tensor.WithBacking(g)))
}
