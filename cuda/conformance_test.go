package cuda_test

import (
	"testing"

	"thalweg/autograd"
	"thalweg/autograd/conformance"
	"thalweg/cuda"
)

func TestConformance(t *testing.T) {
	for _, m := range modes(t, false) {
		t.Run(m.name, func(t *testing.T) {
			check(t, open(t, m.Options).Precompile(conformance.Programs(m.Precision)))
			conformance.Run(t, func() autograd.Device { return must(cuda.Open(m.Options)) })
		})
	}
}
