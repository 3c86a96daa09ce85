// Package portable runs kernels in plain Go, on any processor: formulas a row at
// a time, and products by gonum's BLAS.
package portable

import (
	"errors"
	"unsafe"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"

	"thalweg/autograd/plan"
	"thalweg/cpu/internal/kernel"
)

// panelWidth is the widest product that gonum computes without starting goroutines of its own.
const panelWidth = 192

// Generator is a kernel.Generator.
type Generator struct{ Float plan.Type }

// PanelWidth implements kernel.Generator.
func (Generator) PanelWidth() int { return panelWidth }

// Formula implements kernel.Generator.
func (g Generator) Formula(spec kernel.Formula) (kernel.Kernel, error) {
	if g.Float == plan.F64 {
		return &formula[float64]{spec, gonum.Implementation{}.Dgemm}, nil
	}
	return &formula[float32]{spec, gonum.Implementation{}.Sgemm}, nil
}

// PackMultiple implements kernel.Generator. Packing is left to the caller's own Go code.
func (Generator) PackMultiple(kernel.Pack) int { return 0 }

// Pack implements kernel.Generator.
func (Generator) Pack(kernel.Pack) (kernel.Kernel, error) { return nil, errors.ErrUnsupported }

// Close implements kernel.Generator.
func (Generator) Close() error { return nil }

type float interface{ float32 | float64 }

type formula[F float] struct {
	kernel.Formula
	gemm func(tA, tB blas.Transpose, m, n, k int, alpha F, a []F, lda int, b []F, ldb int, beta F, c []F, ldc int)
}

func sizeOf[F float]() int { return int(unsafe.Sizeof(F(0))) }

func slice[T any](p unsafe.Pointer, offset, n int) []T {
	return unsafe.Slice((*T)(unsafe.Add(p, offset)), n)
}

// ScratchBytes holds a row of each term, then a tile's part of A.
func (f *formula[F]) ScratchBytes() int {
	return (len(f.Terms)*f.Cols + f.Tile.Rows*f.Tile.Depth) * sizeOf[F]()
}

func (f *formula[F]) Run(frame *kernel.Frame) {
	t := f.Tile
	if t.Rows == 0 {
		for row := range frame.Count {
			f.evaluate(frame, row, nil)
		}
		return
	}
	tileSums := t.Rows * panelWidth
	for tile := range frame.Count {
		sums := slice[F](frame.Sums, 0, tileSums)
		if t.Resume || t.Suspend {
			sums = slice[F](frame.Sums, tile*tileSums*sizeOf[F](), tileSums)
		}
		f.multiply(frame, tile, sums)
		for row := 0; row < t.Rows && !t.Suspend; row++ {
			f.evaluate(frame, tile*t.Rows+row, sums[row*panelWidth:])
		}
	}
}

// multiply copies A's rows side by side first, since BLAS does not take rows that overlap.
func (f *formula[F]) multiply(frame *kernel.Frame, tile int, sums []F) {
	t, size := f.Tile, sizeOf[F]()
	if !t.Resume {
		clear(sums)
	}
	a := slice[F](frame.Scratch, len(f.Terms)*f.Cols*size, t.Rows*t.Depth)
	for segment := range t.Segments {
		for row := range t.Rows {
			from := unsafe.Add(frame.A, (tile*t.Rows+row)*t.ARow+segment*t.ASegment)
			for k := range t.Depth {
				a[row*t.Depth+k] = *(*F)(unsafe.Add(from, k*t.AStep))
			}
		}
		b := slice[F](frame.B, segment*t.BSegment, (t.Depth-1)*t.BStep/size+f.Cols)
		f.gemm(blas.NoTrans, blas.NoTrans, t.Rows, f.Cols, t.Depth, 1, a, t.Depth, b, t.BStep/size, 1, sums, panelWidth)
	}
}
