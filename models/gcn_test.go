package models_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"thalweg/autograd"
	"thalweg/models"
)

// randomGraph has a hub, and perhaps nodes without edges. It also returns Â as a dense matrix.
func randomGraph(random *rand.Rand, nodes int) (*models.Adjacency, *mat.Dense) {
	dense := mat.NewDense(nodes, nodes, nil)
	for i := range nodes {
		for j := range i + 1 {
			if i == j || random.IntN(j+2) == 0 {
				dense.Set(i, j, 1)
				dense.Set(j, i, 1)
			}
		}
	}
	starts, neighbours, degrees := []int{0}, []int32{}, []float64{}
	for i := range nodes {
		for j, edge := range dense.RawRowView(i) {
			if edge == 1 && i != j {
				neighbours = append(neighbours, int32(j))
			}
		}
		starts, degrees = append(starts, len(neighbours)), append(degrees, floats.Sum(dense.RawRowView(i)))
	}
	dense.Apply(func(i, j int, edge float64) float64 { return edge / math.Sqrt(degrees[i]*degrees[j]) }, dense)
	return models.NewAdjacency(starts, neighbours), dense
}

func TestAnAdjacencyMultipliesLikeItsDenseMatrix(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random, nodes, width := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), rapid.IntRange(1, 40).Draw(t, "nodes"), rapid.IntRange(1, 3).Draw(t, "width")
		sparse, dense := randomGraph(random, nodes)
		x := mat.NewDense(nodes, width, nil)
		x.Apply(func(int, int, float64) float64 { return random.NormFloat64() }, x)
		var once, twice mat.Dense
		once.Mul(dense, x)
		twice.Mul(dense, &once)

		value := autograd.NewTable(autograd.Float, x.RawMatrix().Data, nodes, width)
		product := sparse.Times(value)
		gradient := autograd.Grad(product.Square().SumAll().Scale(0.5), value)[0]
		device, out := autograd.NewInterpreter(), autograd.NewVariable("out", autograd.Float, 2*nodes, width)
		program, err := device.Compile(out.Value().Assign(autograd.Join(0, product, gradient)))
		if err != nil || program.Run() != nil {
			t.Fatal(err)
		}
		got, err := autograd.ReadFloats(device, out)
		if want := append(once.RawMatrix().Data, twice.RawMatrix().Data...); err != nil || !floats.EqualApprox(got, want, 1e-12) {
			t.Fatalf("the product and the gradient are %v, want %v (%v)", got, want, err)
		}
		for _, columns := range [][]int32{nil, []int32{0, 1, 2}[:width]} {
			smoothed := sparse.Smooth(width, func(node int) ([]int32, []float64) { return columns, x.RawRowView(node) })
			if !floats.EqualApprox(smoothed, once.RawMatrix().Data, 1e-12) {
				t.Fatalf("on the host it is %v", smoothed)
			}
		}
	})
}
