package native

import (
	"thalweg/autograd/plan"
	"thalweg/cpu/internal/asm"
	"thalweg/cpu/internal/kernel"
)

// unroll is the number of steps of a product's sum in one turn of its loop.
const unroll = 4

// emitTiles emits the product, tile by tile, each followed by the formula.
// The sums pass through memory that stays in L1, which frees every register for
// the formula; its stores then drain while the next tile multiplies.
func (f *formula) emitTiles() {
	t, rowBytes := f.Tile, f.PanelWidth()*f.float.Bytes()
	f.Load(asm.Outer, frameCount)
	f.Load(asm.TileA, frameA)
	f.Load(asm.Sums, frameSums)
	f.Load(asm.Ahead, frameAhead)
	f.Loop(asm.Outer, func() {
		if !t.Suspend {
			f.prefetchOperands()
		}
		f.eachSum(func(sum asm.Vec, at asm.Mem) {
			if t.Resume {
				f.Vector(asm.Move, sum, at)
			} else {
				f.Vector(asm.Xor, sum, sum, sum)
			}
		})
		f.emitSum()
		f.eachSum(func(sum asm.Vec, at asm.Mem) { f.Put(f.float, at, sum) })
		f.Add(asm.TileA, t.Rows*t.ARow)
		if t.Suspend {
			f.Add(asm.Sums, t.Rows*rowBytes)
			return
		}
		f.repeat(asm.Rows, t.Rows, func() {
			f.emitRows(1)
			f.Add(asm.Sums, rowBytes)
		})
		if !t.Resume {
			f.Load(asm.Sums, frameSums)
		}
	})
}

// vectors is the tile's width in registers.
func (f *formula) vectors() int { return (f.Cols + f.lanes() - 1) / f.lanes() }

func (f *formula) eachSum(do func(sum asm.Vec, at asm.Mem)) {
	for i := range f.Tile.Rows * f.vectors() {
		row, vector := i/f.vectors(), i%f.vectors()
		do(asm.Vec(i), asm.At(asm.Sums, row*f.PanelWidth()*f.float.Bytes()+vector*f.VectorBytes))
	}
}

func (f *formula) emitSum() {
	t := f.Tile
	steps := t.Depth / kernel.PerStep(t.Type)
	turns := steps / unroll
	f.Load(asm.A, asm.TileA)
	f.Load(asm.B, frameB)
	f.repeat(asm.Rows, t.Segments, func() {
		f.repeat(asm.Inner, turns, func() {
			if t.Ahead > 0 {
				f.Prefetch(asm.L2, asm.At(asm.Ahead, 0))
				f.Add(asm.Ahead, min(asm.CacheLine, 1+(t.Ahead-1)/(turns*t.Segments)))
			}
			for step := range unroll {
				f.emitStep(step, asm.LoadFactor)
			}
			f.Add(asm.A, unroll*t.AStep)
			f.Add(asm.B, unroll*t.BStep)
		})
		for step := range steps % unroll {
			f.emitStep(step, asm.LoadFactor)
		}
		if t.Depth%kernel.PerStep(t.Type) != 0 {
			// A's last element has no partner, and what follows it could be a NaN. B's partner is 0.
			f.emitStep(steps%unroll, asm.Broadcast16)
		}
		if t.Segments > 1 {
			f.Add(asm.A, t.ASegment-turns*unroll*t.AStep)
			f.Add(asm.B, t.BSegment-turns*unroll*t.BStep)
		}
	})
}

// emitStep adds the outer product of a column of A and a row of B to the sums.
func (f *formula) emitStep(step int, load asm.Op) {
	t, vectors := f.Tile, f.vectors()
	multiply := asm.PlusFactorTimes
	if t.Type == plan.BF16 {
		multiply = asm.PlusDotBF16
	}
	firstB := t.Rows * vectors
	for v := range vectors {
		f.Vector(asm.Move, asm.Vec(firstB+v), asm.At(asm.B, step*t.BStep+v*f.VectorBytes))
	}
	for row := range t.Rows {
		a := asm.Vec(firstB + vectors + row%2)
		f.Vector(load, a, asm.At(asm.A, step*t.AStep+row*t.ARow))
		for v := range vectors {
			f.Vector(multiply, asm.Vec(row*vectors+v), a, asm.Vec(firstB+v))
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
			for offset := 0; offset < f.Cols*operand.Type.Bytes(); offset += asm.CacheLine {
				f.Prefetch(asm.L2, start.Plus(row*operand.RowStride+offset))
			}
		}
	}
}
