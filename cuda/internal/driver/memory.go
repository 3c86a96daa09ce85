package driver

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/dustin/go-humanize"
)

// A Pointer is an address in the GPU's memory.
type Pointer uint64

// FreeMemory returns the bytes that no process holds now.
func (c *Context) FreeMemory() (free int64, err error) {
	err = c.call("cuMemGetInfo", func() (s status) {
		free, s = c.api.freeMemory()
		return s
	})
	return free, err
}

// Alloc returns uninitialized memory on the GPU, aligned to 256 bytes.
func (c *Context) Alloc(bytes int64) (p Pointer, err error) {
	bytes = max(bytes, 1) // the driver refuses 0
	err = c.call("allocating "+humanize.IBytes(uint64(bytes)), func() (s status) {
		if p, s = c.api.alloc(bytes); s == success {
			address := p
			c.own(address, "cuMemFree", func() status { return c.api.free(address) })
		}
		return s
	})
	return p, err
}

// Free waits for the context's work, and releases memory from Alloc.
func (c *Context) Free(p Pointer) error { return c.release(p) }

// AllocPinned returns uninitialized host memory that the GPU can copy to and
// from while the host goes on.
func (c *Context) AllocPinned(bytes int) ([]byte, error) {
	var memory []byte
	err := c.Do(func() error {
		var p unsafe.Pointer
		size := max(bytes, 1)
		switch s := c.api.AllocPinned(&p, uint64(size), 0); s {
		case success:
		case outOfMemory:
			return fmt.Errorf("the host cannot pin %s of memory; ask for more memory", humanize.IBytes(uint64(size)))
		default:
			return c.api.check("cuMemHostAlloc", s)
		}
		memory = unsafe.Slice((*byte)(p), size)[:bytes]
		c.pinned = append(c.pinned, memory)
		c.own((*byte)(p), "cuMemFreeHost", func() status {
			c.pinned = slices.DeleteFunc(c.pinned, func(m []byte) bool { return unsafe.SliceData(m) == (*byte)(p) })
			return c.api.freePinned(p)
		})
		return nil
	})
	return memory, err
}

// FreePinned waits for the context's work, and releases memory from AllocPinned.
func (c *Context) FreePinned(memory []byte) error { return c.release(unsafe.SliceData(memory)) }

// checkPinned keeps Go's memory, which may be freed at any time, from a copy
// that outlives its call.
func (c *Context) checkPinned(part []byte) error {
	for _, whole := range c.pinned {
		offset := uintptr(unsafe.Pointer(unsafe.SliceData(part))) - uintptr(unsafe.Pointer(unsafe.SliceData(whole)))
		if offset < uintptr(len(whole)) && len(part) <= len(whole)-int(offset) {
			return nil
		}
	}
	return errors.New("a copy between host and GPU needs memory from AllocPinned")
}
