package conformance_test

import (
	"testing"

	"thalweg/autograd"
	"thalweg/autograd/conformance"
)

// A back end's test is one call for each precision. Here the interpreter stands in for it.
func ExampleRun() {
	_ = func(t *testing.T) {
		conformance.Run(t, func() autograd.Device { return autograd.NewInterpreter() })
	}
}
