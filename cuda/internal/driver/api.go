package driver

import (
	"errors"
	"fmt"
	"sync"
	"unsafe"

	"thalweg/cuda/internal/library"
)

// The errors that callers tell apart with errors.Is.
var (
	ErrNotBuilt    = library.ErrNotBuilt
	ErrNoDriver    = library.ErrNoDriver
	ErrNoDevice    = errors.New("the NVIDIA driver sees no GPU")
	ErrOutOfMemory = errors.New("the GPU is out of memory")
)

// A status is a CUresult.
type status int32

// A handle is a context, module, function, stream, event or graph of the driver.
type handle uintptr

// A test holds each of these to the name beside it in NVIDIA's header.
const (
	success     status = 0   // CUDA_SUCCESS
	outOfMemory status = 2   // CUDA_ERROR_OUT_OF_MEMORY
	noDevice    status = 100 // CUDA_ERROR_NO_DEVICE
	notReady    status = 600 // CUDA_ERROR_NOT_READY

	attributeMultiprocessors = 16 // CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT
	attributeMajor           = 75 // CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR
	attributeMinor           = 76 // CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR
	attributeSharedOptIn     = 97 // CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
	functionMaxDynamicShared = 8  // CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
	captureThreadLocal       = 1  // CU_STREAM_CAPTURE_MODE_THREAD_LOCAL
)

// loaded holds the functions that cu lacks, or cannot make on every driver.
type loaded struct {
	// cu calls cuInit before main, and exits if it fails. scripts/with-cuda
	// turns that call into nothing, and this one is the first.
	Init        func(flags uint32) status                                   `symbol:"cuInit"`
	ErrorName   func(s status, to **byte) status                            `symbol:"cuGetErrorName"`
	ErrorString func(s status, to **byte) status                            `symbol:"cuGetErrorString"`
	SetFunction func(function handle, attribute, value int32) status        `symbol:"cuFuncSetAttribute"`
	AllocPinned func(to *unsafe.Pointer, bytes uint64, flags uint32) status `symbol:"cuMemHostAlloc"`
	// Headers from 12.8 on rename this to a symbol that older drivers lack.
	Elapsed      func(milliseconds *float32, start, end handle) status `symbol:"cuEventElapsedTime"`
	BeginCapture func(stream handle, mode int32) status                `symbol:"cuStreamBeginCapture_v2"`
	EndCapture   func(stream handle, graph *handle) status             `symbol:"cuStreamEndCapture"`
	Instantiate  func(exec *handle, graph handle, flags uint64) status `symbol:"cuGraphInstantiateWithFlags"`
	DestroyGraph func(graph handle) status                             `symbol:"cuGraphDestroy"`
	DestroyExec  func(exec handle) status                              `symbol:"cuGraphExecDestroy"`
	LaunchGraph  func(exec, stream handle) status                      `symbol:"cuGraphLaunch"`
}

// linked holds the functions that come from cu. It is an interface so that the
// rest of the package builds without cgo.
type linked interface {
	deviceCount() (int, status)
	deviceName(ordinal int) (string, status)
	deviceMemory(ordinal int) (int64, status)
	deviceAttribute(ordinal, attribute int) (int, status)
	enterContext(ordinal int) status
	freeMemory() (int64, status)
	alloc(bytes int64) (Pointer, status)
	free(Pointer) status
	freePinned(unsafe.Pointer) status
	loadModule(image []byte) (handle, status)
	function(module handle, name string) (handle, status)
	unloadModule(handle) status
	newStream() (handle, status)
	destroyStream(handle) status
	syncStream(handle) status
	launch(stream, function handle, l Launch) status
	launchGraph(arguments *[2]uintptr) status
	upload(stream handle, dst Pointer, src []byte) status
	download(stream handle, dst []byte, src Pointer) status
	copy(stream handle, dst, src Pointer, bytes int64) status
	zero(stream handle, dst Pointer, bytes int64) status
	newEvent() (handle, status)
	destroyEvent(handle) status
	record(stream, event handle) status
	wait(stream, event handle) status
	queryEvent(handle) status
	syncEvent(handle) status
}

type api struct {
	loaded
	linked
	version int
}

// start loads and initializes the driver.
var start = sync.OnceValues(func() (*api, error) {
	version, err := library.DriverVersion()
	if err != nil {
		return nil, err
	}
	if version < 12000 {
		return nil, fmt.Errorf("the NVIDIA driver runs CUDA %d.%d at most, and CUDA 12 is needed; update it to release 525 or later", version/1000, version%1000/10)
	}
	l, err := library.Driver()
	if err != nil {
		return nil, err
	}
	a := &api{version: version}
	if err := l.Bind(&a.loaded); err != nil {
		return nil, err
	}
	if a.linked, err = link(l); err != nil {
		return nil, err
	}
	switch s := a.Init(0); s {
	case success:
		return a, nil
	case noDevice:
		return nil, errNoDevice
	default:
		return nil, fmt.Errorf("the NVIDIA driver does not start: %w; see whether nvidia-smi works", a.check("cuInit", s))
	}
})

var errNoDevice = fmt.Errorf("%w; check CUDA_VISIBLE_DEVICES, and on a cluster ask for one (with Slurm: --gpus 1)", ErrNoDevice)

// check turns the status of a call into an error.
func (a *api) check(call string, s status) error {
	switch s {
	case success:
		return nil
	case outOfMemory:
		return fmt.Errorf("%s: %w", call, ErrOutOfMemory)
	}
	var name, text *byte
	if a.ErrorName(s, &name) != success || a.ErrorString(s, &text) != success {
		return fmt.Errorf("%s: status %d", call, s)
	}
	return fmt.Errorf("%s: %s (%s)", call, goString(text), goString(name))
}

func goString(text *byte) string {
	n := 0
	for *(*byte)(unsafe.Add(unsafe.Pointer(text), n)) != 0 {
		n++
	}
	return string(unsafe.Slice(text, n))
}
