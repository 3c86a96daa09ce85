package conformance

import (
	"fmt"

	"thalweg/autograd"
)

// assignments tests that every right-hand side sees the variables as they were
// before the run, and that nothing outside a target changes.
func assignments() section {
	s := section{name: "assignments"}
	type all = []autograd.Assignment
	for _, c := range []struct {
		name  string
		build func(x, y *autograd.Value, n int) all // on two n by n variables
	}{
		{"to itself", func(x, _ *autograd.Value, _ int) all { return all{x.Assign(x)} }},
		{"in place", func(x, y *autograd.Value, _ int) all { return all{x.Assign(x.Scale(0.5).Add(y))} }},
		{"a swap", func(x, y *autograd.Value, _ int) all { return all{x.Assign(y), y.Assign(x)} }},
		{"a transposed swap", func(x, y *autograd.Value, _ int) all { return all{x.Assign(y.T()), y.Assign(x.Neg())} }},
		{"a swap of halves", func(x, _ *autograd.Value, n int) all {
			left, right := x.Slice(1, 0, n/2), x.Slice(1, n-n/2, n)
			return all{left.Assign(right), right.Assign(left)}
		}},
		{"its own transpose", func(x, _ *autograd.Value, _ int) all { return all{x.Assign(x.T())} }},
		{"a formula of its own transpose", func(x, y *autograd.Value, _ int) all { return all{x.Assign(x.Sub(x.T().Mul(y)))} }},
		{"a transposed target", func(x, y *autograd.Value, _ int) all { return all{x.T().Assign(x.Add(y))} }},
		{"shifts", func(x, y *autograd.Value, n int) all {
			flat := y.Reshape(n * n)
			return all{x.Slice(0, 1, n).Assign(x.Slice(0, 0, n-1).Neg()), flat.Slice(0, 1, n*n).Assign(flat.Slice(0, 0, n*n-1))}
		}},
		{"shifts back", func(x, y *autograd.Value, n int) all {
			return all{x.Slice(1, 0, n-1).Assign(x.Slice(1, 1, n)), y.Slice(0, 0, n-1).Assign(y.Slice(0, 1, n).Neg())}
		}},
		{"its own row and element", func(x, y *autograd.Value, _ int) all {
			return all{x.Assign(x.Sub(x.Slice(0, 0, 1))), y.Assign(y.Add(y.Slice(0, 0, 1).Slice(1, 1, 2)))}
		}},
		{"its own reductions", func(x, y *autograd.Value, _ int) all {
			return all{x.Assign(x.Sub(x.MaxOver(0))), y.Assign(y.Sub(y.MaxOver(1)).Add(x.MaxAll()))}
		}},
		{"a reduction into its operand", func(x, y *autograd.Value, _ int) all {
			return all{x.Slice(0, 0, 1).Assign(x.Sum(0)), y.Slice(0, 1, 2).Assign(y.Sum(1).T())}
		}},
		{"a chain of views as target", func(x, y *autograd.Value, n int) all {
			return all{x.Reshape(n*n).Slice(0, 2, 2+3*n).Reshape(3, n).T().Slice(0, 1, n).Assign(y.Slice(0, 1, n).Slice(1, 0, 3).Neg())}
		}},
		{"broadcasts", func(x, y *autograd.Value, n int) all {
			return all{x.Slice(1, 1, n).Assign(autograd.Const(3)), y.Assign(x.Slice(1, 1, 2))}
		}},
		{"one value to two targets", func(x, y *autograd.Value, _ int) all {
			sum := x.Add(y)
			return all{x.Assign(sum), y.T().Assign(sum)}
		}},
		{"an old value read late", func(x, y *autograd.Value, _ int) all {
			next := x.Shift(1)
			return all{x.Assign(next), y.Assign(next.Sum(0).Mul(x.T()))}
		}},
		{"a join of its own parts", func(x, _ *autograd.Value, n int) all {
			return all{x.Assign(autograd.Join(0, x.Slice(0, 2, n).Neg(), x.Slice(0, 0, 2).Scale(2)))}
		}},
		{"a product of itself", func(x, y *autograd.Value, _ int) all { return all{x.Assign(x.MatMul(y)), y.Assign(x.T().MatMul(y))} }},
		{"a product added in place", func(x, y *autograd.Value, _ int) all { return all{x.Assign(x.Add(y.MatMul(x).Scale(0.125)))} }},
		{"a product to views", func(x, y *autograd.Value, n int) all {
			product := y.Slice(0, 1, 3).MatMul(y)
			return all{x.Slice(1, 0, 2).T().Assign(product), x.Slice(1, n-2, n).Assign(product.T())}
		}},
	} {
		for _, n := range []int{5, 131} {
			s.add(fmt.Sprintf("%s n=%d", c.name, n), func(t *trial) {
				t.draw = t.whole
				p := t.compile(c.build(t.input(n, n), t.input(n, n), n)...)
				t.run(p, p)
			})
		}
	}
	s.add("a target that strides cannot express is right or refused", func(t *trial) {
		a := t.input(5, 5).T().Reshape(25).Slice(0, 2, 8).Assign(t.input(6))
		if _, err := t.device.Compile(a); err == nil {
			t.run(t.compile(a))
		}
	})
	s.add("its own rows", func(t *trial) {
		x, y, index := t.input(33, 17), t.input(33, 17), t.indices(0, 33, 33)
		p := t.compile(x.Assign(x.Gather(index)), y.Assign(y.ScatterAdd(index, y)))
		t.run(p, p)
	})
	s.add("a cache that is updated and read", cacheUpdate)
	s.add("an optimizer's step", optimizerStep)
	s.add("weights that change between runs", changingWeights)
	s.add("programs that take turns", func(t *trial) {
		x := t.input(5, 17)
		small := t.computing(x.Softmax(0).Softmax(1))
		t.run(small)
		large := t.computing(t.input(301, 5).MatMul(x).Softmax(0).MatMul(x.T()))
		t.run(large, small, large)
	})
	return s
}

func cacheUpdate(t *trial) {
	cache, position, row := t.declare("cache", autograd.Float, 9, 17), t.indices(0, 1, 1), t.input(1, 17)
	updated := cache.ScatterAdd(position, row)
	p := t.compile(cache.Assign(updated), t.input(1, 9).Assign(row.MatMul(updated.T())), t.input(1, 17).Assign(cache.Sum(0)))
	for _, at := range []float64{0, 1, 1, 8, 9} {
		t.write(position, 0, []float64{at})
		t.write(row, 0, repeat(17, t.draw))
		t.run(p)
	}
}

func optimizerStep(t *trial) {
	const n = 20011
	w, g, m, v, scalars := t.input(n), t.input(n), t.declare("m", autograd.Float, n), t.declare("v", autograd.Float, n), t.input(2)
	var update []autograd.Assignment
	for i, span := range [][2]int{{0, n - 37}, {n - 37, n}} {
		part := func(x *autograd.Value) *autograd.Value { return x.Slice(0, span[0], span[1]) }
		mean, square := part(m).Scale(0.9).Add(part(g)), part(v).Scale(0.95).Add(part(g).Square())
		step := mean.Div(square.Sqrt().Shift(1e-8)).Mul(scalars.Slice(0, i, i+1))
		update = append(update, part(m).Assign(mean), part(v).Assign(square), part(w).Assign(part(w).Sub(step)))
	}
	p := t.compile(update...)
	t.run(p)
	t.write(scalars, 0, []float64{0.25, -3})
	t.run(p)
}

// changingWeights catches a packed copy of a matrix that outlives the matrix.
func changingWeights(t *trial) {
	t.draw = t.whole
	const k, n = 33, 65
	flat, x, y := t.input(2*k*n+3), t.input(17, k), t.input(17, n)
	first, second := flat.Slice(0, 3, 3+k*n).Reshape(k, n), flat.Slice(0, 3+k*n, 3+2*k*n).Reshape(k, n)
	read := t.computing(x.MatMul(first), x.MatMul(second), y.MatMul(first.T()), first.MatMul(y.T()), x.MatMul(first.Slice(1, 0, 17)))
	t.run(read, read)
	t.write(flat, 3+k*n-1, []float64{9, -9})
	t.run(read)
	t.run(t.compile(second.Slice(0, 4, 5).Assign(autograd.Const(2))), read)
	readAndWrite := t.compile(first.Assign(first.Neg()), y.Assign(x.MatMul(first)))
	t.run(readAndWrite, readAndWrite, read)
	t.write(x, 0, repeat(x.Size(), t.whole))
	t.run(read)
}
