package optimizers_test

import (
	"fmt"
	"testing"

	"thalweg/autograd"
	"thalweg/cpu"
	"thalweg/optimizers"
)

// BenchmarkStep times the norm and the updates on the shapes of a 10M-parameter transformer.
func BenchmarkStep(b *testing.B) {
	const layers, width = 5, 384
	parameters := []autograd.Parameter{
		parameter("embeddings", autograd.Outer, 4096+256, width),
		parameter("gains", autograd.Gain, 11, width),
		parameter("biases", autograd.Bias, 56, width),
	}
	for i := range 4 * layers {
		shape := [][]int{{width, 3 * width}, {width, width}, {width, 4 * width}, {4 * width, width}}[i%4]
		parameters = append(parameters, parameter(fmt.Sprint(i), autograd.Hidden, shape...))
	}
	set, precision := cpu.InstructionSets()[0], autograd.F32
	if set.Supports(autograd.BF16) {
		precision = autograd.BF16
	}
	measure := func(name, rule string, do func(r *rig) error) {
		b.Run(name, func(b *testing.B) {
			r := newRig(b, openCPU(b, set, precision), optimizers.Settings{Rule: everyRule(0.1)[rule], Clip: 1}, []float64{0}, parameters...)
			r.step(1e-3, normals(0, r.gradient.Value().Size())...)
			b.ReportAllocs()
			for b.Loop() {
				must(b, do(r))
			}
		})
	}
	measure("norm", "sgd", func(r *rig) error {
		_, err := r.GradientNorm()
		return err
	})
	for _, rule := range []string{"sgd", "adamw", "lars", "muon"} {
		measure(rule, rule, func(r *rig) error { return r.Update(1, 1e-3, 1) })
	}
}
