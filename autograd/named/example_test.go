package named_test

import (
	"fmt"

	"thalweg/autograd"
	"thalweg/autograd/named"
)

// Equal logits over four classes cost log 4. A negative target is ignored.
func ExampleCrossEntropy() {
	targets := autograd.NewTable(autograd.Int, []float64{2, -1}, 2)
	losses, _ := autograd.NewInterpreter().Eval(named.CrossEntropy(autograd.Const(0, 2, 4), targets))
	fmt.Printf("%.4f\n", losses)
	// Output: [1.3863 0.0000]
}

// With equal scores, each position averages the values up to its own.
func ExampleAttention() {
	qkv := autograd.NewTable(autograd.Float, []float64{
		0, 0, 2,
		0, 0, 4,
		0, 0, 9,
	}, 3, 3)
	fmt.Println(autograd.NewInterpreter().Eval(named.Attention{Batch: 1, Heads: 1}.Apply(qkv, nil)))
	// Output: [2 3 5] <nil>
}

func ExampleLayerNorm() {
	x := autograd.NewTable(autograd.Float, []float64{10, 30}, 2)
	fmt.Println(autograd.NewInterpreter().Eval(named.LayerNorm(x, autograd.Const(2), autograd.Const(1), 0)))
	// Output: [-1 3] <nil>
}
