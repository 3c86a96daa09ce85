package cuda

import (
	"fmt"

	"thalweg/autograd"
	"thalweg/cuda/internal/cublaslt"
	"thalweg/cuda/internal/driver"
	"thalweg/cuda/internal/schedule"
)

// launch is a launch of a schedule, with its code and its memory.
type launch struct {
	*schedule.Launch
	kernel  *driver.Kernel
	product *cublaslt.Product
	outside places
}

type program struct {
	device     *Device
	launches   []launch
	arenaBytes int
	graph      *driver.Graph // nil before the first run, and after the arena has moved
}

// Compile implements [autograd.Device]. The program is also an [autograd.Profiler].
func (d *Device) Compile(assignments ...autograd.Assignment) (autograd.Program, error) {
	s, err := d.schedule(assignments)
	if err != nil {
		return nil, err
	}
	outside, err := d.allocate(s)
	if err != nil {
		return nil, err
	}
	compiled, err := d.compile(s.Kernels())
	if err != nil {
		return nil, err
	}
	p := &program{device: d, arenaBytes: s.ArenaBytes}
	for _, scheduled := range s.Launches {
		l := launch{Launch: scheduled, outside: outside}
		if l.Product != nil {
			l.product, err = d.products.Prepare(l.Product.Problem)
		} else {
			l.kernel, err = d.load(l.Kernel, compiled[l.Kernel.Name])
		}
		if err != nil {
			return nil, err
		}
		p.launches = append(p.launches, l)
	}
	return p, nil
}

func (d *Device) schedule(assignments []autograd.Assignment) (*schedule.Schedule, error) {
	if d.closed {
		return nil, errClosed
	}
	return schedule.Build(schedule.Options{Precision: d.precision, Refuses: d.refuses}, assignments...)
}

// Chain implements [autograd.Queue]: the programs become one graph.
func (d *Device) Chain(programs ...autograd.Program) autograd.Program {
	chain := &program{device: d}
	for _, link := range programs {
		p := link.(*program)
		chain.launches, chain.arenaBytes = append(chain.launches, p.launches...), max(chain.arenaBytes, p.arenaBytes)
	}
	return chain
}

func (p *program) Run() error {
	switch {
	case p.device.closed:
		return errClosed
	case len(p.launches) == 0:
		return nil
	case p.graph == nil:
		return p.runAndCapture()
	}
	return p.device.stream.Run(p.graph)
}

// runAndCapture launches one by one, and only then captures. What cuBLASLt does
// at the first use of an algorithm, such as loading it, thus stays out of the capture.
func (p *program) runAndCapture() (err error) {
	d := p.device
	// A later program that failed to get a larger arena may have left none.
	if err := d.growArena(p.arenaBytes); err != nil {
		return err
	}
	if err := p.enqueue(); err != nil {
		return err
	}
	if p.graph, err = d.stream.Capture(p.enqueue); err == nil {
		d.captured = append(d.captured, p)
	}
	return err
}

func (p *program) enqueue() error {
	for _, l := range p.launches {
		if err := p.device.enqueue(l); err != nil {
			return fmt.Errorf("%v: %w", l, err)
		}
	}
	return nil
}

func (d *Device) enqueue(l launch) error {
	if call := l.Product; call != nil {
		operands := cublaslt.Operands{
			A: d.address(l.outside, &call.A), B: d.address(l.outside, &call.B), D: d.address(l.outside, &call.D),
			C: d.address(l.outside, call.C), Bias: d.address(l.outside, call.Bias), Alpha: 1,
		}
		if call.C != nil {
			operands.Beta = 1
		}
		return l.product.Run(d.stream, operands)
	}
	args := make([]uint64, len(l.Args))
	for i := range args {
		args[i] = uint64(d.address(l.outside, &l.Args[i]))
	}
	return d.stream.Launch(l.kernel, driver.Launch{
		Grid: [3]int{l.Blocks, 1, 1}, Block: [3]int{l.Threads, 1, 1}, Shared: l.Kernel.SharedBytes, Args: args,
	})
}
