package conformance

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/autograd/named"
)

// wrongFunc is a float32 device that gives f(a, b, y) where one function should give y.
func wrongFunc(which autograd.Func, f func(a, b, y float64) float64) func() autograd.Device {
	return wrongOp(autograd.F32, func(op autograd.Pointwise, _ *autograd.Value, in [][]float64, out []float64) {
		if op.Func == which {
			for i, y := range out {
				out[i] = f(in[0][i], in[len(in)-1][i], y)
			}
		}
	})
}

func wrongOp[O autograd.Op](precision autograd.Precision, f func(op O, v *autograd.Value, in [][]float64, out []float64)) func() autograd.Device {
	return simulate(precision, func(v *autograd.Value, in [][]float64, out []float64) {
		if op, ok := v.Op().(O); ok {
			f(op, v, in, out)
		}
	})
}

// miscompiled is a device with another Compile.
type miscompiled struct {
	autograd.Device
	compile func(d autograd.Device, assignments []autograd.Assignment) (autograd.Program, error)
}

func (d miscompiled) Compile(assignments ...autograd.Assignment) (autograd.Program, error) {
	return d.compile(d.Device, assignments)
}

// rewritten is a device that runs each program with some values replaced.
func rewritten(open func() autograd.Device, replace func(d autograd.Device, v *autograd.Value, in []*autograd.Value) *autograd.Value) func() autograd.Device {
	return func() autograd.Device {
		return miscompiled{open(), func(d autograd.Device, assignments []autograd.Assignment) (autograd.Program, error) {
			assignments = slices.Clone(assignments)
			for i, a := range assignments {
				assignments[i].Value = autograd.Rewrite([]*autograd.Value{a.Value}, func(v *autograd.Value, in []*autograd.Value) *autograd.Value {
					return replace(d, v, in)
				})[0]
			}
			return d.Compile(assignments...)
		}}
	}
}

// oneByOne lets each assignment see the effect of those before it.
func oneByOne() autograd.Device {
	return miscompiled{interpreter(), func(d autograd.Device, assignments []autograd.Assignment) (autograd.Program, error) {
		return programFunc(func() error {
			for _, a := range assignments {
				p, err := d.Compile(a)
				if err != nil {
					return err
				}
				if err := p.Run(); err != nil {
					return err
				}
			}
			return nil
		}), nil
	}}
}

// frozenWeights keeps the right operand of each product as it was at compile time.
func frozenWeights(d autograd.Device, v *autograd.Value, in []*autograd.Value) *autograd.Value {
	if _, ok := v.Op().(autograd.MatMul); ok {
		numbers, _ := d.(*autograd.Interpreter).Eval(in[1])
		return v.With(in[0], autograd.NewTable(autograd.Float, numbers, in[1].Shape()...))
	}
	return v.With(in...)
}

// shortProducts drops the last term of each product over an odd k.
func shortProducts(_ autograd.Device, v *autograd.Value, in []*autograd.Value) *autograd.Value {
	if _, ok := v.Op().(autograd.MatMul); ok && in[0].Dim(-1) > 1000 {
		even := in[0].Dim(-1) &^ 1
		return in[0].Slice(-1, 0, even).MatMul(in[1].Slice(-2, 0, even))
	}
	return v.With(in...)
}

func gradientWithoutDropout(_ autograd.Device, v *autograd.Value, in []*autograd.Value) *autograd.Value {
	if op, ok := v.Op().(autograd.Named); ok {
		if gradient, ok := op.Definition.(named.AttentionGradient); ok {
			gradient.Of.Dropout = 0
			return autograd.Call(gradient, in...)[0]
		}
	}
	return v.With(in...)
}

// mislabelled claims more precision than it has.
type mislabelled struct {
	autograd.Device
	claimed autograd.Precision
}

func (d mislabelled) Precision() autograd.Precision { return d.claimed }

// renamed hides that it is the interpreter, which may allocate.
type renamed struct{ autograd.Device }

func (renamed) Name() string { return "renamed" }

type ignoresOffsets struct{ autograd.Device }

func (d ignoresOffsets) Write(v *autograd.Variable, _ int, src *tensor.Dense) error {
	return d.Device.Write(v, 0, src)
}

func TestFaultsAreFound(t *testing.T) {
	f32, bf16 := simulate(autograd.F32, nil), simulate(autograd.BF16, nil)
	roughExp := wrongFunc(autograd.Exp, func(_, _, y float64) float64 { return y * (1 + 3e-6) })
	raggedTail := wrongOp(autograd.BF16, func(op autograd.Pointwise, _ *autograd.Value, _ [][]float64, out []float64) {
		if op.Func == autograd.Mul && len(out)%16 == 1 && len(out) > 16 {
			out[len(out)-1] = 0
		}
	})
	for _, c := range []struct {
		fault   string
		section section
		open    func() autograd.Device
	}{
		{"offsets ignored", transfers(), func() autograd.Device { return ignoresOffsets{interpreter()} }},
		{"exp off by 3e-6", functions(), roughExp},
		{"exp saturates", functions(), wrongFunc(autograd.Exp, func(_, _, y float64) float64 { return min(y, math.MaxFloat32) })},
		{"tanh cancels near 0", functions(), wrongFunc(autograd.Tanh, func(a, _, _ float64) float64 {
			return float64(1 - 2/(float32(math.Exp(2*a))+1))
		})},
		{"log of a negative", functions(), wrongFunc(autograd.Log, func(a, _, _ float64) float64 { return math.Log(math.Abs(a)) })},
		{"max passes on either NaN", functions(), wrongFunc(autograd.Max, func(a, b, _ float64) float64 { return max(a, b) })},
		{"hash loses a bit", functions(), wrongFunc(autograd.Hash, func(_, _, y float64) float64 { return float64(int(y) &^ 1) })},
		{"float32 passed off as float64", views(), func() autograd.Device { return mislabelled{f32(), autograd.F64} }},
		{"bf16 passed off as float32", products(), func() autograd.Device { return mislabelled{bf16(), autograd.F32} }},
		{"a ragged tail", functions(), raggedTail},
		{"a ragged tail", formulas(), raggedTail},
		{"a ragged tail", graphs(), raggedTail},
		{"maximum starts at 0", reductions(), wrongOp(autograd.F32, func(op autograd.Reduce, _ *autograd.Value, _ [][]float64, out []float64) {
			if op.Func == autograd.Max {
				out[0] = max(out[0], 0)
			}
		})},
		{"a long sum loses a term", reductions(), wrongOp(autograd.F32, func(op autograd.Reduce, _ *autograd.Value, in [][]float64, out []float64) {
			if op.Func == autograd.Add && len(in[0]) > 100000 {
				out[0] -= in[0][0]
			}
		})},
		{"indices are clamped", movement(), wrongOp(autograd.F32, func(_ autograd.Gather, v *autograd.Value, in [][]float64, out []float64) {
			if at := slices.Index(in[1], -1); at >= 0 {
				copy(out[at*v.Dim(1):], in[0][:v.Dim(1)])
			}
		})},
		{"a long product loses a term", products(), rewritten(bf16, shortProducts)},
		{"products are stored in bf16", products(), wrongOp(autograd.BF16, func(_ autograd.MatMul, _ *autograd.Value, _ [][]float64, out []float64) {
			out[0] = toBF16(out[0])
		})},
		{"assignments one by one", assignments(), oneByOne},
		{"stale weights", section{scenarios: []scenario{{"", changingWeights}}}, rewritten(interpreter, frozenWeights)},
		{"attention's gradient forgets dropout", namedOperations(), rewritten(bf16, gradientWithoutDropout)},
		{"Run allocates", allocations(), func() autograd.Device { return renamed{interpreter()} }},
	} {
		t.Run(c.fault, func(t *testing.T) {
			for _, s := range c.section.scenarios {
				if err := s.conforms(c.open); err != nil {
					if strings.Contains(err.Error(), "panic") {
						t.Error(err)
					}
					return
				}
			}
			t.Errorf("the section %q passes", c.section.name)
		})
	}
}

func TestAgreeSeesOneBit(t *testing.T) {
	lastBit := wrongFunc(autograd.Tanh, func(_, _, y float64) float64 { return float64(math.Nextafter32(float32(y), 0)) })
	s := scenario{"tanh", func(t *trial) { t.check(t.input(5).Tanh()) }}
	if err := s.conforms(lastBit); err != nil {
		t.Errorf("one bit is within the tolerance, yet %v", err)
	}
	err := s.agrees(simulate(autograd.F32, nil), lastBit)
	if err == nil || !strings.Contains(err.Error(), "out1[0] is") || !strings.Contains(err.Error(), "v1 = tanh [5] v0") {
		t.Errorf("want the element and the program, got %v", err)
	}
}
