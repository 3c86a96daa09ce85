package conformance

import (
	"fmt"

	"thalweg/autograd"
	"thalweg/autograd/named"
)

func images() section {
	s := section{name: "images"}
	same := autograd.Window{Stride: 1, Top: 1, Bottom: 1, Left: 1, Right: 1}
	for _, c := range []struct {
		images, filters autograd.Shape
		window          autograd.Window
	}{
		{autograd.Shape{1, 1, 1, 1}, autograd.Shape{1, 1, 1, 1}, autograd.Window{Stride: 1}},
		{autograd.Shape{3, 11, 9, 3}, autograd.Shape{3, 3, 3, 5}, same},
		{autograd.Shape{2, 8, 8, 4}, autograd.Shape{3, 3, 4, 32}, same},
		{autograd.Shape{1, 3, 16, 17}, autograd.Shape{3, 3, 17, 67}, same},
		{autograd.Shape{5, 7, 15, 2}, autograd.Shape{3, 3, 2, 7}, autograd.Window{Stride: 2, Top: 1, Bottom: 1, Left: 1, Right: 1}},
		{autograd.Shape{4, 9, 8, 5}, autograd.Shape{2, 5, 5, 3}, autograd.Window{Stride: 3, Top: 3, Left: -1, Right: 2}},
		{autograd.Shape{2, 5, 7, 9}, autograd.Shape{1, 1, 9, 17}, autograd.Window{Stride: 2}},
		{autograd.Shape{37, 4, 4, 3}, autograd.Shape{4, 4, 3, 2}, autograd.Window{Stride: 1}},
		{autograd.Shape{64, 2, 3, 2}, autograd.Shape{3, 3, 2, 3}, same},
		{autograd.Shape{1, 33, 29, 1}, autograd.Shape{3, 3, 1, 65}, same},
	} {
		s.add(fmt.Sprint("convolution ", c.images, " by ", c.filters, " ", c.window), func(t *trial) {
			t.draw = t.whole
			x, filters := t.moated(c.images...), t.input(c.filters...)
			t.checkWithGradients(x.Convolve(filters, c.window), x, filters)
		})
	}
	s.add("convolutions with epilogues", func(t *trial) {
		x, first, bias, second := t.input(3, 5, 7, 3), t.input(3, 3, 3, 17), t.input(17), t.input(3, 3, 17, 3)
		t.checkWithGradients(x.Convolve(first, same).Add(bias).Scale(0.25).Tanh().Convolve(second, same).Add(x), x, first, bias, second)
	})
	s.add("convolution of constants and views", func(t *trial) {
		t.check(autograd.Const(2, 2, 3, 3, 2).Convolve(t.input(5, 2, 3, 3).Transpose(2, 3, 1, 0), same),
			t.input(2, 3, 4, 5).Transpose(0, 2, 3, 1).Convolve(autograd.Const(3, 2, 2, 3, 2), autograd.Window{Stride: 1}))
	})
	s.add("convolution's second derivatives", func(t *trial) {
		wrt := []*autograd.Value{t.input(2, 5, 4, 3), t.input(3, 3, 3, 2)}
		same := same
		same.Stride = 2
		grads := autograd.Grad(wrt[0].Convolve(wrt[1], same).Square().SumAll(), wrt...)
		t.check(autograd.Tangents(grads, wrt, []*autograd.Value{t.input(2, 5, 4, 3), t.input(3, 3, 3, 2)})...)
		t.checkWithGradients(grads[1], wrt...)
	})
	for _, c := range []struct {
		shape autograd.Shape
		size  int
	}{{autograd.Shape{1, 1, 1, 1}, 1}, {autograd.Shape{3, 11, 9, 5}, 2}, {autograd.Shape{2, 7, 13, 17}, 3}, {autograd.Shape{9, 8, 16, 33}, 2}} {
		s.add(fmt.Sprint("max pool ", c.shape, " by ", c.size), func(t *trial) {
			t.draw = t.whole // so that there are ties
			x := t.moated(c.shape...)
			t.checkWithGradients(named.MaxPool(x, c.size), x)
		})
		s.add(fmt.Sprint("batch norm ", c.shape), func(t *trial) {
			x, gain, bias := t.input(c.shape...), t.input(c.shape[3]), t.input(c.shape[3])
			y, mean, variance := named.BatchNorm(x, gain, bias, 1e-5)
			t.check(mean, variance)
			t.checkWithGradients(y, x, gain, bias)
			t.checkWithGradients(named.MaxPool(y.ReLU(), c.size), x, gain, bias)
		})
	}
	return s
}
