package cpu

import (
	"unsafe"

	"thalweg/autograd"
	"thalweg/autograd/plan"
	"thalweg/cpu/internal/kernel"
)

const (
	// leftPanel is the width of a packed left factor: whole tiles, and whole vectors.
	leftPanel = 48
	// A task keeps a piece of a right panel in L2, and runs a block of left rows past it.
	pieceBytes   = 192 << 10
	blockBytes   = 384 << 10
	maxBlockRows = 6 * leftPanel
	// inPlaceBytes is how far a right factor may spread and still be read unpacked.
	inPlaceBytes = 32 << 10
	// taskFLOPs is the least that is worth handing to another thread.
	taskFLOPs = 2 << 20
)

// product multiplies in tasks of a block of rows by a few panels of columns.
type product struct {
	*boundFormula
	device                *Device
	left, right           factor
	m, n                  int
	blockRows, taskCols   int
	rowTasks, columnTasks int
	pieces                []piece
	sumsRow               int // bytes
}

// piece is a part of the sum over k.
type piece struct {
	firstStep int
	ahead     int                 // bytes of the next piece that a tile prefetches
	kernels   [2][2]kernel.Kernel // by whether the tile's rows, and its columns, are cut short
}

func (c *compiler) product(step *plan.Fused) {
	batch, m, k, n := step.Product.Sizes()
	factors, width := c.factorType(), c.generator.PanelWidth()
	p := &product{device: c.Device, m: m, n: n, sumsRow: width * c.float.Bytes()}
	p.left, p.right = c.leftFactor(step.Product.A, factors), c.rightFactor(step.Product.B, factors)

	mostRows := min(max(blockBytes/(k*factors.Bytes())/leftPanel, 2)*leftPanel, maxBlockRows)
	p.blockRows = roundUp(ceilDiv(m, ceilDiv(m, mostRows)), kernel.TileRows)
	if p.left.width == leftPanel {
		p.blockRows = roundUp(p.blockRows, leftPanel)
	}
	p.taskCols = roundUp(max(64, taskFLOPs/(2*k*max(min(p.blockRows, m), 16))), width)
	p.rowTasks, p.columnTasks = ceilDiv(m, p.blockRows), ceilDiv(n, p.taskCols)
	p.boundFormula = c.bind(step, batch*p.rowTasks, n)
	c.sums.need(p.blockRows * p.sumsRow)
	c.cutSum(p, k, factors)
	c.add(step.String(), batch*p.rowTasks*p.columnTasks, p.run).flops = plan.FLOPs(step)
	c.finishFolds(p.folds)
}

// leftFactor is read in place if the sum runs along its rows.
func (c *compiler) leftFactor(a plan.View, t plan.Type) factor {
	rank := len(a.Shape)
	s := newSource(a, rank-1, rank-2)
	if s.across == 1 {
		s.acrossStride = s.depth
	}
	if a.Buffer.Type == t && s.depthStride == 1 && s.acrossStride >= s.depth {
		return c.inPlace(s, roundUp(s.across+leftPanel, kernel.TileRows))
	}
	return c.pack(s, t, leftPanel)
}

func (c *compiler) rightFactor(b plan.View, t plan.Type) factor {
	rank := len(b.Shape)
	s := newSource(b, rank-2, rank-1)
	if t != plan.BF16 && s.acrossStride == 1 && s.depthStride >= s.across && s.depth*s.depthStride*t.Bytes() <= inPlaceBytes {
		return c.inPlace(s, c.generator.PanelWidth())
	}
	return c.pack(s, t, c.generator.PanelWidth())
}

// cutSum splits the sum into pieces that fit the cache, and generates their kernels.
func (c *compiler) cutSum(p *product, k int, t plan.Type) {
	width, perStep := c.generator.PanelWidth(), kernel.PerStep(t)
	depth := roundUp(ceilDiv(k, ceilDiv(k*width*t.Bytes(), pieceBytes)), 8)
	rows := cuts(p.m, kernel.TileRows)
	for first := 0; first < k; first += depth {
		tile := kernel.Tile{
			Depth: min(depth, k-first), Type: t, ARow: p.left.across, AStep: p.left.perStep, BStep: p.right.perStep,
			Resume: first > 0, Suspend: first+depth < k,
		}
		if c.windows == nil && p.m > kernel.TileRows && p.right.panel == ceilDiv(k, perStep)*p.right.perStep {
			tile.Ahead = ceilDiv(ceilDiv(tile.Depth, perStep)*tile.BStep, max(1, min(p.blockRows, p.m)/kernel.TileRows))
		}
		piece := piece{firstStep: first / perStep, ahead: tile.Ahead}
		for i := range rows {
			for j, cols := range cuts(p.n, width) {
				if tile.Rows = rows[i]; tile.Rows > 0 && cols > 0 {
					piece.kernels[i][j] = c.kernelFor(p.boundFormula, cols, tile)
				}
			}
		}
		p.pieces = append(p.pieces, piece)
	}
}

func (p *product) run(w *worker, task int) {
	block, left := task/p.columnTasks, task%p.columnTasks*p.taskCols
	right := min(left+p.taskCols, p.n)
	p.startFolds(w, block, left, right-left)
	for col := left; col < right; col += p.right.width {
		for i := range p.pieces {
			p.multiply(w, block, col, &p.pieces[i])
		}
	}
}

// multiply runs a block of rows past one piece of one panel.
func (p *product) multiply(w *worker, block, col int, piece *piece) {
	matrix, top := block/p.rowTasks, block%p.rowTasks*p.blockRows
	bottom, short := min(top+p.blockRows, p.m), index(col+p.right.width > p.n)
	w.frame.B = p.right.at(w, matrix, col, piece.firstStep)
	tiles := (bottom - top) / kernel.TileRows
	for row := top; row < bottom; {
		// A call stays within one panel of the left factor.
		rows := min(bottom, (row/p.left.width+1)*p.left.width) - row
		k, count := piece.kernels[0][short], rows/kernel.TileRows
		if count == 0 {
			k, count = piece.kernels[1][short], 1
		} else {
			rows = count * kernel.TileRows
		}
		w.frame.A, w.frame.Sums = p.left.at(w, matrix, row, piece.firstStep), p.device.sums.at[w.id]
		if len(p.pieces) > 1 {
			w.frame.Sums = unsafe.Add(w.frame.Sums, (row-top)*p.sumsRow)
		}
		w.frame.Ahead = uintptr(w.frame.B) + uintptr((tiles+(row-top)/kernel.TileRows)*piece.ahead)
		p.aim(w, matrix*p.m+row, col, block)
		p.device.call(w, k, count)
		row += rows
	}
}

// factorType is the type in which products read their factors.
func (d *Device) factorType() plan.Type {
	if d.options.Precision == autograd.BF16 {
		return plan.BF16
	}
	return d.float
}
