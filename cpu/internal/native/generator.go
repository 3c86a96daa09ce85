package native

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/edsrzf/mmap-go"

	"thalweg/autograd/plan"
	"thalweg/cpu/internal/kernel"
	"thalweg/cpu/internal/x86"
)

// target is an instruction set and a float type.
type target struct {
	avx512 bool
	float  plan.Type
}

func (t target) width() x86.Width {
	if t.avx512 {
		return 64
	}
	return 32
}

func (t target) vectorBytes() int { return int(t.width()) }
func (t target) lanes() int       { return t.vectorBytes() / t.float.Bytes() }
func (t target) registers() int   { return t.vectorBytes() / 2 }
func (t target) form() x86.Form   { return x86.Form{EVEX: t.avx512, Width: t.width()} }

// typed is op for the target's float type.
func (t target) typed(op x86.Op) x86.Op {
	if t.float == plan.F64 {
		return op.Double()
	}
	return op
}

// PanelWidth gives a tile three quarters of the registers.
func (t target) PanelWidth() int { return t.registers() * 3 / 4 / kernel.TileRows * t.lanes() }

// Generator is a kernel.Generator.
type Generator struct {
	target
	pages []mmap.MMap
}

// New returns a generator for AVX-512 or else AVX2, computing in F32 or F64.
func New(avx512 bool, float plan.Type) *Generator { return &Generator{target: target{avx512, float}} }

// Formula implements kernel.Generator.
func (g *Generator) Formula(spec kernel.Formula) (kernel.Kernel, error) {
	return g.generate(func(f *function) { newFormula(f, spec).emit() })
}

// Pack implements kernel.Generator.
func (g *Generator) Pack(spec kernel.Pack) (kernel.Kernel, error) {
	return g.generate(func(f *function) { pack{f, spec}.emit() })
}

// Close implements kernel.Generator.
func (g *Generator) Close() (err error) {
	for _, page := range g.pages {
		err = errors.Join(err, page.Unmap())
	}
	g.pages = nil
	return err
}

func (g *Generator) generate(body func(*function)) (kernel.Kernel, error) {
	f := &function{target: g.target, constants: map[string]x86.Mem{}}
	code, err := f.assemble(body)
	if err != nil {
		return nil, err
	}
	page, err := mmap.MapRegion(nil, len(code), mmap.COPY, mmap.ANON, 0)
	if err == nil {
		g.pages = append(g.pages, page)
		copy(page, code)
		err = makeExecutable(page) // and no longer writable
	}
	if err != nil {
		return nil, fmt.Errorf("the system refuses memory for generated code (TRAIN_CPU=portable needs none): %w", err)
	}
	return &compiled{unsafe.Pointer(&page[0]), f.scratchBytes}, nil
}

type compiled struct {
	code         unsafe.Pointer
	scratchBytes int
}

func (c *compiled) ScratchBytes() int       { return c.scratchBytes }
func (c *compiled) Run(frame *kernel.Frame) { call(c.code, frame) }
