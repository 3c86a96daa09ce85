package autograd

import (
	"fmt"
	"slices"
)

// Variable is a tensor that lives on a device from one run to the next: weights,
// optimizer state, a batch, a loss to read back. Each device has its own copy,
// which starts at zero.
type Variable struct {
	name  string
	value *Value
}

// NewVariable declares a variable. The name serves messages only.
func NewVariable(name string, kind Kind, shape ...int) *Variable {
	v := &Variable{name: name}
	v.value = newValue(Load{Variable: v}, kind, slices.Clone(shape))
	return v
}

// Name is the name given to NewVariable.
func (v *Variable) Name() string { return v.name }

// Value is the variable's content at the start of a run. It, or a slice,
// reshape or transpose of it, is also the target of an [Assignment].
func (v *Variable) Value() *Value { return v.value }

// Load reads a variable.
type Load struct {
	leaf
	Variable *Variable
}

func (l Load) String() string { return fmt.Sprintf("load %q", l.Variable.name) }

// eval gives what a variable holds before anything is written to it.
func (Load) eval(out *Value, _ [][]float64) []float64 { return make([]float64, out.Size()) }

// Fill is a constant whose elements are all the same.
type Fill struct {
	leaf
	Number float64
}

// Const is a constant with every element equal to number; without a shape, a scalar.
func Const(number float64, shape ...int) *Value {
	return newValue(Fill{Number: number}, Float, slices.Clone(shape))
}

func (f Fill) String() string { return fmt.Sprint("fill ", f.Number) }

func (f Fill) eval(out *Value, _ [][]float64) []float64 {
	return slices.Repeat([]float64{f.Number}, out.Size())
}

func (x *Value) isFill(number float64) bool {
	fill, ok := x.op.(Fill)
	return ok && fill.Number == number
}

// Table is a constant given element by element, in row-major order.
type Table struct {
	leaf
	Numbers []float64
}

// NewTable is a constant of the given elements, which it keeps.
func NewTable(kind Kind, numbers []float64, shape ...int) *Value {
	if len(numbers) != Shape(shape).Size() {
		return Invalid("table: %d numbers do not fill shape %v", len(numbers), shape)
	}
	return newValue(Table{Numbers: numbers}, kind, slices.Clone(shape))
}

// Range is the indices 0, 1, ..., n-1.
func Range(n int) *Value {
	numbers := make([]float64, max(n, 0))
	for i := range numbers {
		numbers[i] = float64(i)
	}
	return NewTable(Int, numbers, n)
}

func (Table) String() string { return "table" }

func (t Table) eval(*Value, [][]float64) []float64 { return t.Numbers }

// leaf has the rules of an operation without operands.
type leaf struct{}

func (leaf) apply(out *Value, _ []*Value) *Value { return out }
func (leaf) reverse(_, _ *Value) []*Value        { return nil }
func (leaf) forward(*Value, []*Value) *Value     { return nil }
