package conformance

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/autograd/named"
)

func transfers() section {
	s := section{name: "transfers"}
	s.add("variables start at zero", func(t *trial) {
		x, index := t.declare("x", autograd.Float, 3, 17), t.declare("i", autograd.Int, 2)
		t.declare("unused", autograd.Float, 5)
		t.run(t.computing(x.Shift(1).Gather(index)))
	})
	s.add("offsets and conversions", func(t *trial) {
		for _, kind := range []autograd.Kind{autograd.Float, autograd.Int} {
			v := autograd.NewVariable("x", kind, 2, 4)
			t.fail(t.device.Write(v, 1, vector([]float32{1, -2})))
			t.fail(t.device.Write(v, 3, vector([]float64{3})))
			t.fail(t.device.Write(v, 5, vector([]int32{-5, 6, 1 << 24})))
			reads(t, v, 0, []float64{0, 1, -2, 3, 0, -5, 6, 1 << 24})
			reads(t, v, 2, []float32{-2, 3, 0})
			reads(t, v, 6, []int32{6, 1 << 24})
		}
	})
	s.add("mistakes are errors", func(t *trial) {
		x, index := t.input(4), t.indices(0, 4, 4)
		compile := func(a autograd.Assignment) error {
			_, err := t.device.Compile(a)
			return err
		}
		for mistake, err := range map[string]error{
			"writing past the end":     t.device.Write(variableOf(x), 3, vector([]float32{1, 2})),
			"reading before the start": t.device.Read(variableOf(x), -1, vector([]float32{1, 2})),
			"writing booleans":         t.device.Write(variableOf(x), 0, tensor.New(tensor.WithBacking([]bool{true, false}))),
			"an invalid value":         compile(x.Assign(x.Reshape(5))),
			"a target that is not one": compile(x.Neg().Assign(x)),
			"an integer target":        compile(index.Assign(x)),
		} {
			if err == nil {
				t.fail(errors.New("no error for " + mistake))
			}
		}
		t.check(x.Gather(index))
	})
	return s
}

func reads[T autograd.Number](t *trial, v *autograd.Variable, offset int, want []T) {
	got := make([]T, len(want))
	t.fail(t.device.Read(v, offset, vector(got)))
	if !slices.Equal(got, want) {
		t.fail(fmt.Errorf("read %T from element %d on: got %v, want %v", got, offset, got, want))
	}
}

func allocations() section {
	s := section{name: "allocations"}
	s.add("a training step", func(t *trial) {
		const rows, width = 96, 32
		table, w, tokens := t.input(50, width), t.input(width, 3*width), t.indices(0, 50, rows)
		normal := named.LayerNorm(table.Gather(tokens), t.input(width), t.input(width), 1e-5)
		mixed := named.Attention{Batch: 2, Heads: 2, Dropout: 0.1}.Apply(normal.MatMul(w), t.indices(0, 1000, 2))
		grads := autograd.Grad(named.CrossEntropy(mixed.MatMul(table.T()), tokens).MeanAll(), table, w)
		p := t.compile(table.Assign(table.Sub(grads[0].Scale(0.01))), w.Assign(w.Sub(grads[1].Scale(0.01))))
		if t.err != nil {
			return
		}
		allocatesNothing := func(what string, do func() error) {
			if count := testing.AllocsPerRun(3, func() { t.fail(do()) }); count > 0 {
				t.fail(fmt.Errorf("%s allocates %v times", what, count))
			}
		}
		if t.device.Name() != autograd.NewInterpreter().Name() {
			allocatesNothing("Run", p.compiled.Run)
		}
		for _, host := range []*tensor.Dense{vector(make([]float32, rows)), vector(make([]float64, rows)), vector(make([]int32, rows))} {
			for _, v := range []*autograd.Variable{variableOf(w), variableOf(tokens)} {
				allocatesNothing("Read", func() error { return t.device.Read(v, 0, host) })
				allocatesNothing("Write", func() error { return t.device.Write(v, 0, host) })
			}
		}
	})
	return s
}
