package conformance

import (
	"fmt"
	"slices"

	"thalweg/autograd"
	"thalweg/autograd/internal/randomgraph"
)

// The last seeds draw values large enough to be shared among threads.
const seeds, largeSeeds = 250, 10

// graphs takes the seeds in turn through values, gradients, tangents, Hessian
// products and updates in place.
func graphs() section {
	s := section{name: "graphs"}
	for seed := range seeds {
		s.add(fmt.Sprint("seed=", seed), func(t *trial) {
			g := randomgraph.Generator{IntN: t.IntN, Input: t.input, Indices: t.indices, Limit: 1200}
			if seed >= seeds-largeSeeds {
				g.Limit = 40000
			}
			switch seed % 5 {
			case 0:
				outputs, _ := g.Graph(14)
				t.check(outputs...)
			case 1:
				outputs, inputs := g.Graph(8)
				t.check(slices.Concat(outputs, t.gradients(outputs, inputs))...)
			case 2:
				outputs, inputs := g.Graph(8)
				t.check(autograd.Tangents(outputs, inputs, t.like(inputs))...)
			case 3:
				outputs, inputs := g.Graph(5)
				t.check(autograd.Tangents(t.gradients(outputs, inputs), inputs, t.like(inputs))...)
			case 4:
				outputs, inputs := g.Graph(6)
				var descent []autograd.Assignment
				for i, grad := range t.gradients(outputs, inputs) {
					descent = append(descent, inputs[i].Assign(inputs[i].Sub(grad.Scale(0.125))))
				}
				p := t.compile(descent...)
				t.run(p, p)
			}
		})
	}
	return s
}

// gradients are those of a randomly weighted sum of the outputs.
func (t *trial) gradients(outputs, inputs []*autograd.Value) []*autograd.Value {
	loss := autograd.Const(0)
	for i, weight := range t.like(outputs) {
		loss = loss.Add(outputs[i].Mul(weight).SumAll())
	}
	return autograd.Grad(loss, inputs...)
}

// like declares an input in the shape of each value.
func (t *trial) like(values []*autograd.Value) (inputs []*autograd.Value) {
	for _, x := range values {
		inputs = append(inputs, t.input(x.Shape()...))
	}
	return inputs
}
