package cpu

import (
	"errors"
	"fmt"
	"slices"

	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/autograd/plan"
	"thalweg/cpu/internal/kernel"
	"thalweg/internal/usage"
)

// Options choose how a device computes.
type Options struct {
	InstructionSet InstructionSet
	Precision      autograd.Precision
	Threads        int
}

// maxThreads is far above any machine's cores, and stops a slip of the keyboard.
const maxThreads = 4096

var errClosed = errors.New("the device is closed")

// Device is the processor, as an [autograd.Device]. Its memory lies outside
// Go's heap, and is freed by Close.
type Device struct {
	options   Options
	float     plan.Type
	generator kernel.Generator
	kernels   map[string]kernel.Kernel
	pool      *pool
	memory    memory
	variables map[*autograd.Variable]*variable
	packed    map[string]*packedVariable
	closed    bool

	// Programs run one at a time, so they share these.
	shared        spaces
	private       spaces // for a plan that runs inside one task
	scratch, sums *region
}

// spaces is the temporary memory of a plan.
type spaces struct {
	arena     *region // the plan's buffers
	workspace *region // what lasts for one step
}

type variable struct {
	*region
	version int // counts the writes
}

// Open starts a device.
func Open(options Options) (*Device, error) {
	switch {
	case !slices.Contains(InstructionSets(), options.InstructionSet):
		return nil, usage.Errorf("this processor does not run %q; it runs %v", options.InstructionSet, InstructionSets())
	case !options.InstructionSet.Supports(options.Precision):
		return nil, usage.Errorf("this processor (%s) has no %s arithmetic; use f32", options.InstructionSet, options.Precision)
	case options.Threads < 1 || options.Threads > maxThreads:
		return nil, usage.Errorf("%d threads: use 1 to %d", options.Threads, maxThreads)
	}
	d := &Device{
		options:   options,
		float:     plan.Storage(options.Precision, autograd.Float),
		kernels:   map[string]kernel.Kernel{},
		pool:      newPool(options.Threads),
		memory:    memory{workers: options.Threads},
		variables: map[*autograd.Variable]*variable{},
		packed:    map[string]*packedVariable{},
	}
	d.generator = options.InstructionSet.generator(d.float)
	d.shared = spaces{d.memory.shared(), d.memory.shared()}
	d.private = spaces{d.memory.private(), d.memory.private()}
	d.scratch, d.sums = d.memory.private(), d.memory.private()
	return d, nil
}

// Name implements [autograd.Device].
func (d *Device) Name() string {
	threads := "threads"
	if d.options.Threads == 1 {
		threads = "thread"
	}
	return fmt.Sprintf("cpu (%s, %d %s)", d.options.InstructionSet, d.options.Threads, threads)
}

// Precision implements [autograd.Device].
func (d *Device) Precision() autograd.Precision { return d.options.Precision }

// Close implements [autograd.Device].
func (d *Device) Close() error {
	if d.closed {
		return nil
	}
	d.closed = true
	d.pool.close()
	return errors.Join(d.memory.close(), d.generator.Close())
}

// Write implements [autograd.Device].
func (d *Device) Write(v *autograd.Variable, offset int, src *tensor.Dense) error {
	stored, err := d.allocated(v)
	if err != nil {
		return err
	}
	stored.version++
	at, n := stored.start(), v.Value().Size()
	switch d.storage(v) {
	case plan.I32:
		return autograd.CopyIn(v, elements[int32](at, n), offset, src)
	case plan.F64:
		return autograd.CopyIn(v, elements[float64](at, n), offset, src)
	}
	return autograd.CopyIn(v, elements[float32](at, n), offset, src)
}

// Read implements [autograd.Device].
func (d *Device) Read(v *autograd.Variable, offset int, dst *tensor.Dense) error {
	stored, err := d.allocated(v)
	if err != nil {
		return err
	}
	at, n := stored.start(), v.Value().Size()
	switch d.storage(v) {
	case plan.I32:
		return autograd.CopyOut(v, elements[int32](at, n), offset, dst)
	case plan.F64:
		return autograd.CopyOut(v, elements[float64](at, n), offset, dst)
	}
	return autograd.CopyOut(v, elements[float32](at, n), offset, dst)
}

func (d *Device) storage(v *autograd.Variable) plan.Type {
	return plan.Storage(d.options.Precision, v.Value().Kind())
}

// variable finds v, and asks for its memory if it is new.
func (d *Device) variable(v *autograd.Variable) *variable {
	if d.variables[v] == nil {
		d.variables[v] = &variable{region: d.memory.shared()}
	}
	d.variables[v].need(v.Value().Size() * d.storage(v).Bytes())
	return d.variables[v]
}

func (d *Device) allocated(v *autograd.Variable) (*variable, error) {
	if d.closed {
		return nil, errClosed
	}
	if err := v.Value().Err(); err != nil {
		return nil, err
	}
	return d.variable(v), d.memory.commit()
}
