package x86

// Vec is a vector register: 0 to 15, or to 31 with AVX-512.
type Vec uint8

func (Vec) operand() {}

// Mask is an AVX-512 mask register. Mask 0 selects every lane.
type Mask uint8

// Width is a vector's size in bytes: 16, 32 or 64.
type Width int

// Op is a vector instruction.
type Op struct {
	prefix, table, opcode byte
	wide                  bool // the W bit
}

// Values of Op.prefix and Op.table.
const (
	none, x66, xF3, xF2 = 0, 1, 2, 3
	x0F, x0F38, x0F3A   = 1, 2, 3
)

// Instructions on float32 lanes, which [Op.Double] turns into their float64 twins.
var (
	Move       = Op{none, x0F, 0x10, false}
	MoveOut    = Op{none, x0F, 0x11, false}
	UnpackLow  = Op{none, x0F, 0x14, false}
	UnpackHigh = Op{none, x0F, 0x15, false}
	Sqrt       = Op{none, x0F, 0x51, false}
	And        = Op{none, x0F, 0x54, false}
	Or         = Op{none, x0F, 0x56, false}
	Xor        = Op{none, x0F, 0x57, false}
	Add        = Op{none, x0F, 0x58, false}
	Mul        = Op{none, x0F, 0x59, false}
	Sub        = Op{none, x0F, 0x5c, false}
	Min        = Op{none, x0F, 0x5d, false} // the second source, unless the first is smaller
	Div        = Op{none, x0F, 0x5e, false}
	Max        = Op{none, x0F, 0x5f, false} // the second source, unless the first is larger
	Compare    = Op{none, x0F, 0xc2, false}

	MulAdd213    = Op{x66, x0F38, 0xa8, false} // dst = dst*a + b
	MulSub213    = Op{x66, x0F38, 0xaa, false} // dst = dst*a - b
	NegMulAdd213 = Op{x66, x0F38, 0xac, false} // dst = b - dst*a
	MulAdd231    = Op{x66, x0F38, 0xb8, false} // dst = a*b + dst
	MulSub231    = Op{x66, x0F38, 0xba, false} // dst = a*b - dst
	NegMulAdd231 = Op{x66, x0F38, 0xbc, false} // dst = dst - a*b

	Broadcast    = Op{x66, x0F38, 0x18, false}
	Round        = Op{x66, x0F3A, 0x08, false}
	FromInt32    = Op{none, x0F, 0x5b, false}
	AddBits      = Op{x66, x0F, 0xfe, false} // as integers
	Shift        = Op{x66, x0F, 0x72, false}
	ScaleByPower = Op{x66, x0F38, 0x2c, false} // AVX-512 only
	BlendByMask  = Op{x66, x0F38, 0x65, false} // AVX-512 only
	BlendByVec   = Op{x66, x0F3A, 0x4a, false} // AVX2 only
	MoveOutSome  = Op{x66, x0F38, 0x2e, false} // AVX2 only
)

// Instructions without a twin.
var (
	MulInt32        = Op{x66, x0F38, 0x40, false}
	PermuteInLane   = Op{x66, x0F3A, 0x04, false} // 32-bit units within each 128 bits
	Insert128       = Op{x66, x0F3A, 0x18, false}
	Permute128      = Op{x66, x0F3A, 0x06, false} // AVX2 only
	Shuffle128      = Op{x66, x0F3A, 0x23, false} // AVX-512 only, like all below
	Widen16         = Op{x66, x0F38, 0x33, false}
	Broadcast16     = Op{x66, x0F38, 0x79, false}
	MoveOut16       = Op{xF2, x0F, 0x7f, true}
	ToBF16          = Op{xF3, x0F38, 0x72, false}
	DotBF16         = Op{xF3, x0F38, 0x52, false} // dst += the dot product of each pair
	setMask         = Op{none, x0F, 0x92, false}
	broadcastDouble = Op{x66, x0F38, 0x19, true}
)

// Double is the same instruction on 64-bit lanes.
func (op Op) Double() Op {
	switch op {
	case Broadcast:
		return broadcastDouble
	case FromInt32:
		return Op{xF3, x0F, 0xe6, false}
	case AddBits:
		return Op{x66, x0F, 0xd4, true}
	case BlendByVec, MoveOutSome:
		return Op{x66, op.table, op.opcode + 1, false}
	case Round, Shift:
		return Op{x66, op.table, op.opcode + 1, true}
	}
	return Op{x66, op.table, op.opcode, true}
}

// The register field of Shift, which gives the direction.
const (
	ShiftRight Vec = 2
	ShiftLeft  Vec = 6
)

// Predicates of Compare.
const (
	IsEqual    = 0x00
	IsNotEqual = 0x04 // or unordered
	IsLess     = 0x11
)

// Form says how vector instructions are encoded.
type Form struct {
	EVEX  bool // AVX-512; otherwise VEX
	Width Width
	Mask  Mask
}

// Vector emits an instruction from its three fields. For most, reg is the
// destination, and second and rm are the sources. A store has its source in reg;
// a shift has its destination in second. An unused field is 0.
func (a *Assembler) Vector(form Form, op Op, reg, second Vec, rm Operand, immediate ...byte) {
	x, b := extension(rm)
	inverted := ^(byte(reg>>3&1)<<7 | x<<6 | b<<5) & 0xe0
	middle := ^byte(second)&15<<3 | op.prefix
	if op.wide && (form.EVEX || op != broadcastDouble) {
		middle |= 0x80
	}
	length := byte(form.Width / 32)
	if form.EVEX {
		a.bytes(0x62, inverted|^byte(reg)&16|op.table, middle|4, length<<5|^byte(second)&16>>1|byte(form.Mask))
	} else {
		a.bytes(0xc4, inverted|op.table, middle|length<<2)
	}
	a.bytes(op.opcode)
	a.modRM(byte(reg), rm)
	a.bytes(immediate...)
}

// SetMask selects the first lanes of a vector. It changes AX.
func (a *Assembler) SetMask(mask Mask, lanes int) {
	a.Set(AX, 1<<lanes-1)
	a.Vector(Form{Width: 16}, setMask, Vec(mask), 0, AX)
}
