package schedule

import (
	"math/bits"
	"slices"

	"thalweg/autograd/plan"
)

const (
	warp            = 32
	blockThreads    = 256
	registerBudget  = 96   // for a thread's share of the inputs, outputs and folds
	maxHeld         = 16   // elements of one row that a thread keeps between passes
	foldingBlocks   = 1024 // enough to fill any card, and few enough to finish quickly
	maxPartialRows  = 512
	foldedInOneStep = 1 << 14 // elements that are not worth a second launch
)

// geometry spreads a grid over threads. A block is slots rows of lanes threads,
// and covers a tile of the columns and a chunk of the rows. In each of turns
// rows, a thread takes steps vectors of width elements.
//
// It depends on the step alone, so sums are in the same order on every card.
type geometry struct {
	width, lanes, steps, turns int
	tiles, chunks              int
	held                       bool // a thread's vectors stay in registers from pass to pass
}

func (g geometry) slots() int  { return blockThreads / g.lanes }
func (g geometry) blocks() int { return g.tiles * g.chunks }

// needs is what of a formula decides its geometry.
type needs struct {
	rows, cols          int
	moving              []plan.View // the inputs and outputs that vary along a row
	loads               int         // how many of those are inputs
	columnFolds, totals int
	wholeRows           bool // a row must not be split among blocks
	inOneStep           bool // no partial results may remain
	real                plan.Type
}

func (n needs) geometry() geometry {
	registers := n.real.Bytes() / 4
	g := geometry{width: vectorBytes / n.real.Bytes(), steps: 1, turns: 1}
	narrow := slices.ContainsFunc(n.moving, func(v plan.View) bool { return v.Buffer.Type.Bytes() == 2 })
	if narrow && (!n.wholeRows || n.cols >= 8*blockThreads) {
		g.width *= 2
	}
	for g.width > 1 && (n.cols%g.width != 0 || g.width*registers*(len(n.moving)+n.columnFolds) > registerBudget) {
		g.width /= 2
	}
	g.width = widest(g.width, n.moving...)
	vectors := n.cols / g.width
	inOneStep := n.inOneStep || n.rows*n.cols <= foldedInOneStep
	g.lanes = min(blockThreads, 1<<bits.Len(uint(vectors-1)))
	switch {
	case n.wholeRows:
		budget := max(g.width, min(maxHeld, registerBudget/max(1, n.loads+n.columnFolds))/registers)
		g.lanes = min(g.lanes, warp)
		for g.lanes < blockThreads && ceilDiv(vectors, g.lanes)*g.width > budget {
			g.lanes *= 2
		}
		g.steps = ceilDiv(vectors, g.lanes)
		g.held = g.steps*g.width <= budget
	case n.columnFolds > 0:
		if g.held = true; n.rows > warp && inOneStep {
			g.lanes = min(g.lanes, 8) // more blocks, and fewer rows for each thread
		} else if n.rows > 16 {
			g.lanes = min(g.lanes, warp)
		}
	case n.totals > 0 && inOneStep:
		g.steps = ceilDiv(vectors, g.lanes)
	case n.totals > 0:
		g.steps = ceilDiv(vectors, g.lanes*foldingBlocks)
	case n.rows >= blockThreads/warp && vectors%warp == 0:
		g.lanes = min(blockThreads, vectors&-vectors) // no thread idles
	}
	g.tiles, g.chunks = ceilDiv(vectors, g.lanes*g.steps), ceilDiv(n.rows, g.slots())
	if n.columnFolds+n.totals > 0 {
		most := max(1, min(maxPartialRows, foldingBlocks/g.tiles))
		if inOneStep || n.rows <= 16 && !n.wholeRows {
			most = 1
		}
		g.turns = max(min(2, g.chunks), ceilDiv(g.chunks, most))
		g.chunks = ceilDiv(g.chunks, g.turns)
	}
	return g
}
