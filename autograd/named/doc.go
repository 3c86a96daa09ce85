// Package named is the closed list of operations that keep their names through
// differentiation: attention, normalization, pooling, GELU and cross-entropy.
//
// Each is defined in primitives, and has a backward pass in primitives that
// saves less and makes fewer passes than the derived one. A back end may run
// one by a fast path; otherwise it is expanded and fused like any formula.
package named
