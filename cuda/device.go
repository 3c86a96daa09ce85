package cuda

import (
	"errors"
	"fmt"
	"slices"

	"thalweg/autograd"
	"thalweg/cuda/internal/cublaslt"
	"thalweg/cuda/internal/driver"
	"thalweg/cuda/internal/nvrtc"
	"thalweg/internal/usage"
)

// Options choose a card, and how it computes.
type Options struct {
	Ordinal   int
	Precision autograd.Precision
}

var errClosed = errors.New("the device is closed")

// Device is a GPU, as an [autograd.Queue].
type Device struct {
	precision autograd.Precision
	context   *driver.Context
	stream    *driver.Stream // all work is in this one's order
	products  *cublaslt.Handle
	compiler  *nvrtc.Compiler
	refuses   func(cublaslt.Problem) bool // whether the library lacks an algorithm
	closed    bool

	modules   map[*image]*driver.Module
	variables map[*autograd.Variable]driver.Pointer
	staging   staging
	// Programs run one at a time, so they share the arena.
	arena      driver.Pointer
	arenaBytes int
	captured   []*program // those whose graphs hold addresses in it
}

var _ autograd.Queue = (*Device)(nil)

// Open starts a device. An error names what is missing, and how to get it.
func Open(options Options) (*Device, error) {
	context, err := driver.Open(options.Ordinal)
	if err != nil {
		return nil, err
	}
	d := &Device{
		precision: options.Precision, context: context,
		modules: map[*image]*driver.Module{}, variables: map[*autograd.Variable]driver.Pointer{},
	}
	if err := d.start(); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *Device) start() (err error) {
	if has := d.Card().Precisions(); !slices.Contains(has, d.precision) {
		return usage.Errorf("%v has no %s arithmetic; use %s", d.Card(), d.precision, has[0])
	}
	if d.compiler, err = nvrtc.Open(nvrtc.CacheDir()); err != nil {
		return err
	}
	if d.products, err = cublaslt.Open(d.context); err != nil {
		return err
	}
	d.refuses = func(problem cublaslt.Problem) bool {
		_, err := d.products.Prepare(problem)
		return errors.Is(err, cublaslt.ErrUnsupported)
	}
	if d.stream, err = d.context.NewStream(); err != nil {
		return err
	}
	return d.staging.open(d.context, d.stream)
}

// Card describes the device's GPU.
func (d *Device) Card() Card { return Card(d.context.Info()) }

// Name implements [autograd.Device].
func (d *Device) Name() string { return d.Card().String() }

// Precision implements [autograd.Device].
func (d *Device) Precision() autograd.Precision { return d.precision }

// Libraries gives the versions of NVIDIA's software in use.
func (d *Device) Libraries() string {
	version := d.Card().DriverVersion
	return fmt.Sprintf("driver for CUDA %d.%d, NVRTC %s, cuBLASLt %s", version/1000, version%1000/10, d.compiler.Version(), d.products.Version())
}

// Algorithms describes how cuBLASLt computes each product so far. Its algorithms
// round differently, so a run that is to be continued exactly stores this.
func (d *Device) Algorithms() []byte { return d.products.Algorithms() }

// RestoreAlgorithms makes later programs repeat what Algorithms described, if
// that was on a like card with the same library.
func (d *Device) RestoreAlgorithms(stored []byte) error { return d.products.Restore(stored) }

// Close implements [autograd.Device].
func (d *Device) Close() (err error) {
	if d.closed {
		return nil
	}
	if d.closed = true; d.products != nil {
		err = d.products.Close()
	}
	return errors.Join(err, d.context.Close())
}
