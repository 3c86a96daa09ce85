package native

import (
	"thalweg/autograd/plan"
	"thalweg/cpu/internal/kernel"
	"thalweg/cpu/internal/x86"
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

// pack emits a kernel.Pack. regTileA and regSums hold the panel's source and destination.
type pack struct {
	*function
	kernel.Pack
}

func (p pack) emit() {
	p.Load(regOuter, frameCount)
	p.Load(regTileA, frameA)
	p.Load(regSums, frameB)
	p.Loop(regOuter, func() {
		if p.ColStride == 1 {
			p.sweep(kernel.PerStep(p.To), 0, p.Cols, p.straight)
		} else {
			// One vector's columns at a time: few enough streams for the hardware to prefetch.
			for col := 0; col < p.Cols; col += p.lanes() {
				p.sweep(pieceBytes/p.From.Bytes(), col, col+1, p.transposed)
			}
		}
		p.Add(regTileA, p.Width*p.ColStride*p.From.Bytes())
		p.Add(regSums, p.PanelBytes)
	})
}

// sweep goes down a panel, depth elements at a time, for the vectors of a range of columns.
func (p pack) sweep(depth, firstCol, endCol int, read func(b *block, col int) []*value) {
	stepBytes := p.Width * p.float.Bytes()
	p.Load(regA, regTileA)
	p.Load(regB, regSums)
	p.Repeat(regInner, p.Depth/depth, func() {
		b := &block{function: p.function}
		for col := firstCol; col < endCol; col += p.lanes() {
			for step, v := range read(b, col) {
				b.store(p.float, fixed(x86.At(regB, step*stepBytes+col*p.float.Bytes())), v, p.lanes())
			}
		}
		b.emit(1, p.registers())
		p.Add(regA, depth*p.DepthStride*p.From.Bytes())
		p.Add(regB, depth/kernel.PerStep(p.To)*stepBytes)
	})
}

func fixed(at x86.Mem) address { return func(int) x86.Mem { return at } }

func (p pack) source(depth, col int) x86.Mem {
	return x86.At(regA, (depth*p.DepthStride+col*p.ColStride)*p.From.Bytes())
}

// straight reads one step of adjacent columns.
func (p pack) straight(b *block, col int) []*value {
	first, second := fixed(p.source(0, col)), fixed(p.source(1, col))
	switch {
	case p.To != plan.BF16:
		return []*value{b.read(x86.Move, first)}
	case p.From == plan.BF16:
		return []*value{b.or(b.read(x86.Widen16, first), b.load(plan.BF16, second))}
	}
	return []*value{pairs(b, b.read(x86.Move, first), b.read(x86.Move, second))}
}

// pairs rounds two vectors of floats to BF16, and interleaves them.
func pairs(b *block, first, second *value) *value {
	round := func(x *value) *value { return b.unary(x86.Widen16, b.unary(x86.ToBF16, x)) }
	return b.or(round(first), b.shift(x86.Shift, x86.ShiftLeft, round(second), 16))
}

// transposed reads a piece of each of a vector's columns, and returns the steps
// in them. Loads put each piece in its 128-bit lane, so that only the
// transposition within lanes is left.
func (p pack) transposed(b *block, col int) []*value {
	units := pieceBytes / p.float.Bytes()
	rows := make([]*value, units)
	for i := range rows {
		rows[i] = b.define(instruction{emit: func(_ int, dst x86.Vec, _ []x86.Operand) {
			piece := func(lane int) x86.Mem { return p.source(0, min(col+lane*units+i, p.Cols-1)) }
			p.Vector(x86.Form{EVEX: p.avx512, Width: pieceBytes}, x86.Move, dst, 0, piece(0))
			for lane := 1; lane < p.vectorBytes()/pieceBytes; lane++ {
				p.vector(x86.Insert128, dst, dst, piece(lane), byte(lane))
			}
		}})
	}
	interleave := func(double bool, x, y *value) []*value {
		low, high := x86.UnpackLow, x86.UnpackHigh
		if double {
			low, high = low.Double(), high.Double()
		}
		return []*value{b.binary(low, x, y), b.binary(high, x, y)}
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
