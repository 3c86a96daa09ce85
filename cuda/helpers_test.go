package cuda_test

import (
	"fmt"
	"testing"

	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/cuda"
	"thalweg/cuda/internal/driver/drivertest"
)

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

// store assigns each value to a variable of its own.
func store(values ...*autograd.Value) (assignments []autograd.Assignment) {
	for _, value := range values {
		assignments = append(assignments, autograd.NewVariable("result", autograd.Float, value.Shape()...).Value().Assign(value))
	}
	return assignments
}

// mode is a card and a precision.
type mode struct {
	name string
	cuda.Options
}

// modes lists each precision of a real card. The host driver's cards are listed
// in both orders of their warps. For a short test it also lists the T4, and the
// cards that check every access.
func modes(t *testing.T, short bool) (all []mode) {
	add := func(name string, ordinal int, precisions ...autograd.Precision) {
		for _, precision := range precisions {
			all = append(all, mode{fmt.Sprint(name, ",", precision), cuda.Options{Ordinal: ordinal, Precision: precision}})
		}
	}
	first := cuda.Card(drivertest.Devices(t)[0])
	if !first.Simulated {
		add(fmt.Sprint("sm_", first.Capability), 0, first.Precisions()...)
		return all
	}
	for _, order := range []string{"", ",reversed"} {
		add("sm_80"+order, drivertest.Host(t, "sm_80"+order), first.Precisions()...)
	}
	if short {
		add("sm_80,checked", drivertest.Host(t, "sm_80,checked"), autograd.BF16, autograd.F32)
		for _, name := range []string{"sm_75", "sm_75,reversed", "sm_75,checked"} {
			add(name, drivertest.Host(t, name), autograd.F16)
		}
	}
	return all
}

func open(t *testing.T, options cuda.Options) *cuda.Device {
	device, err := cuda.Open(options)
	check(t, err)
	t.Cleanup(func() { check(t, device.Close()) })
	return device
}

// openFirst opens the first card, or skips the test.
func openFirst(t *testing.T, precision autograd.Precision) *cuda.Device {
	drivertest.Devices(t)
	return open(t, cuda.Options{Precision: precision})
}

func write(t *testing.T, device autograd.Device, v *autograd.Variable, numbers ...float64) {
	t.Helper()
	check(t, device.Write(v, 0, tensor.New(tensor.WithBacking(numbers))))
}

func read(t *testing.T, device autograd.Device, v *autograd.Variable) []float64 {
	t.Helper()
	numbers := make([]float64, v.Value().Size())
	check(t, device.Read(v, 0, tensor.New(tensor.WithBacking(numbers))))
	return numbers
}

// evaluate computes values in one program.
func evaluate(t *testing.T, device autograd.Device, values ...*autograd.Value) (results [][]float64) {
	t.Helper()
	assignments := store(values...)
	program, err := device.Compile(assignments...)
	check(t, err)
	check(t, program.Run())
	for _, a := range assignments {
		results = append(results, read(t, device, must(a.Variable())))
	}
	return results
}
