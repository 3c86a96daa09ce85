package conformance

import (
	"fmt"
	"math"

	"thalweg/autograd"
)

func views() section {
	s := section{name: "views"}
	for _, c := range []struct {
		name string
		view unary // of [6, 5, 34]
	}{
		{"transpose", func(x *autograd.Value) *autograd.Value { return x.Transpose(2, 0, 1) }},
		{"two transposes", func(x *autograd.Value) *autograd.Value { return x.Transpose(1, 2, 0).T() }},
		{"slices of slices", func(x *autograd.Value) *autograd.Value { return x.Slice(2, 3, 30).Slice(0, 1, 4).Slice(2, 2, 19) }},
		{"one column", func(x *autograd.Value) *autograd.Value { return x.Slice(2, 33, 34).Reshape(30) }},
		{"one element", func(x *autograd.Value) *autograd.Value { return x.Reshape(1020).Slice(0, 77, 78).Reshape() }},
		{"reshape across a transpose", func(x *autograd.Value) *autograd.Value { return x.T().Reshape(15, 68) }},
		{"reshape across a slice", func(x *autograd.Value) *autograd.Value { return x.Slice(2, 1, 18).Reshape(17, 30).T() }},
		{"split axes", func(x *autograd.Value) *autograd.Value { return x.Reshape(2, 3, 5, 2, 17).Transpose(0, 3, 2, 1, 4) }},
		{"reshape across a broadcast", func(x *autograd.Value) *autograd.Value { return x.Slice(1, 2, 3).BroadcastTo(6, 3, 34).Reshape(9, 68) }},
		{"slice of a broadcast", func(x *autograd.Value) *autograd.Value {
			return x.Slice(2, 0, 1).BroadcastTo(2, 6, 5, 20).Slice(3, 2, 19).T()
		}},
	} {
		s.add(c.name, func(t *trial) {
			x := t.input(6, 5, 34)
			t.checkWithGradients(c.view(x), x)
			y := x.Square()
			t.check(c.view(y).Neg())
			t.check(c.view(y).Add(c.view(x)).SumAll(), y)
		})
	}
	s.add("a large transpose", func(t *trial) { t.check(t.input(301, 203).T().Add(t.input(203, 301))) })
	s.add("a value and its own transpose", func(t *trial) {
		y := t.input(33, 33).Tanh()
		t.check(y.Mul(y.T()), y.Slice(1, 1, 33).Sub(y.Slice(1, 0, 32)))
	})
	return s
}

func reductions() section {
	s := section{name: "reductions"}
	for _, shape := range []autograd.Shape{{17}, {33, 65}, {5, 3, 17}, {3, 2, 15, 5}} {
		for subset := 1; subset < 1<<len(shape); subset++ {
			var axes []int
			for axis := range shape {
				if subset>>axis&1 == 1 {
					axes = append(axes, axis)
				}
			}
			s.add(fmt.Sprint(shape, " over ", axes), func(t *trial) {
				x, moated := t.input(shape...), t.moated(shape...)
				t.check(x.Sum(axes...), moated.Sum(axes...), x.T().MaxOver(axes...))
				// The lanes past a tail hold zeros, which these formulas would count.
				t.check(x.Exp().Sum(axes...), moated.Abs().Neg().MaxOver(axes...), x.Sub(x.Mean(axes...)).Square().Sum(axes...))
				t.checkWithGradients(x.Scale(0.7).Add(moated).MaxOver(axes...), x)
			})
		}
	}
	for _, shape := range []autograd.Shape{{100003}, {3, 20011}, {20011, 3}, {517, 131}} {
		s.add(fmt.Sprint("large ", shape), func(t *trial) {
			// Whole numbers show a single lost term, and real ones show the order of a sum.
			x := t.input(shape...)
			t.draw = t.whole
			whole := t.input(shape...)
			t.check(whole.Sum(0), whole.Sum(-1), whole.Square().SumAll(), x.SumAll(), x.Sum(0), x.MaxAll())
		})
	}
	s.add("rows and columns of one value", func(t *trial) {
		y := t.input(65, 33).Tanh()
		t.check(y.Sub(y.Mean(0)).Mul(y.MaxOver(1)), y.Sum(1).MaxOver(0), y.Div(y.Square().SumAll()), y.Sum(0).Sum(1))
	})
	s.add("rows and columns of a square", func(t *trial) {
		x := t.input(17, 17)
		t.check(x.Sub(x.Sum(1).T()), x.Sum(0).Add(x.Sum(1)), x.Softmax(0).Softmax(1))
	})
	s.add("along a broadcast", func(t *trial) {
		x := t.input(1, 17).BroadcastTo(5, 17)
		t.check(x.Sum(0), x.MaxOver(0), x.SumAll(), autograd.Const(2, 3, 19).Sum(1))
	})
	s.add("ties share a maximum's gradient", func(t *trial) {
		t.draw = t.whole
		x := t.input(5, 65)
		t.checkWithGradients(x.MaxOver(1), x)
	})
	s.add("special values", func(t *trial) {
		inf, x := math.Inf(1), t.input(4, 35)
		t.write(x, 34, []float64{inf})
		t.write(x, 35, repeat(35, func() float64 { return -inf }))
		t.check(x.MaxOver(1), x.MaxOver(0))
		t.write(x, 70, []float64{math.NaN()})
		t.check(x.Sum(1), x.Sum(0), x.SumAll())
	})
	return s
}

func movement() section {
	s := section{name: "movement"}
	for _, size := range [][3]int{{1, 1, 1}, {5, 1, 33}, {3, 17, 65}, {33, 15, 2}, {67, 130, 301}} {
		rows, width, n := size[0], size[1], size[2]
		name := fmt.Sprintf(" %d rows of %dx%d", n, rows, width)
		s.add("gather"+name, func(t *trial) {
			table := t.moated(rows, width)
			t.checkWithGradients(table.Gather(t.indices(-2, rows+2, n)).Add(t.input(width)), table)
		})
		s.add("scatter"+name, func(t *trial) {
			table, added := t.input(rows, width), t.moated(n, width)
			t.checkWithGradients(table.ScatterAdd(t.indices(-2, rows+2, n), added), table, added)
		})
	}
	s.add("extreme indices", func(t *trial) {
		index := t.write(t.declare("i", autograd.Int, 7), 0, []float64{math.MinInt32, -1, 0, 4, 5, 1 << 28, math.MaxInt32})
		table := t.input(5, 16)
		t.check(table.Gather(index), table.ScatterAdd(index, t.input(7, 16)))
	})
	s.add("views of tables, rows and indices", func(t *trial) {
		table, index := t.input(17, 5).T(), t.indices(-1, 6, 3, 4)
		t.check(
			table.Gather(index.T()), table.Tanh().Gather(index.Slice(1, 2, 3)), table.Gather(autograd.Range(7)),
			table.Gather(index.Slice(0, 1, 2).BroadcastTo(2, 4)), table.Gather(autograd.Join(0, index, index)),
			table.ScatterAdd(index.T(), t.input(17).BroadcastTo(4, 3, 17)), autograd.Const(1, 5).ScatterAdd(index, autograd.Const(2, 3, 4)),
		)
	})
	s.add("a table that outlives a scatter", func(t *trial) {
		table, index := t.input(5, 17).Tanh(), t.indices(0, 5, 5)
		once := table.ScatterAdd(index, table)
		t.check(once.ScatterAdd(index, t.input(5, 17)).Sub(once).Mul(table))
	})
	for axis := range 3 {
		s.add(fmt.Sprint("join along ", axis), func(t *trial) {
			x, y := t.input(3, 5, 17), t.input(3, 17, 5)
			shared := y.T().Tanh()
			joined := autograd.Join(axis, x, shared, x.MatMul(y).MatMul(x), shared, x.Slice(axis, 1, 2))
			t.checkWithGradients(joined.Pad(axis, 2, 1, -1.5).Pad(2, 1, 0, 0), x, y)
			t.check(joined.Slice(axis, 2, 9).Sum(axis), shared, autograd.Join(axis, joined, x).Square())
		})
	}
	return s
}
