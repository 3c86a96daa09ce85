package layers_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/gorgonia"

	"thalweg/autograd"
	"thalweg/autograd/layers"
	"thalweg/autograd/named"
	"thalweg/internal/reference"
)

// bench builds layers on constant inputs.
type bench struct {
	*layers.Builder
	bound map[*gorgonia.Node]*autograd.Value
}

func newBench() bench {
	return bench{layers.NewBuilder(gorgonia.NewGraph()), map[*gorgonia.Node]*autograd.Value{}}
}

func (b bench) constant(name string, kind autograd.Kind, numbers []float64, shape ...int) *gorgonia.Node {
	node := b.Input(name, kind, shape...)
	b.bound[node] = autograd.NewTable(kind, numbers, shape...)
	return node
}

func (b bench) ones(name string, shape ...int) *gorgonia.Node {
	return b.constant(name, autograd.Float, slices.Repeat([]float64{1}, autograd.Shape(shape).Size()), shape...)
}

func (b bench) eval(t *testing.T, node *gorgonia.Node) []float64 {
	t.Helper()
	if err := b.Err(); err != nil {
		t.Fatal(err)
	}
	values, err := autograd.Lower(b.bound, node)
	if err != nil {
		t.Fatal(err)
	}
	numbers, err := autograd.NewInterpreter().Eval(values[0])
	if err != nil {
		t.Fatal(err)
	}
	return numbers
}

func TestTwoDropoutsOfOneInputAreIndependent(t *testing.T) {
	const rate, rows, width = 0.3, 200, 100
	b := newBench()
	x, keys := b.ones("x", rows, width), b.constant("keys", autograd.Int, []float64{0, 1}, 2)
	first, second := b.eval(t, b.Dropout(x, keys, rate)), b.eval(t, b.Dropout(x, keys, rate))

	wantShare := func(what string, want float64, holds func(i int) bool) {
		count := 0.0
		for i := range first {
			if holds(i) {
				count++
			}
		}
		if got := count / (rows * width); math.Abs(got-want) > 5*math.Sqrt(want*(1-want)/(rows*width)) {
			t.Errorf("%s: a share of %v, want %v", what, got, want)
		}
	}
	wantShare("dropped", rate, func(i int) bool { return first[i] == 0 })
	wantShare("scaled", 1-rate, func(i int) bool { return math.Abs(first[i]*(1-rate)-1) < 1e-15 })
	wantShare("dropped by both", rate*rate, func(i int) bool { return first[i] == 0 && second[i] == 0 })
	for what, distance := range map[string]int{"column": 1, "row": width, "example": rows / 2 * width} {
		wantShare("dropped with the next "+what, rate*rate, func(i int) bool { return first[i] == 0 && first[(i+distance)%len(first)] == 0 })
	}
}

func TestTwoAttentionsDropDifferently(t *testing.T) {
	b := newBench()
	qkv, keys := b.ones("qkv", 8, 6), b.constant("keys", autograd.Int, []float64{5}, 1)
	a := named.Attention{Batch: 1, Heads: 2, Dropout: 0.5}
	if first := b.eval(t, b.Attention(qkv, keys, a)); slices.Equal(first, b.eval(t, b.Attention(qkv, keys, a))) {
		t.Errorf("both layers give %v", first)
	}
}

func TestIgnoredTargetsCountAsZero(t *testing.T) {
	b := newBench()
	loss := b.CrossEntropy(b.ones("logits", 4, 10), b.constant("targets", autograd.Int, []float64{3, -1, 9, 0}, 2, 2))
	reference.Close(t, "loss", b.eval(t, loss)[0], 0.75*math.Log(10), 1e-15)
}

func TestTheFirstMistakeIsReported(t *testing.T) {
	for words, build := range map[string]func(b bench, x *gorgonia.Node) *gorgonia.Node{
		"linear: matmul":                 func(b bench, x *gorgonia.Node) *gorgonia.Node { return b.Linear(x, x, x) },
		"dropout: an operand is missing": func(b bench, x *gorgonia.Node) *gorgonia.Node { return b.Dropout(x, nil, 0.1) },
		"below 1": func(b bench, x *gorgonia.Node) *gorgonia.Node {
			return b.Dropout(x, b.Input("keys", autograd.Int, 2), 1)
		},
		"dropout: reshape": func(b bench, x *gorgonia.Node) *gorgonia.Node {
			return b.Dropout(x, b.Input("keys", autograd.Int, 4), 0.1)
		},
		`input "x"`: func(b bench, _ *gorgonia.Node) *gorgonia.Node { return b.Input("x", autograd.Float, 2, 3) },
	} {
		b := newBench()
		if node := b.GELU(build(b, b.ones("x", 2, 3))); node != nil || b.Err() == nil || !strings.Contains(b.Err().Error(), words) {
			t.Errorf("got %v and the error %v, want one with %q", node, b.Err(), words)
		}
	}
}
