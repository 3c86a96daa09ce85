package sharpness_test

import (
	"cmp"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/cpu"
	"thalweg/models"
	"thalweg/train/sharpness"
)

// initialized is a problem on a model's first weights and a random batch.
func initialized(b testing.TB, model models.Model, batch int) sharpness.Problem {
	device := openWith(b, cpu.Options{InstructionSet: must(cpu.Best()), Precision: autograd.F32, Threads: runtime.GOMAXPROCS(0)})
	p := newProblem(device, model.Parameters()...)
	for _, slot := range p.Layout.Slots() {
		numbers := tensor.New(tensor.Of(tensor.Float32), tensor.WithShape(slot.Shape...))
		model.Initialize(slot.Parameter, 0, numbers)
		check(b, device.Write(p.Weights, slot.Offset, numbers))
	}
	random := rand.New(rand.NewPCG(0, 0))
	for _, input := range lower(&p, model, batch, true) {
		numbers := make([]float64, input.Value().Size())
		for i := range numbers {
			numbers[i] = float64(random.IntN(10))
		}
		write(b, device, input, numbers)
	}
	return p
}

// BenchmarkProduct times products within a search, arithmetic on the vectors
// excluded. With -v it lists the slowest steps.
func BenchmarkProduct(b *testing.B) {
	for _, c := range []struct {
		name, unit     string
		model          models.Model
		batch, perItem int
	}{
		{"transformer-1", "tokens/s", models.TinyStories10M(), 1, 256},
		{"transformer-8", "tokens/s", models.TinyStories10M(), 8, 256},
		{"cnn-128", "images/s", models.CIFAR10(), 128, 1},
	} {
		b.Run(c.name, func(b *testing.B) {
			p := initialized(b, c.model, c.batch)
			prepare, multiply, in, _ := must(sharpness.New(p)).Product()
			// Writing the direction makes the device pack it anew, as in a search.
			turn := must(p.Device.Compile(in.Value().Assign(p.Weights.Value())))
			check(b, cmp.Or(prepare.Run(), turn.Run(), multiply.Run()))
			for b.Loop() {
				check(b, cmp.Or(turn.Run(), multiply.Run()))
			}
			b.ReportMetric(float64(b.N*c.batch*c.perItem)/b.Elapsed().Seconds(), c.unit)
			b.ReportMetric(p.Device.(*cpu.Device).Peak()/1e9, "peak-GFLOP/s")
			if testing.Verbose() {
				check(b, turn.Run())
				logProfile(b, must(multiply.(autograd.Profiler).Profile()))
			}
		})
	}
}

func logProfile(b *testing.B, steps []autograd.StepTime) {
	var kinds []autograd.StepTime
	for _, step := range steps {
		if i := slices.IndexFunc(kinds, func(s autograd.StepTime) bool { return s.Name == step.Name }); i >= 0 {
			kinds[i].Seconds, kinds[i].FLOPs = kinds[i].Seconds+step.Seconds, kinds[i].FLOPs+step.FLOPs
		} else {
			kinds = append(kinds, step)
		}
	}
	slices.SortFunc(kinds, func(x, y autograd.StepTime) int { return cmp.Compare(y.Seconds, x.Seconds) })
	for _, s := range kinds[:min(len(kinds), 50)] {
		b.Logf("%7.1f ms %4.0f GFLOP/s  %s", 1e3*s.Seconds, s.FLOPs/s.Seconds/1e9, s.Name)
	}
}

// BenchmarkMeasure times a whole measurement of 17 products.
func BenchmarkMeasure(b *testing.B) {
	p := initialized(b, models.TinyStories10M(), 1)
	probe, ones := must(sharpness.New(p)), p.Layout.NewVariable("preconditioner")
	check(b, must(p.Device.Compile(ones.Value().Assign(autograd.Const(1)))).Run())
	for b.Loop() {
		must(probe.Measure(b.Context(), sharpness.Options{Method: sharpness.Lanczos, Top: 1, Products: 8, PreconditionedProducts: 8}, ones))
	}
}
