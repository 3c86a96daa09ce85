package nvrtc

import (
	_ "embed"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"thalweg/cuda/internal/library"
)

//go:embed intrinsics.cuh
var intrinsics string

// A status is an nvrtcResult.
type status int32

const success status = 0 // NVRTC_SUCCESS

type program uintptr

type functions struct {
	ErrorString func(status) string                                                              `symbol:"nvrtcGetErrorString"`
	Version     func(major, minor *int32) status                                                 `symbol:"nvrtcVersion"`
	CountArchs  func(count *int32) status                                                        `symbol:"nvrtcGetNumSupportedArchs"`
	Archs       func(archs *int32) status                                                        `symbol:"nvrtcGetSupportedArchs"`
	Create      func(p *program, source, name string, headers int32, texts, names **byte) status `symbol:"nvrtcCreateProgram"`
	Destroy     func(p *program) status                                                          `symbol:"nvrtcDestroyProgram"`
	Compile     func(p program, count int32, options **byte) status                              `symbol:"nvrtcCompileProgram"`
	LogSize     func(p program, size *uint64) status                                             `symbol:"nvrtcGetProgramLogSize"`
	Log         func(p program, to *byte) status                                                 `symbol:"nvrtcGetProgramLog"`
	CubinSize   func(p program, size *uint64) status                                             `symbol:"nvrtcGetCUBINSize"`
	Cubin       func(p program, to *byte) status                                                 `symbol:"nvrtcGetCUBIN"`
	PTXSize     func(p program, size *uint64) status                                             `symbol:"nvrtcGetPTXSize"`
	PTX         func(p program, to *byte) status                                                 `symbol:"nvrtcGetPTX"`
}

type api struct {
	functions
	version string
	archs   []int32 // ascending
}

var load = sync.OnceValues(func() (*api, error) {
	l, err := library.Toolkit("libnvrtc", "cuda-nvrtc")
	if err != nil {
		return nil, err
	}
	a := new(api)
	if err := errors.Join(l.LoadBeside("libnvrtc-builtins.so.*"), l.Bind(&a.functions)); err != nil {
		return nil, err
	}
	var major, minor, count int32
	if err := errors.Join(
		a.check("nvrtcVersion", a.Version(&major, &minor)),
		a.check("nvrtcGetNumSupportedArchs", a.CountArchs(&count)),
	); err != nil {
		return nil, err
	}
	a.version, a.archs = fmt.Sprintf("%d.%d", major, minor), make([]int32, count)
	return a, a.check("nvrtcGetSupportedArchs", a.Archs(&a.archs[0]))
})

func (a *api) check(call string, s status) error {
	if s == success {
		return nil
	}
	return fmt.Errorf("%s: %s", call, a.ErrorString(s))
}

// A Compiler may be used by several goroutines at once.
type Compiler struct {
	api   *api
	cache cache
}

// Open finds NVRTC. Compiled code is kept in cacheDir, or nowhere if that is empty.
func Open(cacheDir string) (*Compiler, error) {
	a, err := load()
	if err != nil {
		return nil, err
	}
	return &Compiler{a, cache(cacheDir)}, nil
}

// Version returns NVRTC's version, such as "12.4". The host driver's is "0.0".
func (c *Compiler) Version() string { return c.api.version }

// Compile returns an image that the driver can load on a card of the given
// capability. That is machine code, which any driver of the same major version
// loads. For a card newer than NVRTC it is PTX, which the driver finishes.
func (c *Compiler) Compile(source string, capability int) ([]byte, error) {
	place, known := slices.BinarySearch(c.api.archs, int32(capability))
	if known {
		return c.compile(source, fmt.Sprintf("sm_%d", capability), c.api.CubinSize, c.api.Cubin)
	}
	if place == 0 {
		return nil, fmt.Errorf("NVRTC %s cannot compile for sm_%d", c.api.version, capability)
	}
	ptx, err := c.PTX(source, int(c.api.archs[place-1]))
	return []byte(ptx), err
}

// PTX returns the source as PTX.
func (c *Compiler) PTX(source string, capability int) (string, error) {
	ptx, err := c.compile(source, fmt.Sprintf("compute_%d", capability), c.api.PTXSize, c.api.PTX)
	return strings.TrimSuffix(string(ptx), "\x00"), err
}

func (c *Compiler) compile(source, arch string, size func(program, *uint64) status, get func(program, *byte) status) (image []byte, err error) {
	a := c.api
	source = "#line 1 \"intrinsics.cuh\"\n" + intrinsics + "#line 1 \"kernels.cu\"\n" + source
	// Line information costs no speed, and lets compute-sanitizer name a line.
	options := []string{"--gpu-architecture=" + arch, "--std=c++17", "--generate-line-info"}
	key := cacheKey(a.version, options, source)
	if image, ok := c.cache.read(key); ok {
		return image, nil
	}

	var p program
	if err := a.check("nvrtcCreateProgram", a.Create(&p, source, "kernels.cu", 0, nil, nil)); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, a.check("nvrtcDestroyProgram", a.Destroy(&p))) }()
	var pinner runtime.Pinner
	defer pinner.Unpin()
	texts := make([]*byte, len(options))
	for i, option := range options {
		texts[i] = &[]byte(option + "\x00")[0]
		pinner.Pin(texts[i])
	}
	if err := a.check("nvrtcCompileProgram", a.Compile(p, int32(len(texts)), &texts[0])); err != nil {
		log, logErr := a.fetch(p, a.LogSize, a.Log)
		return nil, errors.Join(fmt.Errorf("NVRTC %s, for %s: %w\n%s", a.version, arch, err, strings.TrimRight(string(log), "\x00\n")), logErr)
	}
	if image, err = a.fetch(p, size, get); err != nil {
		return nil, err
	}
	c.cache.write(key, image)
	return image, nil
}

func (a *api) fetch(p program, size func(program, *uint64) status, get func(program, *byte) status) ([]byte, error) {
	var bytes uint64
	if err := a.check("measuring NVRTC's output", size(p, &bytes)); err != nil || bytes == 0 {
		return nil, err
	}
	output := make([]byte, bytes)
	return output, a.check("reading NVRTC's output", get(p, &output[0]))
}
