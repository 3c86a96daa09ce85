package cuda_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"thalweg/autograd"
	"thalweg/autograd/named"
)

// The reference networks fit in one tile. These shapes take several, with ragged
// ends and 16-byte copies, through the T4's instructions and the checking cards.
func TestReferenceTensorCoreKernelsOverSeveralTiles(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	table := func(shape ...int) *autograd.Value {
		numbers := make([]float64, autograd.Shape(shape).Size())
		for i := range numbers {
			numbers[i] = math.Round(16*random.NormFloat64()) / 16 // exact in 16 bits
		}
		return autograd.NewTable(autograd.Float, numbers, shape...)
	}
	qkv, images, filters := table(90, 3*32), table(3, 10, 10, 8), table(3, 3, 8, 40)
	mixed := named.Attention{Batch: 1, Heads: 1, Dropout: 0.25}.Apply(qkv, autograd.NewTable(autograd.Int, []float64{5}, 1))
	features := images.Convolve(filters, autograd.Window{Stride: 1, Top: 1, Bottom: 1, Left: 1, Right: 1})
	values := append(autograd.PullBack(features, table(features.Shape()...), images, filters), features,
		mixed, autograd.PullBack(mixed, table(mixed.Shape()...), qkv)[0])
	var want [][]float64
	for _, m := range modes(t, true) {
		for _, value := range values[len(want):] {
			want = append(want, must(autograd.NewInterpreter().Eval(value)))
		}
		if m.Precision.Narrows() {
			t.Run(m.name, func(t *testing.T) {
				n := network{Device: open(t, m.Options), t: t}
				for i, got := range evaluate(t, n, values...) {
					n.compare(values[i].String(), got, want[i])
				}
			})
		}
	}
}
