package autograd

import (
	"fmt"
	"slices"
	"sync/atomic"
)

// Kind says whether a value holds real numbers or indices.
type Kind uint8

const (
	// Float values take the device's precision.
	Float Kind = iota
	// Int values are 32-bit indices and have no derivative. A formula reads
	// them as floats, which is exact up to 2^24.
	Int
)

// Op is a primitive with its attributes. The set is closed.
type Op interface {
	// String tells the operation from any other on the same operands.
	fmt.Stringer
	// apply performs the operation on other operands of the same shapes.
	apply(out *Value, in []*Value) *Value
	// eval computes the result from its operands, all in row-major order.
	eval(out *Value, in [][]float64) []float64
	// reverse gives each operand's share of grad; nil stands for zero.
	reverse(out, grad *Value) []*Value
	// forward gives the result's tangent; nil stands for zero, in both directions.
	forward(out *Value, tangents []*Value) *Value
}

// Value is a tensor that an operation computes from other values.
type Value struct {
	op     Op
	inputs []*Value
	shape  Shape
	kind   Kind
	serial uint64 // order of construction, which is the order of execution
	err    error
}

var lastSerial atomic.Uint64

func newValue(op Op, kind Kind, shape Shape, inputs ...*Value) *Value {
	if bad := firstInvalid(inputs...); bad != nil {
		return bad
	}
	if slices.ContainsFunc(shape, func(n int) bool { return n < 1 }) {
		return Invalid("%v: shape %v has no elements", op, shape)
	}
	return &Value{op: op, inputs: inputs, shape: shape, kind: kind, serial: lastSerial.Add(1)}
}

// Invalid returns a value that carries an error to whatever is built on it.
func Invalid(format string, args ...any) *Value {
	return &Value{err: fmt.Errorf(format, args...)}
}

// invalid is Invalid, unless an operand has an earlier cause to report.
func invalid(operands []*Value, format string, args ...any) *Value {
	if bad := firstInvalid(operands...); bad != nil {
		return bad
	}
	return Invalid(format, args...)
}

func firstInvalid(values ...*Value) *Value {
	for _, v := range values {
		if v.err != nil {
			return v
		}
	}
	return nil
}

// Err is the first mistake made in building x, or nil.
func (x *Value) Err() error { return x.err }

// Op is the operation that computes x.
func (x *Value) Op() Op { return x.op }

// Inputs are the operation's operands. The caller must not change them.
func (x *Value) Inputs() []*Value { return x.inputs }

// Shape is the extent of each axis. The caller must not change it.
func (x *Value) Shape() Shape { return x.shape }

// Kind says whether x holds real numbers or indices.
func (x *Value) Kind() Kind { return x.kind }

// Size is the number of elements.
func (x *Value) Size() int { return x.shape.Size() }

// Dim is the extent of an axis, counted from the end if negative. An axis that
// x lacks has extent 1, as in broadcasting.
func (x *Value) Dim(axis int) int {
	if axis, ok := x.shape.axis(axis); ok {
		return x.shape[axis]
	}
	return 1
}

// With performs x's operation on other operands of the same shapes.
func (x *Value) With(inputs ...*Value) *Value {
	if x.err != nil {
		return x
	}
	return x.op.apply(x, inputs)
}

func (x *Value) String() string {
	if x.err != nil {
		return fmt.Sprintf("invalid(%v)", x.err)
	}
	return fmt.Sprintf("%v %v", x.op, x.shape)
}
