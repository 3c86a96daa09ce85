// Package sharpness measures the curvature of a loss by exact Hessian-vector
// products. It knows no model and no back end: a [Problem] is a loss built on
// the slots of a flat vector of weights, and a device to compute on.
//
// [Probe.Measure] finds the largest eigenvalues and the smallest, by Lanczos's
// method or by shifted power iteration, within a budget of products. It starts
// from the vectors that it found last time, so a few products can follow a
// training run. It also measures the Hessian as an adaptive optimizer sees it,
// and the curvature along the gradient.
//
// [Probe.Spectrum] estimates the trace and the density of all eigenvalues.
//
// A product is the tangent of the gradient. What does not depend on the vector
// is computed once a measurement. Vectors stay on the device, and only their
// inner products reach the host.
//
// A probe writes no variable but its own. Its results depend on the weights,
// the batch, the options and [Probe.State] alone.
package sharpness
