package schedule

import (
	"fmt"
	"slices"

	"thalweg/autograd"
	"thalweg/autograd/plan"
	"thalweg/cuda/internal/cublaslt"
)

// Options describe the device.
type Options struct {
	Precision autograd.Precision
	// Refuses reports whether cuBLASLt lacks an algorithm for a product, which
	// then gets a kernel of its own. Nil refuses none.
	Refuses func(cublaslt.Problem) bool
}

// Schedule is a program, ready to be compiled and captured.
type Schedule struct {
	Launches   []*Launch
	ArenaBytes int
}

// Launch is one kernel or one call of cuBLASLt.
type Launch struct {
	// One of Product and Kernel is nil.
	Product *Product
	Kernel  *Kernel

	Blocks, Threads int
	// Args are the kernel's parameters: the address of each view's first element.
	Args []plan.View

	parts []*part
}

// part is the work of one device function, or one library product.
type part struct {
	name, kernel  string // for people, and the stem of a kernel's name
	reads, writes []plan.View
	flops         float64
	product       *Product

	// The body sees the views as in0, in1, ... and out0, out1, ..., its
	// block's number as block, and the shared memory as shared.
	body                         string
	headers                      []string
	blocks, threads, sharedBytes int
	residents                    int // blocks that must fit on a multiprocessor, or 0 to leave that to the compiler
	company                      company
}

// Build schedules assignments.
func Build(options Options, assignments ...autograd.Assignment) (*Schedule, error) {
	p, err := plan.Build(plan.Options{
		Precision: options.Precision, FastPath: fastPaths(options.Precision, assignments), PlainProducts: true,
	}, assignments...)
	if err != nil {
		return nil, err
	}
	b := &builder{Options: options, real: plan.Storage(options.Precision, autograd.Float), narrow: plan.Narrowed(options.Precision)}
	for _, step := range p.Steps {
		b.step(step)
	}
	launches := merge(b.parts)
	for _, l := range launches {
		l.link()
	}
	return &Schedule{Launches: launches, ArenaBytes: plan.LayOut(launches)}, nil
}

// Kernels lists the kernel of each launch that has one.
func (s *Schedule) Kernels() (kernels []*Kernel) {
	for _, l := range s.Launches {
		if l.Kernel != nil {
			kernels = append(kernels, l.Kernel)
		}
	}
	return kernels
}

// Buffers lists the variables' parts and the constants that the launches use, each once.
func (s *Schedule) Buffers() (buffers []*plan.Buffer) {
	seen := map[*plan.Buffer]bool{}
	for _, l := range s.Launches {
		for _, view := range slices.Concat(l.Reads(), l.Writes()) {
			if !view.Buffer.Temporary() && !seen[view.Buffer] {
				seen[view.Buffer], buffers = true, append(buffers, view.Buffer)
			}
		}
	}
	return buffers
}

// builder turns steps into parts.
type builder struct {
	Options
	real, narrow plan.Type // of arithmetic, and of a product's operands
	parts        []*part
	repacked     []plan.Copy // those whose source has not been written since
}

func (b *builder) step(step plan.Step) {
	switch step := step.(type) {
	case *plan.Fused:
		if step.Product != nil {
			b.product(step)
		} else {
			b.formula(step.String(), step)
		}
	case *plan.Copy:
		b.copy(step)
	case *plan.Gather:
		b.gather(step)
	case *plan.ScatterAdd:
		b.scatterAdd(step)
	case *plan.Call:
		b.attention(step)
	}
}

func (b *builder) add(p *part) *part {
	b.parts = append(b.parts, p)
	b.repacked = slices.DeleteFunc(b.repacked, func(c plan.Copy) bool { return slices.ContainsFunc(p.writes, c.From.Meets) })
	return p
}

// String names the work and its sizes.
func (l *Launch) String() string {
	if len(l.parts) > 1 {
		return fmt.Sprintf("%s and %d more", l.parts[0].name, len(l.parts)-1)
	}
	return l.parts[0].name
}

// Reads implements [plan.Step].
func (l *Launch) Reads() (views []plan.View) {
	for _, p := range l.parts {
		views = append(views, p.reads...)
	}
	return views
}

// Writes implements [plan.Step].
func (l *Launch) Writes() (views []plan.View) {
	for _, p := range l.parts {
		views = append(views, p.writes...)
	}
	return views
}

// FLOPs counts the arithmetic of the launch's products.
func (l *Launch) FLOPs() (flops float64) {
	for _, p := range l.parts {
		flops += p.flops
	}
	return flops
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
