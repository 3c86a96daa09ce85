package conformance

import (
	"fmt"
	"math"
	"slices"

	"thalweg/autograd"
)

type (
	unary  = func(x *autograd.Value) *autograd.Value
	binary = func(x, y *autograd.Value) *autograd.Value
)

var (
	unaries = []unary{
		(*autograd.Value).Neg, (*autograd.Value).Abs, (*autograd.Value).Floor, (*autograd.Value).Sqrt, (*autograd.Value).Exp,
		(*autograd.Value).Log, (*autograd.Value).Tanh, (*autograd.Value).Narrow, (*autograd.Value).Detach,
	}
	binaries = []binary{
		(*autograd.Value).Add, (*autograd.Value).Sub, (*autograd.Value).Mul, (*autograd.Value).Div,
		(*autograd.Value).Max, (*autograd.Value).Min, (*autograd.Value).Less, (*autograd.Value).Equal,
	}
	specials = []float64{
		0, math.Copysign(0, -1), 1, -1, 0.5, -2.5, 3, 0x1p-100, -0x1p100, 0x1p127, math.Inf(1), math.Inf(-1), math.NaN(),
	}
)

func functions() section {
	s, stand := section{name: "functions"}, autograd.NewVariable("x", autograd.Float).Value()
	for _, f := range unaries {
		name := f(stand).Op().String()
		s.add(name+" of special values", func(t *trial) { t.check(f(t.row(specials))) })
		s.add(name+" at its edges", func(t *trial) { t.check(f(t.row(t.edges()))) })
		s.add(name+" over its range", func(t *trial) {
			between := func(low, high float64) []float64 {
				return repeat(1001, func() float64 { return low + (high-low)*t.Float64() })
			}
			t.check(f(t.row(slices.Concat(t.wide(2001), between(-1, 1), between(0.5, 2), between(-20, 20), between(-110, 110), between(-760, 709)))))
		})
	}
	for _, f := range binaries {
		name := f(stand, stand).Op().String()
		s.add(name+" of special values", func(t *trial) {
			x := t.row(specials)
			t.check(f(x.Reshape(x.Size(), 1), x))
		})
		s.add(name+" of special constants", func(t *trial) {
			x := t.row(specials)
			var results []*autograd.Value
			for _, number := range []float64{0, 1, -1, 3, math.Inf(-1), math.NaN()} {
				results = append(results, f(x, autograd.Const(number)), f(autograd.Const(number), x))
			}
			t.check(append(results, f(x, x))...)
		})
		s.add(name+" over its range", func(t *trial) {
			x, y := t.row(t.wide(1001)), t.row(t.wide(1001))
			t.check(f(x, y), f(t.input(1001), t.input(1001)))
		})
	}
	s.add("select", func(t *trial) {
		x := t.row(specials)
		t.check(x.Reshape(x.Size(), 1, 1).Select(x.Reshape(x.Size(), 1), x), x.Select(autograd.Const(2), autograd.Const(3)))
	})
	s.add("comparisons as numbers and as conditions", func(t *trial) {
		t.draw = t.whole
		x, y := t.input(5, 33), t.input(33)
		less, equal := x.Less(y), x.Equal(y)
		t.check(less.Select(x, y).Add(less), less.Add(equal).Select(equal, less), less.Less(equal), less.Sum(1), x.Sign())
	})
	s.add("hash", func(t *trial) {
		const most = 1<<autograd.HashBits - 1
		keys, counters := t.indices(0, most, 67), t.indices(0, most, 67)
		ends := t.write(t.declare("i", autograd.Int, 4), 0, []float64{0, 1, most - 1, most})
		t.check(keys.Hash(counters), keys.Split(5).Split(3), ends.Reshape(4, 1).Hash(ends), ends.Hash(autograd.Const(7)))
	})
	s.add("integers as numbers", func(t *trial) {
		index := t.indices(-1<<24, 1<<24, 3, 19)
		t.check(index, index.T(), index.Neg(), index.MaxOver(1), autograd.Range(19).Add(t.indices(-9, 9, 3, 1)), t.indices(-9, 9, 3, 19).Sum(0))
	})
	s.add("constants", func(t *trial) {
		table := autograd.NewTable(autograd.Float, repeat(51, t.real), 3, 17)
		t.check(autograd.Const(0.1), autograd.Const(-2, 3, 17), table, table.T().Mul(t.input(3)), table.Sum(0))
	})
	s.add("derived", func(t *trial) {
		x := t.row(repeat(301, func() float64 { return 20 * t.real() }))
		t.checkWithGradients(autograd.Join(0, x.Sigmoid(), x.Softplus(), x.Softmax(0), x.LogSumExp(0)), x)
	})
	for _, n := range []int{1, 3, 4, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 129, 100003} {
		s.add(fmt.Sprint("length=", n), func(t *trial) {
			x, out := t.moated(n), t.moated(n)
			t.run(t.compile(out.Assign(x.Square().Sub(t.input()))))
		})
	}
	return s
}

func (t *trial) row(numbers []float64) *autograd.Value { return t.given(numbers, len(numbers)) }

// wide draws numbers of both signs, evenly over the exponents of the device's normal numbers.
func (t *trial) wide(n int) []float64 {
	most := either(t.device.Precision() == autograd.F64, 1020, 124)
	return repeat(n, func() float64 { return math.Copysign(math.Ldexp(1+t.Float64(), t.IntN(2*most)-most), t.whole()) })
}

// edges are where implementations change method, saturate, overflow or underflow.
func (t *trial) edges() (numbers []float64) {
	for _, x := range []float64{
		1e-30, 1e-10, 1e-5, 4e-4, 0.01, math.Ln2 / 2, 0.5, 0.625, math.Sqrt2 / 2, 1, math.Sqrt2, 2, 7.9, 9.1, 19.1, 44.5,
		87, 87.3, 88, 88.7, 88.8, 89, 104, 128, 200, 355, 708, 709, 710, 746, 1e4, 0x1p22 + 0.5, 0x1p23, 0x1p24, 0x1p31, 0x1p32, 0x1p51 + 0.5, 0x1p63, 1e38,
	} {
		step := 2 * arithmeticOf(t.device.Precision()).unit
		for _, near := range []float64{x, x * (1 - step), x * (1 + step)} {
			numbers = append(numbers, near, -near)
		}
	}
	return numbers
}

// formulas have more operands than a processor has address registers, and more
// live values than it has vector registers.
func formulas() section {
	s := section{name: "formulas"}
	for _, shape := range []autograd.Shape{{}, {67}, {5, 19}, {2, 3, 33}} {
		// terms has operands that are whole, scalars, rows and columns.
		terms := func(t *trial, n int) (all []*autograd.Value) {
			for i := range n {
				part := slices.Clone(shape)
				for axis := range part {
					part[axis] = either(i>>axis&1 == 1, 1, part[axis])
				}
				all = append(all, t.input(part...))
			}
			return all
		}
		s.add(fmt.Sprint("many operands ", shape), func(t *trial) {
			sum := autograd.Const(0)
			for i, x := range terms(t, 45) {
				sum = sum.Add(x.Scale(1 + float64(i)/7))
			}
			t.check(sum)
		})
		s.add(fmt.Sprint("many live values ", shape), func(t *trial) {
			in, x := terms(t, 4), t.input(shape...)
			live := []*autograd.Value{x}
			for i := range 40 {
				live = append(live, x.Scale(0.1*float64(i)).Add(in[i%4]).Tanh())
			}
			total := autograd.Const(0)
			for _, y := range live {
				total = total.Add(y)
			}
			// The total needs them all, and each is needed again after it.
			result := total
			for i, y := range slices.Backward(live) {
				result = result.Add(total.Less(y).Select(y.Exp(), y.Mul(live[i/2]).Shift(2).Abs().Log()))
			}
			t.check(result, result.SumAll())
		})
		s.add(fmt.Sprint("many results ", shape), func(t *trial) {
			results := terms(t, 3)
			for i := range 40 {
				results = append(results, results[i+2].Scale(0.5).Sub(results[i%3]))
			}
			for _, y := range results[:20] {
				results = append(results, y.Square().SumAll())
			}
			t.check(results...)
		})
		s.add(fmt.Sprint("a deep chain's gradient ", shape), func(t *trial) {
			in, x := terms(t, 36), t.input(shape...)
			y := x
			for _, term := range in {
				y = y.Scale(0.9).Add(term.Scale(0.25)).Tanh()
			}
			t.checkWithGradients(y, append(in, x)...)
		})
	}
	return s
}
