package conformance

import (
	"fmt"

	"thalweg/autograd"
	"thalweg/autograd/named"
)

func namedOperations() section {
	s := section{name: "named"}
	for _, shape := range []autograd.Shape{{1, 1}, {17}, {5, 3}, {2, 3, 65}, {67, 384}} {
		s.add(fmt.Sprint("layer norm ", shape), func(t *trial) {
			width := shape[len(shape)-1]
			x, gain, bias := t.input(shape...), t.input(width), t.input(width)
			t.checkWithGradients(named.LayerNorm(x, gain, bias, 1e-5), x, gain, bias)
		})
	}
	s.add("layer norm far from zero", func(t *trial) {
		x := t.given(repeat(3*33, func() float64 { return 1000 + t.real() }), 3, 33)
		t.checkWithGradients(named.LayerNorm(x, t.input(33), t.input(33), 1e-5), x)
	})
	for _, size := range [][2]int{{1, 1}, {5, 2}, {17, 65}, {13, 1031}} {
		rows, classes := size[0], size[1]
		for _, scale := range []float64{1, 128} {
			s.add(fmt.Sprintf("cross-entropy %dx%d scale=%v", rows, classes, scale), func(t *trial) {
				logits := t.given(repeat(rows*classes, func() float64 { return scale * t.draw() }), rows, classes)
				t.checkWithGradients(named.CrossEntropy(logits, t.indices(-1-classes/4, classes, rows)), logits)
			})
		}
	}
	s.add("cross-entropy of a tied head", func(t *trial) {
		table, tokens := t.input(131, 17), t.indices(0, 131, 67)
		logits := table.Gather(tokens).Scale(0.25).MatMul(table.T())
		t.checkWithGradients(named.CrossEntropy(logits, t.indices(-1, 131, 67)).MeanAll(), table)
	})
	addAttention(&s)
	return s
}

func addAttention(s *section) {
	for _, c := range []struct{ batch, heads, time, depth int }{
		{1, 1, 1, 1}, {2, 3, 1, 5}, {3, 2, 13, 3}, {1, 1, 13, 65}, {1, 2, 64, 64}, {2, 1, 65, 16}, {1, 2, 100, 17}, {1, 1, 200, 7},
	} {
		for _, dropout := range []float64{0, 0.25} {
			name := fmt.Sprintf("attention batch=%d heads=%d time=%d depth=%d dropout=%v", c.batch, c.heads, c.time, c.depth, dropout)
			s.add(name, func(t *trial) {
				qkv, keys := t.input(c.batch*c.time, 3*c.heads*c.depth), t.indices(0, 1<<autograd.HashBits, c.batch)
				t.checkWithGradients(named.Attention{Batch: c.batch, Heads: c.heads, Dropout: dropout}.Apply(qkv, keys), qkv)
			})
		}
	}
	s.add("attention at a model's size", func(t *trial) {
		qkv := t.input(256, 3*64)
		t.checkWithGradients(named.Attention{Batch: 1, Heads: 1}.Apply(qkv, nil), qkv)
	})
	attention := named.Attention{Batch: 2, Heads: 2}
	s.add("attention without its gradient", func(t *trial) { t.check(attention.Apply(t.moated(2*17, 30), nil)) })
	s.add("attention on scores that would overflow", func(t *trial) {
		qkv := t.given(repeat(2*17*24, func() float64 { return 4 * t.whole() }), 2*17, 24)
		t.checkWithGradients(attention.Apply(qkv, nil), qkv)
	})
	s.add("attention between projections", func(t *trial) {
		x, w, bias, out := t.input(2*13, 10), t.input(10, 30), t.input(30), t.input(10, 10)
		mixed := attention.Apply(x.MatMul(w).Add(bias).Scale(0.25), nil)
		t.checkWithGradients(mixed.MatMul(out).Add(x), x, w, bias, out)
	})
	s.add("attention's Hessian product", func(t *trial) {
		qkv := t.input(2*5, 18)
		grads := autograd.Grad(attention.Apply(qkv, nil).Square().SumAll(), qkv)
		t.check(autograd.Tangents(grads, []*autograd.Value{qkv}, []*autograd.Value{t.input(qkv.Shape()...)})...)
	})
}
