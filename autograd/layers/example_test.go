package layers_test

import (
	"fmt"

	"gorgonia.org/gorgonia"

	"thalweg/autograd"
	"thalweg/autograd/layers"
)

func ExampleBuilder() {
	net := layers.NewBuilder(gorgonia.NewGraph())
	x := net.Input("x", autograd.Float, 32, 20)
	hidden := net.GELU(net.Linear(x, net.Input("weight", autograd.Float, 20, 64), net.Input("bias", autograd.Float, 64)))
	// A layer of one's own is its formula.
	hidden = net.Define("rms norm", func(in []*autograd.Value) *autograd.Value {
		return in[0].Div(in[0].Square().Mean(-1).Shift(1e-6).Sqrt())
	}, hidden)
	logits := net.Unembedding(hidden, net.Input("classes", autograd.Float, 10, 64))
	fmt.Println(logits.Shape(), net.Err())
	// Output: (32, 10) <nil>
}
