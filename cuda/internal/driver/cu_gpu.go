//go:build gpu && linux

package driver

import (
	"reflect"
	"unsafe"

	"github.com/ebitengine/purego"
	"gorgonia.org/cu"

	"thalweg/cuda/internal/library"
)

type cuCalls struct{ graphLaunch uintptr }

func link(l *library.Library) (linked, error) {
	address, err := l.Symbol("cuGraphLaunch")
	return cuCalls{address}, err
}

// opaque lists cu's types that are a driver's handle and nothing else. They
// keep it private, and capture and graphs need it.
type opaque interface {
	cu.Module | cu.Function | cu.Stream | cu.Event
}

func as[T opaque](h handle) T { return *(*T)(unsafe.Pointer(&h)) }

func made[T opaque](value T, err error) (handle, status) {
	return *(*handle)(unsafe.Pointer(&value)), statusOf(err)
}

func valued[T any](value T, err error) (T, status) { return value, statusOf(err) }

// statusOf undoes cu's error, which is a CUresult in a private integer type.
func statusOf(err error) status {
	if err == nil {
		return success
	}
	return status(reflect.ValueOf(err).Int())
}

func onDevice[T any](ordinal int, ask func(cu.Device) (T, error)) (value T, s status) {
	device, err := cu.GetDevice(ordinal)
	if err != nil {
		return value, statusOf(err)
	}
	return valued(ask(device))
}

func (cuCalls) deviceCount() (int, status) { return valued(cu.NumDevices()) }

func (cuCalls) deviceName(ordinal int) (string, status) { return onDevice(ordinal, cu.Device.Name) }

func (cuCalls) deviceMemory(ordinal int) (int64, status) {
	return onDevice(ordinal, cu.Device.TotalMem)
}

func (cuCalls) deviceAttribute(ordinal, attribute int) (int, status) {
	return onDevice(ordinal, func(d cu.Device) (int, error) { return d.Attribute(cu.DeviceAttribute(attribute)) })
}

// enterContext takes the primary context, which is the one that cuBLASLt works
// in. It is kept until the program ends, since making one is slow.
func (cuCalls) enterContext(ordinal int) status {
	primary, s := onDevice(ordinal, cu.Device.RetainPrimaryCtx)
	if s != success {
		return s
	}
	return statusOf(cu.SetCurrentContext(primary))
}

func (cuCalls) freeMemory() (int64, status) {
	free, _, err := cu.MemInfo()
	return free, statusOf(err)
}

func (cuCalls) alloc(bytes int64) (Pointer, status) {
	p, err := cu.MemAlloc(bytes)
	return Pointer(p), statusOf(err)
}

func (cuCalls) free(p Pointer) status { return statusOf(cu.MemFree(cu.DevicePtr(p))) }

func (cuCalls) freePinned(p unsafe.Pointer) status { return statusOf(cu.MemFreeHost(p)) }

// LoadData copies the whole string, zero bytes included, and ends it with one, as PTX needs.
func (cuCalls) loadModule(image []byte) (handle, status) { return made(cu.LoadData(string(image))) }

func (cuCalls) function(module handle, name string) (handle, status) {
	return made(as[cu.Module](module).Function(name))
}

func (cuCalls) unloadModule(module handle) status { return statusOf(as[cu.Module](module).Unload()) }

func (cuCalls) newStream() (handle, status) { return made(cu.MakeStream(cu.NonBlocking)) }

func (cuCalls) destroyStream(stream handle) status {
	s := as[cu.Stream](stream)
	return statusOf(s.Destroy())
}

func (cuCalls) syncStream(stream handle) status { return statusOf(as[cu.Stream](stream).Synchronize()) }

// cu copies 8 bytes an argument, and the driver reads the first 4 of them for
// a narrower parameter: the low half, on every processor that CUDA supports.
func (cuCalls) launch(stream, function handle, l Launch) status {
	arguments := make([]unsafe.Pointer, len(l.Args))
	for i := range l.Args {
		arguments[i] = unsafe.Pointer(&l.Args[i])
	}
	return statusOf(as[cu.Function](function).Launch(l.Grid[0], l.Grid[1], l.Grid[2],
		l.Block[0], l.Block[1], l.Block[2], l.Shared, as[cu.Stream](stream), arguments))
}

// launchGraph is loaded.LaunchGraph without the allocations of a bound function.
func (c cuCalls) launchGraph(arguments *[2]uintptr) status {
	result, _, _ := purego.SyscallN(c.graphLaunch, arguments[:]...)
	return status(result)
}

func (cuCalls) upload(stream handle, dst Pointer, src []byte) status {
	return statusOf(cu.MemcpyHtoDAsync(cu.DevicePtr(dst), unsafe.Pointer(&src[0]), int64(len(src)), as[cu.Stream](stream)))
}

func (cuCalls) download(stream handle, dst []byte, src Pointer) status {
	return statusOf(cu.MemcpyDtoHAsync(unsafe.Pointer(&dst[0]), cu.DevicePtr(src), int64(len(dst)), as[cu.Stream](stream)))
}

func (cuCalls) copy(stream handle, dst, src Pointer, bytes int64) status {
	return statusOf(cu.MemcpyDtoDAsync(cu.DevicePtr(dst), cu.DevicePtr(src), bytes, as[cu.Stream](stream)))
}

func (cuCalls) zero(stream handle, dst Pointer, bytes int64) status {
	return statusOf(cu.MemsetD8Async(cu.DevicePtr(dst), 0, bytes, as[cu.Stream](stream)))
}

func (cuCalls) newEvent() (handle, status) { return made(cu.MakeEvent(cu.DefaultEvent)) }

func (cuCalls) destroyEvent(event handle) status {
	e := as[cu.Event](event)
	return statusOf(cu.DestroyEvent(&e))
}

func (cuCalls) record(stream, event handle) status {
	return statusOf(as[cu.Event](event).Record(as[cu.Stream](stream)))
}

func (cuCalls) wait(stream, event handle) status {
	return statusOf(as[cu.Stream](stream).Wait(as[cu.Event](event), 0))
}

func (cuCalls) queryEvent(event handle) status { return statusOf(as[cu.Event](event).Query()) }

func (cuCalls) syncEvent(event handle) status { return statusOf(as[cu.Event](event).Synchronize()) }
