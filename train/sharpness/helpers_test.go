package sharpness_test

import (
	"fmt"
	"testing"

	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/cpu"
	"thalweg/train/sharpness"
)

var methods = []sharpness.Method{sharpness.Lanczos, sharpness.Power}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, precision autograd.Precision) autograd.Device {
	return openWith(t, cpu.Options{InstructionSet: must(cpu.Best()), Precision: precision, Threads: 2})
}

func openWith(t testing.TB, options cpu.Options) autograd.Device {
	device := must(cpu.Open(options))
	t.Cleanup(func() { check(t, device.Close()) })
	return device
}

// onEveryDevice runs a test on each instruction set, in both precisions.
func onEveryDevice(t *testing.T, test func(*testing.T, autograd.Device)) {
	for _, set := range cpu.InstructionSets() {
		for _, precision := range []autograd.Precision{autograd.F32, autograd.F64} {
			t.Run(fmt.Sprint(set, "-", precision), func(t *testing.T) {
				t.Parallel()
				test(t, openWith(t, cpu.Options{InstructionSet: set, Precision: precision, Threads: 1}))
			})
		}
	}
}

// byPrecision picks a tolerance.
func byPrecision(device autograd.Device, f64, f32 float64) float64 {
	if device.Precision() == autograd.F64 {
		return f64
	}
	return f32
}

func write(t testing.TB, device autograd.Device, v *autograd.Variable, numbers []float64) {
	t.Helper()
	check(t, device.Write(v, 0, tensor.New(tensor.WithBacking(numbers))))
}

func read(t testing.TB, device autograd.Device, v *autograd.Variable) []float64 {
	t.Helper()
	numbers := make([]float64, v.Value().Size())
	check(t, device.Read(v, 0, tensor.New(tensor.WithBacking(numbers))))
	return numbers
}

// newProblem lacks only its loss.
func newProblem(device autograd.Device, parameters ...autograd.Parameter) sharpness.Problem {
	layout := must(autograd.NewLayout(parameters))
	p := sharpness.Problem{Device: device, Source: device, Layout: layout, Weights: layout.NewVariable("weights")}
	for _, slot := range layout.Slots() {
		p.Slots = append(p.Slots, slot.In(p.Weights.Value()))
	}
	return p
}

// quadratic has a diagonal Hessian, which the returned variable holds, and weights of 1.
func quadratic(t testing.TB, device autograd.Device, diagonal ...float64) (sharpness.Problem, *autograd.Variable) {
	p := newProblem(device, autograd.Parameter{Name: "w", Shape: autograd.Shape{len(diagonal)}})
	curvatures := p.Layout.NewVariable("curvatures")
	write(t, device, curvatures, diagonal)
	check(t, must(device.Compile(p.Weights.Value().Assign(autograd.Const(1)))).Run())
	p.Loss = p.Slots[0].Square().Mul(curvatures.Value()).SumAll().Scale(0.5)
	return p, curvatures
}

func probeOf(t testing.TB, device autograd.Device, diagonal ...float64) *sharpness.Probe {
	p, _ := quadratic(t, device, diagonal...)
	return must(sharpness.New(p))
}

func values(found []sharpness.Eigenvalue) (numbers []float64) {
	for _, e := range found {
		numbers = append(numbers, e.Value)
	}
	return numbers
}
