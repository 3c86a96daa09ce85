package lab

import (
	"thalweg/autograd"
	"thalweg/cpu"
)

// OpenCPU opens the processor for a small problem: one thread, in float64. The caller closes it.
func OpenCPU() (autograd.Device, error) {
	set, err := cpu.Best()
	if err != nil {
		return nil, err
	}
	return cpu.Open(cpu.Options{InstructionSet: set, Precision: autograd.F64, Threads: 1})
}
