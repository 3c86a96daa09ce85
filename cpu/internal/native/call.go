//go:build amd64 || arm64

package native

import (
	"unsafe"

	"thalweg/cpu/internal/kernel"
)

// call runs generated code on a frame, with denormals flushed to zero.
//
//go:noescape
func call(code unsafe.Pointer, frame *kernel.Frame)
