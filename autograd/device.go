package autograd

import (
	"fmt"

	"gorgonia.org/tensor"
)

// Precision is the arithmetic that a device uses for Float values.
type Precision string

const (
	// F64 is float64 throughout.
	F64 Precision = "f64"
	// F32 is float32 throughout.
	F32 Precision = "f32"
	// BF16 is float32, with bfloat16 for the operands of matrix products and
	// for narrowed values. Variables and sums stay float32.
	BF16 Precision = "bf16"
	// F16 is like BF16 with IEEE half precision, whose narrow range needs a scaled loss.
	F16 Precision = "f16"
)

// Narrows reports whether the precision keeps narrowed values in 16 bits.
func (p Precision) Narrows() bool { return p == BF16 || p == F16 }

// Dtype is the type in which a device of this precision keeps variables of a kind.
func (p Precision) Dtype(kind Kind) tensor.Dtype {
	switch {
	case kind == Int:
		return tensor.Int32
	case p == F64:
		return tensor.Float64
	}
	return tensor.Float32
}

// Device keeps variables and runs programs on them. Its methods, and those of
// its programs, are for one goroutine at a time.
type Device interface {
	// Name describes the device to a user.
	Name() string
	Precision() Precision
	// Compile prepares a program, and finds the memory that it needs.
	Compile(assignments ...Assignment) (Program, error)
	// Write copies all of src into v, from element offset on, converting among
	// float32, float64 and int32. It allocates nothing after its first use of v.
	Write(v *Variable, offset int, src *tensor.Dense) error
	// Read fills dst from element offset of v on, and converts as Write does.
	Read(v *Variable, offset int, dst *tensor.Dense) error
	// Close frees the device's memory and ends its programs.
	Close() error
}

// Program is a compiled list of assignments.
type Program interface {
	// Run performs the assignments. It allocates nothing.
	Run() error
}

// Queue is a Device that works while the host goes on. Write and Run return once
// their work is queued, and Read waits for all of it.
type Queue interface {
	Device
	// Chain joins programs of this device into one that runs them in turn, for
	// the cost of starting one.
	Chain(programs ...Program) Program
	// NewSnapshot prepares to read a short variable without draining the queue.
	NewSnapshot(v *Variable) (Snapshot, error)
}

// Snapshot is a copy of a variable on its way to the host. Its methods allocate nothing.
type Snapshot interface {
	// Take queues a copy of the variable, as the work queued so far leaves it.
	Take() error
	// Read waits for that copy and for nothing later, and fills dst from its start.
	Read(dst *tensor.Dense) error
}

// Fetcher is a Device that can take variables from some others without the host.
type Fetcher interface {
	// Fetch copies v from another device, and reports whether it could.
	Fetch(from Device, v *Variable) (bool, error)
}

// Assignment stores a value in a variable.
type Assignment struct {
	// Target is a Float variable's value, or a slice, reshape or transpose of
	// it. The targets of one program must not overlap. A device may refuse a
	// target that strides cannot express, such as a flattened transpose.
	Target *Value
	// Value has the target's shape.
	Value *Value
}

// Assign is the assignment x = value. The value broadcasts to x's shape.
func (x *Value) Assign(value *Value) Assignment {
	return Assignment{x, value.BroadcastTo(x.shape...)}
}

// Variable is the variable that the assignment writes, or the reason why it cannot be carried out.
func (a Assignment) Variable() (*Variable, error) {
	if bad := firstInvalid(a.Target, a.Value); bad != nil {
		return nil, bad.err
	}
	if a.Target.kind != Float || !a.Target.shape.Equal(a.Value.shape) {
		return nil, fmt.Errorf("assign: %v is not a float target of shape %v", a.Target, a.Value.shape)
	}
	for v := a.Target; ; v = v.inputs[0] {
		switch op := v.op.(type) {
		case Load:
			return op.Variable, nil
		case Slice, Reshape, Transpose:
		default:
			return nil, fmt.Errorf("assign: the target comes from %v, not from a variable", v)
		}
	}
}
