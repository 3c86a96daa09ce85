package asm

// Op is a vector instruction. Its lanes are of the function's float type,
// unless its name gives a size. Below, x, y and so on are the sources in order.
type Op uint8

// The instructions.
const (
	Move Op = iota
	Add
	Sub
	Mul
	Div
	Max // y, unless x is larger
	Min // y, unless x is smaller
	Sqrt
	Floor
	ScaleByPower // x * 2^y

	// These three take (no, yes, x, y), and dst must differ from them all.
	ChooseIfLess
	ChooseIfEqual
	ChooseIfUnequal // or unordered

	// Each rounds once.
	PlusProduct  // dst + x*y
	ProductMinus // x*y - dst
	MinusProduct // dst - x*y
	TimesPlus    // dst*x + y
	TimesMinus   // dst*x - y
	MinusTimes   // y - dst*x

	And
	Or
	Xor
	AddBits // as integers
	MulInt32
	FromInt32 // the first int32s of x
	ShiftLeft
	ShiftRight
	ShiftLeft32
	ShiftRight32

	// From memory into every lane.
	Broadcast
	Broadcast32
	// LoadFactor reads one float in the form that PlusFactorTimes takes as x.
	LoadFactor
	PlusFactorTimes

	// These interleave the low or the high halves of each 16 bytes of x and y.
	ZipLow32
	ZipHigh32
	ZipLow64
	ZipHigh64

	// Only for a processor that computes in BF16.
	Widen16
	Broadcast16
	ToBF16
	PlusDotBF16 // dst + the dot product of each pair
)
