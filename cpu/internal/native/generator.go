package native

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/edsrzf/mmap-go"

	"thalweg/autograd/plan"
	"thalweg/cpu/internal/asm"
	"thalweg/cpu/internal/kernel"
)

// target is an instruction set and a float type.
type target struct {
	asm.Target
	float plan.Type
}

func (t target) lanes() int { return t.VectorBytes / t.float.Bytes() }

// PanelWidth leaves room beside a tile for one row of its right factor, and two elements of its left.
func (t target) PanelWidth() int { return (t.Registers - 2) / (kernel.TileRows + 1) * t.lanes() }

// Generator is a kernel.Generator.
type Generator struct {
	target
	pages []mmap.MMap
}

// New returns a generator that computes in F32 or F64.
func New(set asm.Target, float plan.Type) *Generator { return &Generator{target: target{set, float}} }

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
	f := &function{Assembler: g.New(g.float), target: g.target, constants: map[string]asm.Mem{}}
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
