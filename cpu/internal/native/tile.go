package native

import (
	"thalweg/autograd/plan"
	"thalweg/cpu/internal/kernel"
	"thalweg/cpu/internal/x86"
)

// unroll is the number of steps of a product's sum in one turn of its loop.
const unroll = 4

// emitTiles emits the product, tile by tile, each followed by the formula.
// The sums pass through memory that stays in L1, which frees every register for
// the formula; its stores then drain while the next tile multiplies.
func (f *formula) emitTiles() {
	t, rowBytes := f.Tile, f.PanelWidth()*f.float.Bytes()
	f.Load(regOuter, frameCount)
	f.Load(regTileA, frameA)
	f.Load(regSums, frameSums)
	f.Load(regAhead, frameAhead)
	f.Loop(regOuter, func() {
		if !t.Suspend {
			f.prefetchOperands()
		}
		f.eachSum(func(sum x86.Vec, at x86.Mem) {
			if t.Resume {
				f.vector(x86.Move, sum, 0, at)
			} else {
				f.vector(x86.Xor, sum, sum, sum)
			}
		})
		f.emitSum()
		f.eachSum(func(sum x86.Vec, at x86.Mem) { f.vector(x86.MoveOut, sum, 0, at) })
		f.Add(regTileA, t.Rows*t.ARow)
		if t.Suspend {
			f.Add(regSums, t.Rows*rowBytes)
			return
		}
		f.Repeat(regRows, t.Rows, func() {
			f.emitRow()
			f.Add(regSums, rowBytes)
		})
		if !t.Resume {
			f.Load(regSums, frameSums)
		}
	})
}

// vectors is the tile's width in registers.
func (f *formula) vectors() int { return (f.Cols + f.lanes() - 1) / f.lanes() }

func (f *formula) eachSum(do func(sum x86.Vec, at x86.Mem)) {
	for i := range f.Tile.Rows * f.vectors() {
		row, vector := i/f.vectors(), i%f.vectors()
		do(x86.Vec(i), x86.At(regSums, row*f.PanelWidth()*f.float.Bytes()+vector*f.vectorBytes()))
	}
}

func (f *formula) emitSum() {
	t := f.Tile
	steps := t.Depth / kernel.PerStep(t.Type)
	turns := steps / unroll
	f.Load(regA, regTileA)
	f.Load(regB, frameB)
	f.Repeat(regRows, t.Segments, func() {
		f.Repeat(regInner, turns, func() {
			if t.Ahead > 0 {
				f.Prefetch(x86.L2, x86.At(regAhead, 0))
				f.Add(regAhead, min(cacheLine, 1+(t.Ahead-1)/(turns*t.Segments)))
			}
			for step := range unroll {
				f.emitStep(step, f.typed(x86.Broadcast))
			}
			f.Add(regA, unroll*t.AStep)
			f.Add(regB, unroll*t.BStep)
		})
		for step := range steps % unroll {
			f.emitStep(step, f.typed(x86.Broadcast))
		}
		if t.Depth%kernel.PerStep(t.Type) != 0 {
			// A's last element has no partner, and what follows it could be a NaN. B's partner is 0.
			f.emitStep(steps%unroll, x86.Broadcast16)
		}
		if t.Segments > 1 {
			f.Add(regA, t.ASegment-turns*unroll*t.AStep)
			f.Add(regB, t.BSegment-turns*unroll*t.BStep)
		}
	})
}

// emitStep adds the outer product of a column of A and a row of B to the sums.
func (f *formula) emitStep(step int, broadcast x86.Op) {
	t, vectors := f.Tile, f.vectors()
	multiply := f.typed(x86.MulAdd231)
	if t.Type == plan.BF16 {
		multiply = x86.DotBF16
	}
	firstB := t.Rows * vectors
	for v := range vectors {
		f.vector(x86.Move, x86.Vec(firstB+v), 0, x86.At(regB, step*t.BStep+v*f.vectorBytes()))
	}
	for row := range t.Rows {
		a := x86.Vec(firstB + vectors + row%2)
		f.vector(broadcast, a, 0, x86.At(regA, step*t.AStep+row*t.ARow))
		for v := range vectors {
			f.vector(multiply, x86.Vec(row*vectors+v), a, x86.Vec(firstB+v))
		}
	}
}

// prefetchOperands asks for what the formula will touch, so that it arrives during the product.
func (f *formula) prefetchOperands() {
	perRow := map[int]bool{}
	for _, term := range f.Terms {
		if term.Kind == plan.Input && term.Varies != plan.PerElement {
			perRow[term.Input] = true
		}
	}
	for i, operand := range f.operands {
		if operand.RowStride == 0 || perRow[i] {
			continue
		}
		start := f.rowStart(i)(0)
		for row := range f.Tile.Rows {
			for offset := 0; offset < f.Cols*operand.Type.Bytes(); offset += cacheLine {
				f.Prefetch(x86.L2, start.Plus(row*operand.RowStride+offset))
			}
		}
	}
}
