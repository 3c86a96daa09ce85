package arm

import (
	"thalweg/autograd/plan"
	"thalweg/cpu/internal/asm"
)

// The encoder's vector registers.
const (
	vSpare   = 30
	vOperand = 31
)

// double is the bit that turns an instruction on four float32 into one on two float64.
const double = 1 << 22

// typed holds the instructions that follow the float type, and untyped the others.
var (
	typed = map[asm.Op]uint32{
		asm.Add: 0x4e20d400, asm.Sub: 0x4ea0d400, asm.Mul: 0x6e20dc00, asm.Div: 0x6e20fc00,
		asm.Sqrt: 0x6ea1f800, asm.Floor: 0x4e219800, asm.AddBits: 0x4ea08400, asm.FromInt32: 0x4e21d800,
		asm.PlusProduct: 0x4e20cc00, asm.ProductMinus: 0x4e20cc00, asm.MinusProduct: 0x4ea0cc00,
	}
	untyped = map[asm.Op]uint32{
		asm.And: 0x4e201c00, asm.Or: or, asm.Xor: 0x6e201c00, asm.MulInt32: 0x4ea09c00,
		asm.ZipLow32: 0x4e803800, asm.ZipHigh32: 0x4e807800, asm.ZipLow64: 0x4ec03800, asm.ZipHigh64: 0x4ec07800,
	}
)

// The instructions from which the others are made.
const (
	or             = 0x4ea01c00
	negate         = 0x6ea0f800
	isEqual        = 0x4e20e400
	isGreater      = 0x6ea0e400
	selectBits     = 0x6e601c00 // d = d ? n : m
	plusTimesFirst = 0x4f801000 // d += n * m[0]
	widenInts      = 0x0f20a400
	duplicateFirst = 0x4e000400
	reversePairs   = 0x4ea00800
	rotateHalves   = 0x6e004000
	shiftLeft      = 0x4f005400
	shiftRight     = 0x6f000400
)

func (a *assembler) float3(op, d, n, m uint32) {
	if a.float == plan.F64 {
		op |= double
	}
	a.emit3(op, d, n, m)
}

// register is where a source is, after a load if need be. Neighbouring
// instructions often share a constant, which is then loaded once.
func (a *assembler) register(source asm.Operand) uint32 {
	at, ok := source.(asm.Mem)
	if !ok {
		return uint32(source.(asm.Vec))
	}
	if a.held != source {
		a.access(loads[16], vOperand, at)
	}
	if a.held = nil; at.Base == asm.Constants {
		a.held = at
	}
	return vOperand
}

func (a *assembler) Vector(op asm.Op, dst asm.Vec, sources ...asm.Operand) {
	d := uint32(dst)
	if at, ok := sources[0].(asm.Mem); ok && a.read(op, d, at) {
		return
	}
	var r [4]uint32
	for i, source := range sources {
		r[i] = a.register(source)
	}
	x, y := r[0], r[1]
	switch op {
	case asm.Move:
		a.emit3(or, d, x, x)
	case asm.Max:
		a.choose(isGreater, d, x, y, x, y)
	case asm.Min:
		a.choose(isGreater, d, y, x, x, y)
	case asm.ChooseIfLess:
		a.choose(isGreater, d, r[3], r[2], y, x)
	case asm.ChooseIfEqual:
		a.choose(isEqual, d, r[2], r[3], y, x)
	case asm.ChooseIfUnequal:
		a.choose(isEqual, d, r[2], r[3], x, y)
	case asm.PlusFactorTimes:
		a.float3(plusTimesFirst, d, y, x)
	case asm.ProductMinus:
		a.float3(negate, vSpare, d, 0)
		a.float3(typed[op], vSpare, x, y)
		a.emit3(or, d, vSpare, vSpare)
	case asm.FromInt32:
		if a.float == plan.F64 {
			a.emit3(widenInts, d, x, 0)
			x = d
		}
		a.float3(typed[op], d, x, 0)
	default:
		if code, ok := untyped[op]; ok {
			a.emit3(code, d, x, y)
		} else {
			a.float3(typed[op], d, x, y)
		}
	}
}

// read emits op if it is one that loads straight into its destination.
func (a *assembler) read(op asm.Op, d uint32, at asm.Mem) bool {
	bytes := map[asm.Op]int{asm.Move: 16, asm.LoadFactor: a.float.Bytes(), asm.Broadcast: a.float.Bytes(), asm.Broadcast32: 4}[op]
	if bytes == 0 {
		return false
	}
	a.access(loads[bytes], d, at)
	if op == asm.Broadcast || op == asm.Broadcast32 {
		a.emit3(duplicateFirst, d, d, uint32(bytes))
	}
	return true
}

// choose sets d to yes where a comparison of x and y holds, and to no elsewhere.
// NEON's own maximum and minimum treat NaN otherwise than the IR does.
func (a *assembler) choose(comparison, d, x, y, yes, no uint32) {
	mask := d
	if d == yes || d == no {
		mask = vSpare
	}
	a.float3(comparison, mask, x, y)
	a.emit3(selectBits, mask, yes, no)
	if mask != d {
		a.emit3(or, d, mask, mask)
	}
}

func (a *assembler) Shift(op asm.Op, dst, src asm.Vec, bits int) {
	lane := 32
	if op == asm.ShiftLeft || op == asm.ShiftRight {
		lane = 8 * a.float.Bytes()
	}
	// One field holds both the size of a lane and the count.
	code, field := uint32(shiftRight), 2*lane-bits
	if op == asm.ShiftLeft || op == asm.ShiftLeft32 {
		code, field = shiftLeft, lane+bits
	}
	a.emit3(code, uint32(dst), uint32(src), uint32(field))
}

func (a *assembler) Swap(dst, src asm.Vec, bytes int) {
	if bytes == 8 {
		a.emit3(rotateHalves, uint32(dst), uint32(src), uint32(src))
	} else {
		a.emit3(reversePairs, uint32(dst), uint32(src), 0)
	}
}

func (a *assembler) Gather(dst asm.Vec, pieces []asm.Mem) { a.Vector(asm.Move, dst, pieces[0]) }

func (a *assembler) Put(_ plan.Type, at asm.Mem, src asm.Vec) { a.access(stores[16], uint32(src), at) }

func (a *assembler) PutSome(t plan.Type, at asm.Mem, src asm.Vec, lanes int, spare asm.Vec) {
	bytes := lanes * t.Bytes()
	a.access(stores[min(bytes, 8)], uint32(src), at)
	if bytes > 8 {
		a.Swap(spare, src, 8)
		a.access(stores[4], uint32(spare), at.Plus(8))
	}
}

func (*assembler) SetTail(int) {}
