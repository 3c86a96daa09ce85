package conformance

import (
	"math"
	"slices"

	"gorgonia.org/tensor"

	"thalweg/autograd"
)

// simulated is a device that computes each primitive in float32 or bf16, rounding
// each partial sum of a product, and lets a test tamper with the results.
type simulated struct {
	*autograd.Interpreter
	precision autograd.Precision
	tamper    func(v *autograd.Value, in [][]float64, out []float64)
}

func simulate(precision autograd.Precision, tamper func(v *autograd.Value, in [][]float64, out []float64)) func() autograd.Device {
	return func() autograd.Device { return simulated{autograd.NewInterpreter(), precision, tamper} }
}

type programFunc func() error

func (f programFunc) Run() error { return f() }

func (d simulated) Precision() autograd.Precision { return d.precision }

func (d simulated) Read(v *autograd.Variable, offset int, dst *tensor.Dense) error {
	err := d.Interpreter.Read(v, offset, dst)
	if dst.Dtype() == tensor.Float64 && v.Value().Kind() == autograd.Float {
		numbers := dst.Float64s()
		for i, x := range numbers {
			numbers[i] = float64(float32(x))
		}
	}
	return err
}

func (d simulated) Compile(assignments ...autograd.Assignment) (autograd.Program, error) {
	var roots []*autograd.Value
	for _, a := range assignments {
		if _, err := a.Variable(); err != nil {
			return nil, err
		}
		roots = append(roots, a.Value)
	}
	roots = autograd.Expand(roots, func(autograd.Definition) bool { return false })
	return programFunc(func() error {
		known := map[*autograd.Value][]float64{}
		for _, v := range autograd.Walk(roots...) {
			known[v] = d.compute(v, known)
		}
		var stores []autograd.Assignment
		for i, a := range assignments {
			stores = append(stores, a.Target.Assign(autograd.NewTable(autograd.Float, known[roots[i]], a.Target.Shape()...)))
		}
		p, err := d.Interpreter.Compile(stores...)
		if err != nil {
			return err
		}
		return p.Run()
	}), nil
}

func (d simulated) compute(v *autograd.Value, known map[*autograd.Value][]float64) (out []float64) {
	var in [][]float64
	for _, x := range v.Inputs() {
		in = append(in, known[x])
	}
	switch op := v.Op().(type) {
	case autograd.Load:
		out, _ = d.Eval(v)
	case autograd.MatMul:
		out = multiply32(v, d.narrow(in[0]), d.narrow(in[1]))
	case autograd.Pointwise:
		if out = interpret(v, in...); op.Func == autograd.Narrow {
			out = d.narrow(out)
		}
	default:
		out = interpret(v, in...)
	}
	if d.tamper != nil {
		d.tamper(v, in, out)
	}
	if v.Kind() == autograd.Float {
		for i, x := range out {
			out[i] = either(math.Abs(x) < 0x1p-126, math.Copysign(0, x), float64(float32(x)))
		}
	}
	return out
}

func (d simulated) narrow(numbers []float64) []float64 {
	if d.precision == autograd.BF16 {
		numbers = slices.Clone(numbers)
		for i, x := range numbers {
			numbers[i] = either(isFinite(x), toBF16(x), x)
		}
	}
	return numbers
}

func multiply32(v *autograd.Value, a, b []float64) []float64 {
	m, k, n := v.Dim(-2), v.Inputs()[0].Dim(-1), v.Dim(-1)
	out := make([]float64, v.Size())
	for row := range v.Size() / n {
		sums := out[row*n:][:n]
		for p, left := range a[row*k:][:k] {
			for j, right := range b[(row/m*k+p)*n:][:n] {
				sums[j] = float64(float32(sums[j] + left*right))
			}
		}
	}
	return out
}
