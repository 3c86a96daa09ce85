package x86

import "thalweg/cpu/internal/asm"

type opcode struct {
	prefix, table, code byte
	wide                bool // the W bit of AVX-512, and of AVX2's fused products
}

// Values of an opcode's prefix and table.
const (
	none, x66, xF3, xF2 = 0, 1, 2, 3
	x0F, x0F38, x0F3A   = 1, 2, 3
)

// twins is an instruction for float32 and for float64.
type twins [2]opcode

// regular twins differ in their prefix and W bit alone.
func regular(prefix, table, code byte) twins {
	return twins{{prefix, table, code, false}, {x66, table, code, true}}
}

func same(prefix, table, code byte, wide bool) twins {
	op := opcode{prefix, table, code, wide}
	return twins{op, op}
}

var (
	broadcast   = twins{{x66, x0F38, 0x18, false}, {x66, x0F38, 0x19, true}}
	plusProduct = regular(x66, x0F38, 0xb8)
	shift       = twins{{x66, x0F, 0x72, false}, {x66, x0F, 0x73, true}}
)

// opcodes holds the instructions that have a direct counterpart.
var opcodes = map[asm.Op]twins{
	asm.Move:            same(none, x0F, 0x10, false),
	asm.Add:             regular(none, x0F, 0x58),
	asm.Sub:             regular(none, x0F, 0x5c),
	asm.Mul:             regular(none, x0F, 0x59),
	asm.Div:             regular(none, x0F, 0x5e),
	asm.Max:             regular(none, x0F, 0x5f),
	asm.Min:             regular(none, x0F, 0x5d),
	asm.Sqrt:            regular(none, x0F, 0x51),
	asm.Floor:           {{x66, x0F3A, 0x08, false}, {x66, x0F3A, 0x09, true}},
	asm.ScaleByPower:    regular(x66, x0F38, 0x2c),
	asm.PlusProduct:     plusProduct,
	asm.ProductMinus:    regular(x66, x0F38, 0xba),
	asm.MinusProduct:    regular(x66, x0F38, 0xbc),
	asm.TimesPlus:       regular(x66, x0F38, 0xa8),
	asm.TimesMinus:      regular(x66, x0F38, 0xaa),
	asm.MinusTimes:      regular(x66, x0F38, 0xac),
	asm.And:             same(none, x0F, 0x54, false),
	asm.Or:              same(none, x0F, 0x56, false),
	asm.Xor:             same(none, x0F, 0x57, false),
	asm.AddBits:         {{x66, x0F, 0xfe, false}, {x66, x0F, 0xd4, true}},
	asm.MulInt32:        same(x66, x0F38, 0x40, false),
	asm.FromInt32:       {{none, x0F, 0x5b, false}, {xF3, x0F, 0xe6, false}},
	asm.ShiftLeft:       shift,
	asm.ShiftRight:      shift,
	asm.ShiftLeft32:     {shift[0], shift[0]},
	asm.ShiftRight32:    {shift[0], shift[0]},
	asm.Broadcast:       broadcast,
	asm.Broadcast32:     {broadcast[0], broadcast[0]},
	asm.LoadFactor:      broadcast,
	asm.PlusFactorTimes: plusProduct,
	asm.ZipLow32:        same(none, x0F, 0x14, false),
	asm.ZipHigh32:       same(none, x0F, 0x15, false),
	asm.ZipLow64:        same(x66, x0F, 0x14, true),
	asm.ZipHigh64:       same(x66, x0F, 0x15, true),
	asm.Widen16:         same(x66, x0F38, 0x33, false),
	asm.Broadcast16:     same(x66, x0F38, 0x79, false),
	asm.ToBF16:          same(xF3, x0F38, 0x72, false),
	asm.PlusDotBF16:     same(xF3, x0F38, 0x52, false),
}

// The instructions from which the others are made.
var (
	compare     = regular(none, x0F, 0xc2)
	blendByMask = regular(x66, x0F38, 0x65)
	blendByVec  = twins{{x66, x0F3A, 0x4a, false}, {x66, x0F3A, 0x4b, false}}
	moveOut     = regular(none, x0F, 0x11)

	moveOut16     = opcode{xF2, x0F, 0x7f, true}
	moveOut64     = opcode{none, x0F, 0x13, false}
	extract32     = opcode{x66, x0F3A, 0x17, false}
	extract128    = opcode{x66, x0F3A, 0x19, false}
	insert128     = opcode{x66, x0F3A, 0x18, false}
	permuteInLane = opcode{x66, x0F3A, 0x04, false}
	permute128    = opcode{x66, x0F3A, 0x06, false}
	shuffle128    = opcode{x66, x0F3A, 0x23, false}
	setMask       = opcode{none, x0F, 0x92, false}
)

// predicates are the immediates of compare.
var predicates = map[asm.Op]byte{asm.ChooseIfEqual: 0x00, asm.ChooseIfUnequal: 0x04, asm.ChooseIfLess: 0x11}
