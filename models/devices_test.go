package models_test

import (
	"testing"

	"thalweg/autograd"
)

// eachDevice runs a test on every device, with the tolerance of its precision.
func eachDevice(t *testing.T, test func(t *testing.T, device autograd.Device, tolerance float64)) {
	t.Run("interpreter", func(t *testing.T) { test(t, autograd.NewInterpreter(), 1e-10) })
}
