package convex

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/cpu"
)

// gram returns the mean of weights[i]·xᵢxᵢᵀ over the rows, in row-major order.
func (x *design) gram(weights []float64) []float64 {
	n := x.width()
	g := make([]float64, n*n)
	if !x.suitsKernels() || x.gramByKernels(g, weights) != nil { // the system may forbid generated code
		x.reduce(g, x.pairs()/4, func(from, to int, sum []float64) float64 {
			for i := from; i < to; i++ {
				x.addOuter(i, weights[i], sum)
			}
			return 0
		})
	}
	for j := range n {
		for k := j; k < n; k++ {
			g[j*n+k] /= float64(x.Rows)
			g[k*n+j] = g[j*n+k]
		}
	}
	return g
}

// addOuter adds the upper triangle of a·xᵢxᵢᵀ to g.
func (x *design) addOuter(i int, a float64, g []float64) {
	n := x.width()
	columns, values := x.Row(i)
	for k, v := range values {
		row, v := g[column(columns, k)*n:][:n], a*v
		if x.intercept {
			row[x.Cols] += v
		}
		if columns == nil {
			floats.AddScaled(row[k:len(values)], v, values[k:])
			continue
		}
		rest := columns[k:]
		values := values[k:][:len(rest)]
		for l, j := range rest {
			row[j] += v * values[l]
		}
	}
	if x.intercept {
		g[n*n-1] += a
	}
}

// pairs counts the products that addOuter takes for all rows.
func (x *design) pairs() (count int) {
	for i := range x.Rows {
		_, values := x.Row(i)
		count += len(values) * (len(values) + 1) / 2
	}
	return count
}

// The costs below are in visits to one stored value by a sparse loop, about a nanosecond.

// passCost is that of one gradient.
func (x *design) passCost() float64 {
	perValue := 0.7
	if x.Sparse() {
		perValue = 2
	}
	return perValue*float64(len(x.Values)) + 20*float64(x.Rows) + 10*float64(x.width())
}

// kernelCost is that of gramByKernels: starting a device, filling blocks, and their products.
func (x *design) kernelCost() float64 {
	n := float64(x.width())
	return 3e6 + float64(x.Rows)*n*(2+n/25)
}

func (x *design) suitsKernels() bool { return x.kernelCost() < float64(x.pairs()) }

// gramCost is that of gram.
func (x *design) gramCost() float64 {
	if x.width() > maxDense {
		return math.Inf(1)
	}
	return min(x.kernelCost(), float64(x.pairs())) + 5*square(float64(x.width()))
}

// gramByKernels writes the upper triangle of the sum, as dense products of
// package cpu on a block of rows at a time.
func (x *design) gramByKernels(g, weights []float64) error {
	const band = 96
	n := x.width()
	blocks := 1 + x.Rows/1024
	height := (x.Rows + blocks - 1) / blocks
	set, err := cpu.Best()
	if err != nil {
		return err
	}
	device, err := cpu.Open(cpu.Options{InstructionSet: set, Precision: autograd.F64, Threads: x.threads})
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
	for from := 0; from < x.Rows; from += height {
		clear(block)
		for i := from; i < min(from+height, x.Rows); i++ {
			x.add(i, math.Sqrt(weights[i]), block[(i-from)*n:][:n])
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
