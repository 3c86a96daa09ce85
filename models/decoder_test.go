package models_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/cpu"
	"thalweg/internal/reference"
	"thalweg/models"
)

// decode reads sequences of the model's context, one token at a time, and returns all logits.
func (l loaded) decode(t *testing.T, model models.GPT, tokens []int32) (all []float64) {
	decoder := must(model.Decoder(l.layout, l.weights.Value()))
	logits := autograd.NewVariable("logits", autograd.Float, 1, model.Vocab)
	step := must(l.Compile(append(decoder.Remember, logits.Value().Assign(decoder.Logits))...))
	forget := must(l.Compile(decoder.Forget...))
	for i, token := range tokens {
		if i%model.Context == 0 {
			check(t, forget.Run())
		}
		l.write(t, decoder.Token, token)
		l.write(t, decoder.Position, int32(i%model.Context))
		check(t, step.Run())
		all = append(all, l.read(t, logits)...)
	}
	return all
}

func TestDecoderMatchesPyTorchsFullPass(t *testing.T) {
	eachDevice(t, func(t *testing.T, device autograd.Device, tolerance float64) {
		l := load(t, device)
		got := l.decode(t, tiny, reference.Values[int32](t, l.tensors["tokens"]))
		wantClose(t, "logits", got, reference.Values[float64](t, l.tensors["logits"]), tolerance)
	})
}

func TestDecoderMatchesTheFullPassAtOddSizes(t *testing.T) {
	for _, model := range []models.GPT{
		{Layers: 1, Width: 1, Heads: 1, Context: 1, Vocab: 1},
		{Layers: 2, Width: 3, Heads: 3, Context: 2, Vocab: 2},
		{Layers: 1, Width: 17, Heads: 1, Context: 1, Vocab: 33},
		{Layers: 3, Width: 35, Heads: 5, Context: 67, Vocab: 19},
	} {
		t.Run(fmt.Sprint(model), func(t *testing.T) {
			device := must(cpu.Open(cpu.Options{InstructionSet: cpu.InstructionSets()[0], Precision: autograd.F64, Threads: 2}))
			defer device.Close()
			l := loaded{Device: device, layout: must(autograd.NewLayout(model.Parameters()))}
			l.weights = l.layout.NewVariable("weights")
			random := rand.New(rand.NewPCG(1, 2))
			weights, tokens := make([]float64, l.layout.Size()), make([]int32, 2*model.Context)
			for i := range weights {
				weights[i] = 0.4 * random.NormFloat64()
			}
			for i := range tokens {
				tokens[i] = random.Int32N(int32(model.Vocab))
			}
			check(t, l.Write(l.weights, 0, tensor.New(tensor.WithBacking(weights))))
			full := must(must(model.Graph(2, false)).Lower(l.layout, l.weights.Value()))
			l.write(t, full.Inputs[0], tokens...)
			wantClose(t, "logits", l.decode(t, model, tokens), l.eval(t, full.Logits)[0], 1e-10)
		})
	}
}
