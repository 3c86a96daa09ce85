package named_test

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"thalweg/autograd"
	"thalweg/autograd/internal/derivtest"
	"thalweg/autograd/named"
)

// Properties see the same cases on every run, unless -rapid.seed says otherwise.
var _ = flag.Set("rapid.seed", "1")

func newBench(t *rapid.T) *derivtest.Bench { return derivtest.New(t, rapid.Uint64().Draw(t, "seed")) }

func extent(t *rapid.T, name string, most int) int { return rapid.IntRange(1, most).Draw(t, name) }

// checkDerivatives holds a hand-written Backward to the derivative of its Forward, to second order.
func checkDerivatives(b *derivtest.Bench, y *autograd.Value, inputs ...*autograd.Value) {
	outs, weight := []*autograd.Value{y}, b.Input(y.Shape()...)
	expanded := autograd.Expand(outs, func(autograd.Definition) bool { return false })[0]
	grads := autograd.PullBack(y, weight, inputs...)
	b.Same("Expand", b.Eval(expanded), b.Eval(y), 0)
	b.Same("Backward", b.Eval(grads...), b.Eval(autograd.PullBack(expanded, weight, inputs...)...), 1e-12)
	b.CheckDifferences(append(grads, y), inputs)
	b.CheckAdjoint(outs, inputs)
	b.CheckHessian(outs, inputs)
}

func TestLayerNorm(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const epsilon = 0.01
		b, width := newBench(t), extent(t, "width", 9)
		x, gain, bias := b.Input(2, extent(t, "rows", 4), width), b.Input(width), b.Input(width)
		want, gains, biases := b.Eval(x), b.Eval(gain), b.Eval(bias)
		for row := range slices.Chunk(want, width) {
			mean := stat.Mean(row, nil)
			variance := stat.Moment(2, row, nil)
			for i := range row {
				row[i] = (row[i]-mean)/math.Sqrt(variance+epsilon)*gains[i] + biases[i]
			}
		}
		y := named.LayerNorm(x, gain, bias, epsilon)
		b.Same("values", b.Eval(y), want, 1e-13)
		checkDerivatives(b, y, x, gain, bias)
	})
}

func TestCrossEntropy(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b, rows, classes := newBench(t), extent(t, "rows", 4), extent(t, "classes", 9)
		x, targets := b.Input(2, rows, classes), b.Indices(-1, classes, 2, rows)
		for _, logits := range []*autograd.Value{x, x.Scale(1000)} {
			numbers, want := b.Eval(logits), make([]float64, 2*rows)
			for i, target := range b.Eval(targets) {
				if row := numbers[i*classes:][:classes]; target >= 0 {
					want[i] = floats.LogSumExp(row) - row[int(target)]
				}
			}
			b.Same("values", b.Eval(named.CrossEntropy(logits, targets)), want, 1e-12)
		}
		checkDerivatives(b, named.CrossEntropy(x, targets), x)
	})
}

func TestGELU(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := newBench(t)
		x := b.Input(extent(t, "size", 9))
		want := b.Eval(x.Scale(3))
		for i, x := range want {
			want[i] = x / 2 * (1 + math.Tanh(math.Sqrt(2/math.Pi)*(x+0.044715*x*x*x)))
		}
		y := named.GELU{}.Apply(x.Scale(3))
		b.Same("values", b.Eval(y), want, 1e-14)
		checkDerivatives(b, y, x)
	})
}

func TestBatchNorm(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const epsilon = 0.01
		b, rows, channels := newBench(t), extent(t, "rows", 4), extent(t, "channels", 4)
		x, gain, bias := b.Input(2, rows, channels), b.Input(channels), b.Input(channels)
		y, mean, variance := named.BatchNorm(x, gain, bias, epsilon)
		byChannel := x.Reshape(2*rows, channels).T()
		var means, variances []float64
		for channel := range slices.Chunk(b.Eval(byChannel), 2*rows) {
			means, variances = append(means, stat.Mean(channel, nil)), append(variances, stat.Moment(2, channel, nil))
		}
		want := named.LayerNorm(byChannel, gain.Reshape(channels, 1), bias.Reshape(channels, 1), epsilon).T()
		b.Same("values", b.Eval(y, mean, variance), slices.Concat(b.Eval(want), means, variances), 1e-13)
		checkDerivatives(b, y, x, gain, bias)
	})
}

func TestMaxPool(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b, size := newBench(t), extent(t, "size", 3)
		height, width := size-1+extent(t, "height", 4), size-1+extent(t, "width", 4)
		x := b.Input(2, height, width, 3)
		squares := x.Slice(1, 0, height/size*size).Slice(2, 0, width/size*size).Reshape(2, height/size, size, width/size, size, 3)
		y := named.MaxPool(x, size)
		b.Same("values", b.Eval(y), b.Eval(squares.MaxOver(2, 4)), 0)
		weight := b.Input(y.Shape()...)
		want := autograd.PullBack(squares.MaxOver(2, 4).Reshape(y.Shape()...), weight, x)
		b.Same("Backward", b.Eval(autograd.PullBack(y, weight, x)...), b.Eval(want...), 0)
		b.CheckAdjoint([]*autograd.Value{y}, []*autograd.Value{x})
	})
}

func TestConvolutionDerivatives(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		side := func(name string) int { return rapid.IntRange(-1, 2).Draw(t, name) }
		w := autograd.Window{Stride: extent(t, "stride", 3), Top: side("top"), Bottom: side("bottom"), Left: side("left"), Right: side("right")}
		b, channels := newBench(t), extent(t, "channels", 2)
		x := b.Input(2, 4+extent(t, "height", 2), 4+extent(t, "width", 2), channels)
		filters := b.Input(extent(t, "filter height", 3), extent(t, "filter width", 3), channels, 2)
		checkDerivatives(b, x.Convolve(filters, w), x, filters)
	})
}

// plainAttention is the definition in loops. Keep is each weight's factor under dropout.
func plainAttention(qkv []float64, batch, heads, time, depth int, keep func(sequence, head, query, key int) float64) []float64 {
	out := make([]float64, batch*time*heads*depth)
	for sequence := range batch {
		for head := range heads {
			at := func(part, position int) []float64 {
				return qkv[(((sequence*time+position)*3+part)*heads+head)*depth:][:depth]
			}
			for query := range time {
				scores := make([]float64, query+1)
				for key := range scores {
					scores[key] = floats.Dot(at(0, query), at(1, key)) / math.Sqrt(float64(depth))
				}
				mixed := out[((sequence*time+query)*heads+head)*depth:][:depth]
				for key, score := range scores {
					floats.AddScaled(mixed, math.Exp(score-floats.LogSumExp(scores))*keep(sequence, head, query, key), at(2, key))
				}
			}
		}
	}
	return out
}

func TestAttention(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b, time, depth := newBench(t), extent(t, "time", 6), extent(t, "depth", 4)
		a := named.Attention{Batch: extent(t, "batch", 3), Heads: extent(t, "heads", 3), Dropout: rapid.SampledFrom([]float64{0, 0.25}).Draw(t, "dropout")}
		qkv, keys := b.Input(a.Batch*time, 3*a.Heads*depth), b.Indices(0, 1<<autograd.HashBits, a.Batch)
		keep := func(sequence, head, query, key int) float64 {
			h := b.Eval(keys)[sequence]
			for _, counter := range []int{head, query, key} {
				h = autograd.Hash.Eval(h, float64(counter), 0)
			}
			if h < a.Dropout*(1<<autograd.HashBits) {
				return 0
			}
			return 1 / (1 - a.Dropout)
		}
		y := a.Apply(qkv, keys)
		b.Same("values", b.Eval(y), plainAttention(b.Eval(qkv), a.Batch, a.Heads, time, depth, keep), 1e-13)
		checkDerivatives(b, y, qkv)
	})
}

// A fast path may cut the queries at any position.
func TestBlocksAddUpToTheWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const time, depth = 7, 3
		b, cut := newBench(t), extent(t, "cut", time-1)
		whole := named.Block{Q: b.Input(time, depth), K: b.Input(time, depth), V: b.Input(time, depth), Dropout: 0.25, RandomKey: b.Indices(0, 1000, 1, 1)}
		block := func(queries, keys [2]int) named.Block {
			part := whole
			part.FirstQuery, part.Q = queries[0], whole.Q.Slice(0, queries[0], queries[1])
			part.FirstKey, part.K, part.V = keys[0], whole.K.Slice(0, keys[0], keys[1]), whole.V.Slice(0, keys[0], keys[1])
			return part
		}
		early, late := [2]int{0, cut}, [2]int{cut, time}
		mixed, normalizer := whole.Mix()
		first, _ := block(early, early).Mix()
		second, _ := block(late, [2]int{0, time}).Mix()
		b.Same("mixed", b.Eval(first, second), b.Eval(mixed), 1e-14)

		grad := b.Input(time, depth)
		sums := slices.Repeat([]*autograd.Value{autograd.Const(0)}, 3)
		for _, part := range [][2][2]int{{early, early}, {late, early}, {late, late}} {
			queries, keys := part[0], part[1]
			rows := func(x *autograd.Value) *autograd.Value { return x.Slice(0, queries[0], queries[1]) }
			dq, dk, dv := block(queries, keys).Gradients(rows(normalizer), rows(grad), rows(named.MeanGradient(mixed, grad)))
			sums[0] = sums[0].Add(dq.Pad(0, queries[0], time-queries[1], 0))
			sums[1] = sums[1].Add(dk.Pad(0, keys[0], time-keys[1], 0))
			sums[2] = sums[2].Add(dv.Pad(0, keys[0], time-keys[1], 0))
		}
		b.Same("gradients", b.Eval(sums...), b.Eval(autograd.PullBack(mixed, grad, whole.Q, whole.K, whole.V)...), 1e-13)
	})
}

func TestMistakesGiveErrors(t *testing.T) {
	x, bad := autograd.NewVariable("x", autograd.Float, 4, 6).Value(), autograd.Invalid("the cause")
	dropping := named.Attention{Batch: 2, Heads: 1, Dropout: 0.5}
	for i, c := range []struct {
		value *autograd.Value
		want  string
	}{
		{named.Attention{}.Apply(x, nil), "attention"},
		{named.Attention{Batch: 3, Heads: 1}.Apply(x, nil), "3 sequences"},
		{named.Attention{Batch: 2, Heads: 4}.Apply(x, nil), "4 heads"},
		{named.Attention{Batch: 1, Heads: 1}.Apply(x.Reshape(24), nil), "attention"},
		{named.Attention{Batch: 2, Heads: 1, Dropout: 1}.Apply(x, autograd.Range(2)), "dropout"},
		{dropping.Apply(x, nil), "random key"},
		{dropping.Apply(x, autograd.Range(3)), "reshape"},
		{dropping.Apply(x, bad), "the cause"},
		{dropping.Apply(bad, nil), "the cause"},
		{named.LayerNorm(x, x.T(), x, 1e-5), "broadcast"},
		{named.LayerNorm(x.SumAll(), x, x, 1e-5), "no axis"},
		{named.LayerNorm(bad, x, x, 1e-5), "the cause"},
		{named.CrossEntropy(x, autograd.Range(5)), "reshape"},
		{named.CrossEntropy(bad, autograd.Range(4)), "the cause"},
		{named.CrossEntropy(x, bad), "the cause"},
	} {
		if !strings.Contains(fmt.Sprint(c.value.Err()), c.want) {
			t.Errorf("case %d: got %v, want an error about %q", i, c.value, c.want)
		}
	}
}
