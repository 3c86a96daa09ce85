package cuda

import (
	"thalweg/autograd"
	"thalweg/cuda/internal/cublaslt"
	"thalweg/cuda/internal/schedule"
)

// Kernels lists those of every program that the planner has seen.
func (p *Planner) Kernels() []*schedule.Kernel { return p.kernels }

// RefuseProducts acts as if cuBLASLt had no algorithm for any product.
func (d *Device) RefuseProducts() { d.refuses = func(cublaslt.Problem) bool { return true } }

// Precompile compiles the kernels of many programs in a few large batches, and passes over invalid ones.
func (d *Device) Precompile(programs [][]autograd.Assignment) error {
	var kernels []*schedule.Kernel
	for _, assignments := range programs {
		if s, err := d.schedule(assignments); err == nil {
			kernels = append(kernels, s.Kernels()...)
		}
	}
	_, err := d.compile(kernels)
	return err
}
