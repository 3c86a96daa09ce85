// Package nvrtc compiles CUDA C++ for the card at hand, and keeps the results
// on disk. It needs no driver.
//
// A source includes no header and has no inline assembly. What it needs of
// either is in intrinsics.cuh, which is put before it. That lets the tests'
// host driver run the same source on a CPU.
package nvrtc
