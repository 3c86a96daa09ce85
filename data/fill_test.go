package data

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"thalweg/internal/testenv"
	"thalweg/internal/usage"
)

// numberedRows returns n rows whose feature and label are their index.
func numberedRows(n int) *Examples {
	e := &Examples{encoding: numericEncoding(1, []string{"a", "b"}), matrix: &Matrix{Rows: n, Cols: 1}}
	for i := range n {
		e.labels, e.matrix.Values = append(e.labels, int32(i)), append(e.matrix.Values, float64(i))
	}
	return e
}

func TestEachEpochHoldsEachExampleOnce(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		n := rapid.IntRange(1, 40).Draw(r, "examples")
		size := rapid.IntRange(1, n).Draw(r, "batch")
		cut := rapid.IntRange(0, size).Draw(r, "cut")
		e := numberedRows(n)
		b, err := e.Batches(size, rapid.Uint64().Draw(r, "seed"), false)
		check(t, err)
		var seen []int32
		for step := 0; len(seen) < 2*n; step++ {
			inputs, labels := make([]float32, size), make([]int32, size)
			Fill(b.At(step), cut, inputs[cut:], labels[cut:])
			Fill(b.At(step), 0, inputs[:cut], labels[:cut])
			if !slices.EqualFunc(inputs, labels, func(x float32, y int32) bool { return x == float32(y) }) || size == n && !slices.IsSorted(labels) {
				r.Fatal(inputs, labels)
			}
			seen = append(seen, labels...)
		}
		for epoch := range slices.Chunk(seen[:2*n], n) {
			if !slices.Equal(slices.Sorted(slices.Values(epoch)), e.labels) {
				r.Fatal(epoch)
			}
		}
	})
}

func TestTheLastEvaluationBatchIsPadded(t *testing.T) {
	e := numberedRows(5)
	inputs, labels := []float64{9, 9, 9}, []int32{9, 9, 9}
	if n := Fill(e.InOrder(), 3, inputs, labels); fmt.Sprint(n, inputs, labels) != "2 [3 4 0] [3 4 -1]" {
		t.Error(n, inputs, labels)
	}
	_, tooLarge := e.Batches(6, 0, false)
	if _, augmented := e.Batches(2, 0, true); !usage.Is(tooLarge) || !usage.Is(augmented) {
		t.Error(tooLarge, augmented)
	}
}

func TestViewsAreCropsOfThePaddedImage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		height, width, channels := rapid.IntRange(1, 7).Draw(t, "height"), rapid.IntRange(1, 7).Draw(t, "width"), rapid.IntRange(1, 4).Draw(t, "channels")
		size := height * width * channels
		pixels := rapid.SliceOfN(rapid.Byte(), size, size).Draw(t, "pixels")
		v := view{rapid.IntRange(-4, 4).Draw(t, "down"), rapid.IntRange(-4, 4).Draw(t, "right"), rapid.Bool().Draw(t, "mirrored")}
		var l levels[float64]
		l.set(&Encoding{Mean: []float64{-1, -2, -3, -4}, Deviation: []float64{1, 2, 4, 8}})
		got := slices.Repeat([]float64{99}, size)
		l.fill(got, pixels, []int{height, width, channels}, v)
		for i := range got {
			y, x, c := i/channels/width-v.down, i/channels%width-v.right, i%channels
			if v.mirrored {
				x = width - 1 - x
			}
			want := 0.0
			if y >= 0 && y < height && x >= 0 && x < width {
				want = (float64(pixels[(y*width+x)*channels+c])/255 + float64(c+1)) / float64(int(1)<<c)
			}
			if got[i] != want {
				t.Fatalf("element %d is %v, want %v", i, got[i], want)
			}
		}
	})
}

func TestAugmentationFollowsSeedStepAndExample(t *testing.T) {
	testenv.Isolate(t)
	train := mustOpenExamples(t, pictures(Demo)).Train
	batch := func(seed uint64, step int) Batch {
		b, err := train.Batches(4, seed, true)
		check(t, err)
		return b.At(step)
	}
	bySeed, byStep, byExample := map[view]bool{}, map[view]bool{}, map[view]bool{}
	for i := range 3000 {
		bySeed[batch(uint64(i), 0).view(0)], byStep[batch(0, i).view(0)], byExample[batch(0, 0).view(i)] = true, true, true
	}
	if len(bySeed) != 162 || len(byStep) != 162 || len(byExample) != 162 {
		t.Error("want all 9 x 9 x 2 views:", len(bySeed), len(byStep), len(byExample))
	}
	whole, last, labels := make([]float32, 4*3072), make([]float32, 3072), make([]int32, 4)
	b := batch(1, 7)
	if n := testing.AllocsPerRun(3, func() { Fill(b, 0, whole, labels) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
	if Fill(batch(1, 7), 3, last, labels[:1]); !slices.Equal(last, whole[3*3072:]) {
		t.Error("a part of a batch differs from the whole")
	}
}

// linearAccuracy fits ridge regression to the labels, on every stride-th
// feature, and returns the accuracy on the validation split.
func linearAccuracy(t *testing.T, d *Dataset, stride int) float64 {
	features := func(e *Examples) *mat.Dense {
		inputs, _ := contents(e)
		width := d.Features() / stride
		x := mat.NewDense(e.Len(), width+1, nil)
		for i := range e.Len() {
			row := x.RawRowView(i)
			for j := range width {
				row[j] = inputs[i*d.Features()+j*stride]
			}
			row[width] = 1
		}
		return x
	}
	x, y := features(d.Train), mat.NewDense(d.Train.Len(), len(d.Classes), nil)
	for i, label := range d.Train.Labels() {
		y.Set(i, int(label), 1)
	}
	var gram, moments, weights, scores mat.Dense
	gram.Mul(x.T(), x)
	for j := range gram.RawMatrix().Rows {
		gram.Set(j, j, gram.At(j, j)+100)
	}
	moments.Mul(x.T(), y)
	check(t, weights.Solve(&gram, &moments))
	scores.Mul(features(d.Val), &weights)
	right := 0.0
	for i, label := range d.Val.Labels() {
		if row := scores.RawRowView(i); row[label] == slices.Max(row) {
			right++
		}
	}
	return right / float64(d.Val.Len())
}

func TestDemoExamples(t *testing.T) {
	testenv.Isolate(t)
	// Stored runs resume only on the same examples, so these hashes must never change.
	for hash, o := range map[string]ExampleOptions{
		"83f9f39278f16c18": pictures(Demo),
		"f8d195479614827e": classify(Demo),
		"93c45ec0c54e0ab6": {Data: Demo, Takes: Table, Task: Regress},
	} {
		d := mustOpenExamples(t, o)
		if d.Hash[:16] != hash || !d.Generated || !strings.Contains(d.Describe(), "demo (generated)") || mustEvaluateOn(t, Demo, d).Val.Len() == 0 {
			t.Error(d.Hash, d.Describe())
		}
	}
	if accuracy := linearAccuracy(t, mustOpenExamples(t, pictures(Demo)), 13); accuracy < 0.22 || accuracy > 0.7 {
		t.Errorf("a linear model gets %.2f of the images right", accuracy)
	}
	if accuracy := linearAccuracy(t, mustOpenExamples(t, classify(Demo)), 1); accuracy < 0.75 || accuracy > 0.9 {
		t.Errorf("a linear model gets %.2f of the rows right", accuracy)
	}
	wantExamplesRefused(t, ExampleOptions{Data: Demo, Encoding: numericEncoding(3, nil)}, "not trained on the demo")
}

func TestTanhDemoStartsAtItsKnownLoss(t *testing.T) {
	testenv.Isolate(t)
	d := mustOpenExamples(t, ExampleOptions{Data: Demo, Takes: Table, Task: Regress})
	weights, err := DemoWeights()
	check(t, err)
	x, y := contents(d.Train)
	var hidden, errors mat.Dense
	hidden.Mul(mat.NewDense(512, 10, x), mat.NewDense(10, 32, weights["w1"]))
	hidden.Apply(func(_, _ int, v float64) float64 { return math.Tanh(v) }, &hidden)
	errors.Mul(&hidden, mat.NewDense(32, 1, weights["w2"]))
	errors.Sub(&errors, mat.NewDense(512, 1, y))
	const want = 0.5229212520629346 // from the reference run
	if loss := mat.Dot(errors.ColView(0), errors.ColView(0)) / 512 / 2; math.Abs(loss-want) > 1e-12 || d.Val != nil {
		t.Error(loss)
	}
}

func BenchmarkFillImages(b *testing.B) {
	testenv.Isolate(b)
	train := mustOpenExamples(b, pictures(Demo)).Train
	for _, augment := range []bool{false, true} {
		b.Run(fmt.Sprint("augment=", augment), func(b *testing.B) {
			batches, err := train.Batches(128, 0, augment)
			check(b, err)
			inputs, labels := make([]float32, 128*3072), make([]int32, 128)
			b.ReportAllocs()
			for step := 0; b.Loop(); step++ {
				Fill(batches.At(step), 0, inputs, labels)
			}
		})
	}
}
