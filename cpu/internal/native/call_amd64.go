package native

import (
	"unsafe"

	"thalweg/cpu/internal/kernel"
)

// call runs generated code with the frame in DI, and denormals flushed to zero.
//
//go:noescape
func call(code unsafe.Pointer, frame *kernel.Frame)
