package cpu_test

import (
	"fmt"
	"testing"

	"thalweg/autograd"
	"thalweg/autograd/conformance"
	"thalweg/cpu"
)

func opener(t testing.TB, options cpu.Options) func() autograd.Device {
	return func() autograd.Device {
		device, err := cpu.Open(options)
		if err != nil {
			t.Fatal(err)
		}
		return device
	}
}

// eachMode runs a test for every instruction set and precision that the machine has.
func eachMode(t *testing.T, test func(*testing.T, cpu.Options)) {
	for _, set := range cpu.InstructionSets() {
		for _, precision := range []autograd.Precision{autograd.BF16, autograd.F32, autograd.F64} {
			// AVX512F generates the same code as AVX512 in every precision that it has.
			if set.Supports(precision) && set != cpu.AVX512F {
				t.Run(fmt.Sprint(set, "-", precision), func(t *testing.T) {
					test(t, cpu.Options{InstructionSet: set, Precision: precision, Threads: 2})
				})
			}
		}
	}
}

func TestConformance(t *testing.T) {
	eachMode(t, func(t *testing.T, options cpu.Options) { conformance.Run(t, opener(t, options)) })
}

func TestResultsDoNotDependOnThreads(t *testing.T) {
	best := cpu.InstructionSets()[0]
	one := cpu.Options{InstructionSet: best, Precision: autograd.F32, Threads: 1}
	if best.Supports(autograd.BF16) {
		one.Precision = autograd.BF16
	}
	several := one
	several.Threads = 5
	conformance.Agree(t, opener(t, one), opener(t, several))
}
