// Package library finds NVIDIA's shared libraries when the program runs, and
// binds Go functions to their symbols. Nothing is linked, so the program starts
// on a machine that has none of them.
//
// Only a Linux build with the tag gpu loads anything. In every other build
// [Driver] and [Toolkit] return [ErrNotBuilt].
package library
