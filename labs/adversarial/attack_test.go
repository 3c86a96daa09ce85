package adversarial

import (
	"math"
	"math/rand/v2"
	"testing"

	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/data"
	"thalweg/models"
	"thalweg/train"
)

// Against a linear model the worst input is known: each pixel goes as far as it may along the sign of its weight.
func TestTheAttackFindsTheWorstCornerOfALinearModel(t *testing.T) {
	check := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	const mean, deviation, radius = 0.25, 0.5, 0.1
	pixels, weights, want := []float64{0.5, 0.5, 0.95, 0.02}, []float64{1, -2, 3, -1}, []float64{0.6, 0.4, 1, 0}
	network, err := train.NewNetwork(autograd.NewInterpreter(), models.LogisticRegression{Features: 4, Classes: 2})
	check(err)
	for _, slot := range network.Layout.Slots() {
		if slot.Name == "fc.weight" {
			check(network.Device.Write(network.Weights, slot.Offset, tensor.New(tensor.WithBacking(weights))))
		}
	}
	a, err := newAttack(network, &data.Encoding{Kind: data.Images, Shape: []int{2, 2, 1}, Classes: []string{"a", "b"}, Mean: []float64{mean}, Deviation: []float64{deviation}}, 1)
	check(err)
	for i := range pixels {
		pixels[i] = (pixels[i] - mean) / deviation
	}
	check(a.run(tensor.New(tensor.WithBacking(pixels)), tensor.New(tensor.WithBacking([]int32{0})), strength{radius, 5}, rand.New(rand.NewPCG(1, 2))))
	got, err := autograd.ReadFloats(network.Device, a.attacked)
	check(err)
	for i, x := range got {
		if pixel := x*deviation + mean; math.Abs(pixel-want[i]) > 1e-12 {
			t.Errorf("pixel %d is %v, want %v", i, pixel, want[i])
		}
	}
}
