package sharpness

import "thalweg/autograd"

// Product exposes the two programs of a Hessian-vector product, and its two vectors.
func (p *Probe) Product() (prepare, multiply autograd.Program, in, out *autograd.Variable) {
	return p.hessian.prepare, p.hessian.multiply, p.hessian.in, p.hessian.out
}
