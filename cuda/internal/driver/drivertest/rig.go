package drivertest

import (
	"testing"
	"unsafe"

	"thalweg/cuda/internal/driver"
	"thalweg/cuda/internal/nvrtc"
)

// A Rig is a context and a stream, which last as long as a test.
type Rig struct {
	*driver.Context
	Stream *driver.Stream
	t      testing.TB
}

// Open makes a Rig on the device with the given number.
func Open(t testing.TB, ordinal int) *Rig {
	t.Helper()
	context, err := driver.Open(ordinal)
	Check(t, err)
	t.Cleanup(func() { _ = context.Close() }) // it repeats any fault that the test planted
	stream, err := context.NewStream()
	Check(t, err)
	return &Rig{context, stream, t}
}

// Compile returns the kernel of a source that is named "run".
func (r *Rig) Compile(source string, sharedBytes int) *driver.Kernel {
	r.t.Helper()
	compiler, err := nvrtc.Open("")
	Check(r.t, err)
	image, err := compiler.Compile(source, r.Info().Capability)
	Check(r.t, err)
	module, err := r.Load(image)
	Check(r.t, err)
	kernel, err := module.Kernel("run", sharedBytes)
	Check(r.t, err)
	return kernel
}

// Pinned returns pinned memory, as numbers and as bytes.
func Pinned[T any](r *Rig, count int) ([]T, []byte) {
	r.t.Helper()
	bytes, err := r.AllocPinned(count * int(unsafe.Sizeof(*new(T))))
	Check(r.t, err)
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(bytes))), count), bytes
}

// Put copies numbers to a new allocation.
func Put[T any](r *Rig, values []T) driver.Pointer {
	r.t.Helper()
	staged, bytes := Pinned[T](r, len(values))
	copy(staged, values)
	p, err := r.Alloc(int64(len(bytes)))
	Check(r.t, err)
	Check(r.t, r.Stream.Upload(p, bytes))
	Check(r.t, r.Stream.Sync())
	return p
}

// Get waits for the stream, and copies numbers back.
func Get[T any](r *Rig, p driver.Pointer, count int) []T {
	r.t.Helper()
	values, bytes := Pinned[T](r, count)
	Check(r.t, r.Stream.Download(bytes, p))
	Check(r.t, r.Stream.Sync())
	return append([]T(nil), values...)
}
