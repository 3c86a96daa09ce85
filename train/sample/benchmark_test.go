package sample_test

import (
	"io"
	"runtime"
	"testing"

	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/cpu"
	"thalweg/models"
	"thalweg/train/sample"
)

func BenchmarkWrite(b *testing.B) {
	model, set := models.TinyStories10M(), must(cpu.Best())
	layout := must(autograd.NewLayout(model.Parameters()))
	for _, precision := range []autograd.Precision{autograd.F32, autograd.BF16} {
		b.Run(string(precision), func(b *testing.B) {
			if !set.Supports(precision) {
				b.Skipf("%s lacks %s", set, precision)
			}
			device := must(cpu.Open(cpu.Options{InstructionSet: set, Precision: precision, Threads: runtime.GOMAXPROCS(0)}))
			defer device.Close()
			weights := layout.NewVariable("weights")
			for _, slot := range layout.Slots() {
				numbers := tensor.New(tensor.Of(tensor.Float32), tensor.WithShape(slot.Shape...))
				model.Initialize(slot.Parameter, 0, numbers)
				check(b, device.Write(weights, slot.Offset, numbers))
			}
			sampler, tokens := must(sample.New(device, model, layout, weights, bytewise())), 0
			for b.Loop() {
				tokens += must(sampler.Write(b.Context(), io.Discard, "a", sample.Options{Tokens: 200, TopP: 1}))
			}
			b.ReportMetric(float64(tokens)/b.Elapsed().Seconds(), "tokens/s")
		})
	}
}
