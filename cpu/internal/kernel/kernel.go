// Package kernel describes the innermost loops of the CPU back end, apart from
// any instruction set. Package cpu cuts steps into calls of these kernels;
// packages native and portable implement them.
//
// A kernel may read up to Overread bytes past the last element that it needs.
package kernel

import (
	"unsafe"

	"thalweg/autograd"
	"thalweg/autograd/plan"
)

// Overread is the padding that every allocation needs after its end.
const Overread = 256

// TileRows is the height of a register tile that is a whole panel wide. One
// that is half as wide may be twice as high.
const TileRows = 6

// Generator makes kernels for one instruction set and one type of arithmetic.
type Generator interface {
	// PanelWidth is the width of a product's register tile.
	PanelWidth() int
	Formula(Formula) (Kernel, error)
	Pack(Pack) (Kernel, error)
	// PackMultiple is what a Pack's Depth must be a multiple of; 0 if there is no kernel for its layout.
	PackMultiple(Pack) int
	// Close frees all kernels.
	Close() error
}

// Kernel is a loop whose shapes and strides are fixed.
type Kernel interface {
	// ScratchBytes is the size that Frame.Scratch needs.
	ScratchBytes() int
	Run(*Frame)
}

// Frame holds the arguments of one call.
type Frame struct {
	Count    int              // of rows, tiles or panels; at least 1
	Scratch  unsafe.Pointer   // aligned to a cache line
	Operands []unsafe.Pointer // a formula's inputs, then its outputs
	A, B     unsafe.Pointer   // a tile's factors; a pack's source and destination
	Sums     unsafe.Pointer   // a tile's sums, in rows of PanelWidth
	Ahead    uintptr          // what a tile should prefetch; it need not be valid
}

// Formula evaluates terms over Count rows of Cols elements. With a Tile, it does
// so over Count tiles of a product.
type Formula struct {
	Cols    int
	Tile    Tile // none if it has no rows
	Inputs  []Operand
	Terms   []plan.Term
	Outputs []Output
}

// Operand is a matrix in memory whose columns are adjacent.
type Operand struct {
	Type      plan.Type
	RowStride int // in bytes
}

// Output stores a term.
type Output struct {
	Operand
	Term   int
	PerRow bool // one number a row, not Cols
	Folded bool // combined, by Func, with what is there
	Func   autograd.Func
}

// Tile multiplies Rows rows of A by a panel of B, over Depth elements.
// A step of the sum takes one element, or two adjacent ones if they are BF16.
// Strides are in bytes.
type Tile struct {
	Rows, Depth        int
	Type               plan.Type // of the factors
	ARow, AStep, BStep int
	// The sum runs over Depth elements in each of Segments, such as the rows of a filter.
	Segments, ASegment, BSegment int
	// A long sum is cut into calls that pass on their sums, each tile's after the last's.
	Resume, Suspend bool
	// Ahead is the number of bytes to prefetch during each tile.
	Ahead int
}

// PerStep is the number of elements that a product takes in one step of its sum.
func PerStep(t plan.Type) int {
	if t == plan.BF16 {
		return 2
	}
	return 1
}

// Pack copies Count panels of a matrix [Depth, Cols] into the order in which a
// tile reads them: for each step of the sum, Width columns side by side.
type Pack struct {
	From, To               plan.Type
	Depth, Cols, Width     int
	DepthStride, ColStride int // of the source, in elements
	PanelBytes             int // from one packed panel to the next
}
