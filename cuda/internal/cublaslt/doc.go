// Package cublaslt multiplies row-major matrices with NVIDIA's cuBLASLt.
//
// cuBLASLt is column-major, and a row-major matrix read that way is its own
// transpose. So D = A B is asked for as D' = B' A', and nothing is moved.
//
// Sums are kept in float32 or better, partial ones included, and float32 is
// never lowered to TF32. The library picks an algorithm for each [Problem].
// Algorithms differ in their rounding, so [Handle.Algorithms] and
// [Handle.Restore] carry the choices over to a resumed run.
package cublaslt
