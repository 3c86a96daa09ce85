//go:build !amd64

package native

import (
	"unsafe"

	"thalweg/cpu/internal/kernel"
)

func call(unsafe.Pointer, *kernel.Frame) {
	panic("native: package cpu chose x86-64 code on another processor")
}
