package cpu

import (
	"unsafe"

	"thalweg/autograd"
	"thalweg/autograd/plan"
	"thalweg/cpu/internal/kernel"
)

const (
	// A task keeps a piece of a right panel in L2, and runs a block of left rows past it.
	pieceBytes = 192 << 10
	// taskFLOPs is the least that is worth handing to another thread.
	taskFLOPs = 2 << 20
)

// blocking is how a left factor is cut.
type blocking struct {
	panel               int // the width of a packed one: whole tiles, and whole vectors
	blockBytes, maxRows int
}

// blocking halves the sizes for narrow tiles. Their processors have smaller
// caches, and they use less of each line of the left factor that they load.
func (s InstructionSet) blocking() blocking {
	if s.narrow() {
		return blocking{24, 192 << 10, 144}
	}
	return blocking{48, 384 << 10, 288}
}

// product multiplies a batch of matrices, in tasks of a block of rows by a few
// panels of columns. Its caller describes the factors, and cuts the sum into pieces.
type product struct {
	left, right factor
	m, k, n     int
	tileRows    int
	pieces      []piece

	*boundFormula
	device                *Device
	blockRows, taskCols   int
	rowTasks, columnTasks int
	sumsRow               int // bytes
}

// piece is a part of the sum over k.
type piece struct {
	left, right int                 // where it starts in each factor, in bytes
	kernel.Tile                     // its depth and segments
	kernels     [2][2]kernel.Kernel // by whether the tile's rows, and its columns, are cut short
}

// factorType is the type in which products read their factors.
func (d *Device) factorType() plan.Type {
	if d.options.Precision == autograd.BF16 {
		return plan.BF16
	}
	return d.float
}

// multiply adds the stages of a product and its epilogue.
func (c *compiler) multiply(p *product, step *plan.Fused, name string, flops float64) {
	width, batch := c.generator.PanelWidth(), len(p.left.matrices)
	p.device, p.sumsRow = c.Device, width*c.float.Bytes()
	// Blocks are whole panels of the left factor, or whole tiles if it has just one.
	unit := p.tileRows
	if p.left.width < p.m {
		unit = p.left.width
	}
	b := c.options.InstructionSet.blocking()
	mostRows := min(max(b.blockBytes/(p.k*c.factorType().Bytes()), b.maxRows/3), b.maxRows)
	// Every row of a filter gradient reads the same pixels, and a small product is not worth a second thread.
	if step.Product.Kind == plan.FilterGradient || batch == 1 && flops < taskFLOPs && p.m*p.n < 2*taskElements {
		mostRows = p.m
	}
	p.blockRows = roundUp(ceilDiv(p.m, ceilDiv(p.m, mostRows)), unit)
	p.taskCols = roundUp(max(64, taskFLOPs/(2*p.k*max(min(p.blockRows, p.m), 16))), width)
	p.rowTasks, p.columnTasks = ceilDiv(p.m, p.blockRows), ceilDiv(p.n, p.taskCols)
	p.boundFormula = c.bind(step, batch*p.rowTasks, p.n)
	c.sums.need(p.blockRows * p.sumsRow)
	for i := range p.pieces {
		c.pieceKernels(p, i)
	}
	c.add(name, batch*p.rowTasks*p.columnTasks, p.run).flops = flops
	c.finishFolds(p.folds)
}

func (c *compiler) pieceKernels(p *product, i int) {
	piece := &p.pieces[i]
	piece.Type, piece.Resume, piece.Suspend = c.factorType(), i > 0, i < len(p.pieces)-1
	piece.ARow, piece.AStep, piece.BStep = p.left.across, p.left.perStep, p.right.perStep
	piece.Ahead = ceilDiv(piece.Ahead, p.blockTiles())
	// Both the last panel of the left factor and the others may end in a short tile, but never differently.
	short := max(p.m%p.left.width%p.tileRows, min(p.m/p.left.width, 1)*p.left.width%p.tileRows)
	for i, rows := range [2]int{min(p.m/p.tileRows, 1) * p.tileRows, short} {
		for j, cols := range cuts(p.n, p.right.width) {
			if tile := piece.Tile; rows > 0 && cols > 0 {
				tile.Rows = rows
				piece.kernels[i][j] = c.kernelFor(p.boundFormula, cols, tile)
			}
		}
	}
}

func (p *product) blockTiles() int { return max(1, min(p.blockRows, p.m)/p.tileRows) }

func (p *product) run(w *worker, task int) {
	block, left := task/p.columnTasks, task%p.columnTasks*p.taskCols
	right := min(left+p.taskCols, p.n)
	p.startFolds(w, block, left, right-left)
	for col := left; col < right; col += p.right.width {
		for i := range p.pieces {
			p.runPiece(w, block, col, &p.pieces[i])
		}
	}
}

// runPiece runs a block of rows past one piece of one panel.
func (p *product) runPiece(w *worker, block, col int, piece *piece) {
	matrix, top := block/p.rowTasks, block%p.rowTasks*p.blockRows
	bottom, short := min(top+p.blockRows, p.m), index(col+p.right.width > p.n)
	w.frame.B = unsafe.Add(p.right.at(w, matrix, col), piece.right)
	w.frame.Ahead = uintptr(w.frame.B) + uintptr(p.blockTiles()*piece.Ahead)
	for row := top; row < bottom; {
		// A call stays within one panel of the left factor.
		rows := min(bottom, (row/p.left.width+1)*p.left.width) - row
		k, count := piece.kernels[0][short], rows/p.tileRows
		if count == 0 {
			k, count = piece.kernels[1][short], 1
		} else {
			rows = count * p.tileRows
		}
		w.frame.A, w.frame.Sums = unsafe.Add(p.left.at(w, matrix, row), piece.left), p.device.sums.at[w.id]
		if len(p.pieces) > 1 {
			w.frame.Sums = unsafe.Add(w.frame.Sums, (row-top)*p.sumsRow)
		}
		p.aim(w, 0, matrix*p.m+row, col, block)
		p.device.call(w, k, count)
		w.frame.Ahead += uintptr(count * piece.Ahead)
		row += rows
	}
}
