package native

import (
	"thalweg/autograd/plan"
	"thalweg/cpu/internal/asm"
	"thalweg/cpu/internal/kernel"
)

// pieceBytes is what a transposing pack reads of each column at a time.
const pieceBytes = 16

// PackMultiple implements kernel.Generator.
func (g *Generator) PackMultiple(spec kernel.Pack) int {
	switch {
	case spec.ColStride == 1:
		return kernel.PerStep(spec.To)
	case spec.DepthStride == 1:
		return pieceBytes / spec.From.Bytes()
	}
	return 0
}

// pack emits a kernel.Pack. asm.TileA and asm.Sums hold the panel's source and destination.
type pack struct {
	*function
	kernel.Pack
}

func (p pack) emit() {
	p.Load(asm.Outer, frameCount)
	p.Load(asm.TileA, frameA)
	p.Load(asm.Sums, frameB)
	p.Loop(asm.Outer, func() {
		if p.ColStride == 1 {
			p.sweep(kernel.PerStep(p.To), 0, p.Cols, p.straight)
		} else {
			// One vector's columns at a time: few enough streams for the hardware to prefetch.
			for col := 0; col < p.Cols; col += p.lanes() {
				p.sweep(pieceBytes/p.From.Bytes(), col, col+1, p.transposed)
			}
		}
		p.Add(asm.TileA, p.Width*p.ColStride*p.From.Bytes())
		p.Add(asm.Sums, p.PanelBytes)
	})
}

// sweep goes down a panel, depth elements at a time, for the vectors of a range of columns.
func (p pack) sweep(depth, firstCol, endCol int, read func(b *block, col int) []*value) {
	stepBytes := p.Width * p.float.Bytes()
	p.Load(asm.A, asm.TileA)
	p.Load(asm.B, asm.Sums)
	p.repeat(asm.Inner, p.Depth/depth, func() {
		b := &block{function: p.function}
		for col := firstCol; col < endCol; col += p.lanes() {
			for step, v := range read(b, col) {
				b.store(p.float, fixed(asm.At(asm.B, step*stepBytes+col*p.float.Bytes())), v, p.lanes())
			}
		}
		b.emit(1, p.Registers)
		p.Add(asm.A, depth*p.DepthStride*p.From.Bytes())
		p.Add(asm.B, depth/kernel.PerStep(p.To)*stepBytes)
	})
}

func fixed(at asm.Mem) address { return func(int) asm.Mem { return at } }

func (p pack) source(depth, col int) asm.Mem {
	return asm.At(asm.A, (depth*p.DepthStride+col*p.ColStride)*p.From.Bytes())
}

// straight reads one step of adjacent columns.
func (p pack) straight(b *block, col int) []*value {
	first, second := fixed(p.source(0, col)), fixed(p.source(1, col))
	switch {
	case p.To != plan.BF16:
		return []*value{b.read(asm.Move, first)}
	case p.From == plan.BF16:
		return []*value{b.or(b.read(asm.Widen16, first), b.load(plan.BF16, second))}
	}
	return []*value{pairs(b, b.read(asm.Move, first), b.read(asm.Move, second))}
}

// pairs rounds two vectors of floats to BF16, and interleaves them.
func pairs(b *block, first, second *value) *value {
	round := func(x *value) *value { return b.op(asm.Widen16, b.op(asm.ToBF16, x)) }
	return b.or(round(first), b.shift(asm.ShiftLeft32, round(second), 16))
}

// transposed reads a piece of each of a vector's columns, and returns the steps
// in them. Loads put each piece in its 128-bit lane, so that only the
// transposition within lanes is left.
func (p pack) transposed(b *block, col int) []*value {
	units := pieceBytes / p.float.Bytes()
	rows := make([]*value, units)
	for i := range rows {
		var pieces []asm.Mem
		for lane := range p.VectorBytes / pieceBytes {
			pieces = append(pieces, p.source(0, min(col+lane*units+i, p.Cols-1)))
		}
		rows[i] = b.define(instruction{emit: func(_ int, dst asm.Vec, _ []asm.Operand) { p.Gather(dst, pieces) }})
	}
	interleave := func(double bool, x, y *value) []*value {
		if double {
			return []*value{b.op(asm.ZipLow64, x, y), b.op(asm.ZipHigh64, x, y)}
		}
		return []*value{b.op(asm.ZipLow32, x, y), b.op(asm.ZipHigh32, x, y)}
	}
	if units == 2 {
		return interleave(true, rows[0], rows[1])
	}
	top, bottom := interleave(false, rows[0], rows[1]), interleave(false, rows[2], rows[3])
	steps := append(interleave(true, top[0], bottom[0]), interleave(true, top[1], bottom[1])...)
	if p.From != p.To {
		return []*value{pairs(b, steps[0], steps[1]), pairs(b, steps[2], steps[3])}
	}
	return steps
}
