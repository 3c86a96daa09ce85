package cpu_test

import (
	"fmt"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/cpu"
	"thalweg/internal/usage"
)

func TestTheEnvironmentCapsTheInstructionSet(t *testing.T) {
	for _, set := range cpu.InstructionSets() {
		t.Setenv("TRAIN_CPU", string(set))
		if best, err := cpu.Best(); best != set || err != nil {
			t.Errorf("TRAIN_CPU=%s gives %q, %v", set, best, err)
		}
	}
	t.Setenv("TRAIN_CPU", "sse9")
	if _, err := cpu.Best(); !usage.Is(err) || !strings.Contains(err.Error(), "sse9") {
		t.Errorf("an unknown name gives %v", err)
	}
}

func TestOpenRefuses(t *testing.T) {
	for want, options := range map[string]cpu.Options{
		"no bf16 arithmetic": {InstructionSet: cpu.Portable, Precision: autograd.BF16, Threads: 1},
		"0 threads":          {InstructionSet: cpu.Portable, Precision: autograd.F32},
		`not run "sse9"`:     {InstructionSet: "sse9", Precision: autograd.F32, Threads: 1},
	} {
		if _, err := cpu.Open(options); !usage.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gives %v, want a usage error with %q", options, err, want)
		}
	}
}

func TestAProgramTooLargeIsRefusedAndHarmsNothing(t *testing.T) {
	device := opener(t, cpu.Options{InstructionSet: cpu.InstructionSets()[0], Precision: autograd.F32, Threads: 2})()
	small := autograd.NewVariable("small", autograd.Float, 3)
	count, err := device.Compile(small.Value().Assign(small.Value().Shift(1)))
	if err != nil {
		t.Fatal(err)
	}
	huge := autograd.NewVariable("huge", autograd.Float, 1<<20, 1<<22).Value()
	if _, err := device.Compile(huge.Assign(huge.Exp())); !usage.Is(err) || !strings.Contains(err.Error(), "16 TiB") {
		t.Errorf("got %v, want a refusal with the size", err)
	}
	got := tensor.New(tensor.Of(tensor.Float32), tensor.WithShape(3))
	if count.Run() != nil || device.Read(small, 0, got) != nil || got.Float32s()[2] != 1 {
		t.Errorf("the earlier program gives %v", got)
	}
	if err := device.Close(); err != nil {
		t.Fatal(err)
	}
	if count.Run() == nil || device.Read(small, 0, got) == nil {
		t.Error("a closed device goes on without an error")
	}
}

func Example() {
	set, _ := cpu.Best()
	device, _ := cpu.Open(cpu.Options{InstructionSet: set, Precision: autograd.F64, Threads: 1})
	defer device.Close()

	// Newton's method for the square root of 2.
	x := autograd.NewVariable("x", autograd.Float, 1)
	f := x.Value().Square().Shift(-2)
	step, _ := device.Compile(x.Value().Assign(x.Value().Sub(f.Div(autograd.Grad(f, x.Value())[0]))))
	host := tensor.New(tensor.WithBacking([]float64{1}))
	_ = device.Write(x, 0, host)
	for range 5 {
		_ = step.Run()
	}
	_ = device.Read(x, 0, host)
	fmt.Printf("%.12f\n", host.Float64s())
	// Output: [1.414213562373]
}
