package conformance

import (
	"fmt"
	"math"
	"slices"

	"thalweg/autograd"
)

func products() section {
	s := section{name: "products"}
	small := [][3]int{
		{1, 1, 1}, {1, 17, 33}, {15, 33, 1}, {17, 1, 15}, {1, 65, 1}, {2, 2, 2}, {5, 3, 7}, {6, 16, 64},
		{7, 15, 65}, {13, 64, 17}, {33, 65, 31}, {65, 5, 129}, {3, 1031, 19},
	}
	for _, size := range slices.Concat(small, [][3]int{{301, 130, 203}}) {
		m, k, n := size[0], size[1], size[2]
		for layout, name := range []string{"AB", "AtB", "ABt", "AtBt"} {
			s.add(fmt.Sprintf("%s %dx%dx%d", name, m, k, n), func(t *trial) {
				product := func(matrix func(...int) *autograd.Value) *autograd.Value {
					return stored(matrix, layout&1 != 0, m, k).MatMul(stored(matrix, layout&2 != 0, k, n))
				}
				if slices.Contains(small, size) {
					t.check(product(t.input), product(t.moated).T())
				}
				t.draw = t.whole
				t.check(product(t.input))
			})
		}
	}
	for _, shapes := range [][2]autograd.Shape{
		{{3, 5, 17}, {3, 17, 15}}, {{2, 3, 7, 5}, {2, 3, 5, 33}}, {{3, 5, 17}, {17, 15}}, {{5, 17}, {3, 17, 15}},
		{{2, 1, 5, 3}, {3, 3, 17}}, {{17, 1, 1}, {17, 1, 1}}, {{5, 65, 33}, {1, 33, 65}}, {{5, 2053}, {2053, 33}}, {{2053, 5}, {5, 33}},
	} {
		s.add(fmt.Sprint("gradients ", shapes[0], " by ", shapes[1]), func(t *trial) {
			a, b := t.input(shapes[0]...), t.moated(shapes[1]...)
			t.checkWithGradients(a.MatMul(b), a, b)
		})
	}
	s.add("heads cut from one matrix", func(t *trial) {
		x := t.input(2*13, 2*3*5)
		part := func(i int) *autograd.Value {
			return x.Slice(1, 15*i, 15*i+15).Reshape(2, 13, 3, 5).Transpose(0, 2, 1, 3)
		}
		t.checkWithGradients(part(0).MatMul(part(1).T()).Transpose(0, 2, 1, 3).Reshape(26, 39), x)
	})
	s.add("operands with no unit stride", func(t *trial) {
		t.check(t.input(5, 17, 3).Transpose(2, 0, 1).MatMul(t.input(15, 17, 3).Transpose(2, 1, 0)))
	})
	s.add("broadcast and constant operands", func(t *trial) {
		a, b := t.input(5, 17), t.input(17, 19)
		t.check(t.input(17).BroadcastTo(5, 17).MatMul(b), a.MatMul(t.input(17, 1).BroadcastTo(17, 19)),
			t.input(5, 1).BroadcastTo(5, 17).MatMul(b), a.MatMul(t.input(19).BroadcastTo(17, 19)), autograd.Const(2, 3, 17).MatMul(b))
	})
	s.add("one operand on both sides", func(t *trial) {
		x := t.input(17, 33)
		gram := x.MatMul(x.T())
		t.check(gram.MatMul(gram).Scale(0.01).Add(gram).MatMul(x).Add(x), x.T().MatMul(x))
	})
	s.add("operands with every digit", func(t *trial) {
		t.draw = t.real
		a, b := t.input(7, 33), t.input(33, 17)
		y := a.Tanh()
		t.check(a.MatMul(b), y.MatMul(b), y.Shift(1), a.Shift(1)) // only the products may round them
	})
	s.add("special values stay in their row and column", func(t *trial) {
		t.draw = t.whole
		a, b := t.input(7, 5), t.input(5, 19)
		t.write(a, 10, []float64{math.Inf(1)})
		t.write(b, 94, []float64{math.NaN()})
		t.check(a.MatMul(b), b.T().MatMul(a.T()))
	})
	addEpilogues(&s)
	return s
}

// stored is a matrix that lies in memory by rows, or by columns if transposed.
func stored(matrix func(...int) *autograd.Value, transposed bool, rows, cols int) *autograd.Value {
	if transposed {
		return matrix(cols, rows).T()
	}
	return matrix(rows, cols)
}

// addEpilogues tries what a compiler may fuse into a product y.
func addEpilogues(s *section) {
	for _, c := range []struct {
		name string
		play func(t *trial, y *autograd.Value)
	}{
		{"bias", func(t *trial, y *autograd.Value) { t.check(y.Add(t.input(y.Dim(1)))) }},
		{"row scale and residual", func(t *trial, y *autograd.Value) {
			t.check(t.moated(y.Shape()...).Sub(y.Mul(t.input(y.Dim(0), 1))))
		}},
		{"transposed residual", func(t *trial, y *autograd.Value) { t.check(y.Add(t.input(y.Dim(1), y.Dim(0)).T()).T()) }},
		{"saved activation", func(t *trial, y *autograd.Value) {
			y = y.Add(t.input(y.Dim(1))).Narrow()
			t.check(y, y.Scale(0.125).Tanh().Narrow())
		}},
		{"column sums", func(t *trial, y *autograd.Value) {
			y = y.Mul(t.input(y.Shape()...))
			t.check(y, y.Sum(0))
		}},
		{"row reductions", func(t *trial, y *autograd.Value) { t.check(y.Sum(1), y.Sub(y.MaxOver(1)), y.SumAll()) }},
		{"two products", func(t *trial, y *autograd.Value) {
			t.check(y.Sub(t.input(y.Dim(0), 3).MatMul(t.input(3, y.Dim(1)))))
		}},
		{"accumulation", func(t *trial, y *autograd.Value) {
			first, sum := t.given([]float64{1}), t.moated(y.Shape()...)
			p := t.compile(sum.Assign(first.Select(y, sum.Add(y))))
			t.run(p)
			t.write(first, 0, []float64{0})
			t.run(p)
		}},
	} {
		for _, size := range [][3]int{{7, 5, 17}, {131, 33, 130}, {13, 1100, 35}} {
			s.add(fmt.Sprintf("%s %dx%dx%d", c.name, size[0], size[1], size[2]), func(t *trial) {
				if size[1] > 1000 {
					t.draw = t.whole
				}
				c.play(t, t.input(size[0], size[1]).MatMul(t.input(size[1], size[2])))
			})
		}
	}
	s.add("two layers", func(t *trial) {
		x, w1, b1, w2 := t.input(131, 17), t.input(17, 67), t.input(67), t.input(15, 67)
		hidden := x.MatMul(w1).Add(b1).Scale(0.25).Tanh().Narrow()
		t.checkWithGradients(hidden.MatMul(w2.T()), x, w1, b1, w2)
	})
}
