//go:build !amd64 && !arm64

package native

import (
	"unsafe"

	"thalweg/cpu/internal/kernel"
)

func call(unsafe.Pointer, *kernel.Frame) {
	panic("native: package cpu chose generated code on a processor that has none")
}
