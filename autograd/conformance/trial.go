package conformance

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gorgonia.org/tensor"

	"thalweg/autograd"
)

// contents is what each variable holds.
type contents map[*autograd.Variable][]float64

// judge looks at the variables after a run; the trial still holds those from before it.
type judge func(t *trial, p *program, after contents) error

// trial is one scenario on one device. After its first error it does nothing more.
type trial struct {
	*rand.Rand
	device autograd.Device
	judge  judge
	draw   func() float64 // fills inputs: real, short or whole

	variables []*autograd.Variable
	held      contents
	latest    *program // to print with an error
	err       error
}

type program struct {
	assignments []autograd.Assignment
	compiled    autograd.Program
}

func (t *trial) fail(err error) {
	if t.err != nil || err == nil {
		return
	}
	if t.err = err; t.latest != nil {
		t.err = fmt.Errorf("%w\non %s in %s, in the program\n%v", err, t.device.Name(), t.device.Precision(), t.latest)
	}
}

// real numbers use every digit.
func (t *trial) real() float64 { return t.NormFloat64() }

// short numbers are exact in bfloat16.
func (t *trial) short() float64 { return toBF16(t.NormFloat64()) }

// whole numbers add and multiply exactly in any order. None is 0, so every term counts.
func (t *trial) whole() float64 { return float64((1 + t.IntN(8)) * (2*t.IntN(2) - 1)) }

func repeat(n int, draw func() float64) []float64 {
	numbers := make([]float64, n)
	for i := range numbers {
		numbers[i] = draw()
	}
	return numbers
}

// declare makes a variable and writes nothing to it.
func (t *trial) declare(name string, kind autograd.Kind, shape ...int) *autograd.Value {
	v := autograd.NewVariable(fmt.Sprint(name, len(t.variables)), kind, shape...)
	t.variables, t.held[v] = append(t.variables, v), make([]float64, v.Value().Size())
	return v.Value()
}

func (t *trial) given(numbers []float64, shape ...int) *autograd.Value {
	return t.write(t.declare("x", autograd.Float, shape...), 0, numbers)
}

func (t *trial) input(shape ...int) *autograd.Value {
	return t.given(repeat(autograd.Shape(shape).Size(), t.draw), shape...)
}

// indices are in [low, high).
func (t *trial) indices(low, high int, shape ...int) *autograd.Value {
	x := t.declare("i", autograd.Int, shape...)
	return t.write(x, 0, repeat(x.Size(), func() float64 { return float64(low + t.IntN(high-low)) }))
}

// moated is an input cut out of a variable that is NaN all around it, so that
// reading too far shows even if the excess is multiplied by zero.
func (t *trial) moated(shape ...int) *autograd.Value {
	x := autograd.NewTable(autograd.Float, repeat(autograd.Shape(shape).Size(), t.draw), shape...)
	for axis := range shape {
		x = x.Pad(axis, 1, 2, math.NaN())
	}
	numbers, err := autograd.NewInterpreter().Eval(x)
	t.fail(err)
	x = t.given(numbers, x.Shape()...)
	for axis, n := range shape {
		x = x.Slice(axis, 1, 1+n)
	}
	return x
}

func variableOf(x *autograd.Value) *autograd.Variable { return x.Op().(autograd.Load).Variable }

// write stores numbers in the variable x, and returns x.
func (t *trial) write(x *autograd.Value, offset int, numbers []float64) *autograd.Value {
	v := variableOf(x)
	t.fail(t.device.Write(v, offset, vector(numbers)))
	t.held[v] = slices.Clone(t.held[v])
	for i, number := range numbers {
		if x.Kind() == autograd.Float && t.device.Precision() != autograd.F64 {
			number = float64(float32(number))
		}
		t.held[v][offset+i] = number
	}
	return x
}

func vector[T autograd.Number](numbers []T) *tensor.Dense {
	return tensor.New(tensor.WithShape(len(numbers)), tensor.WithBacking(numbers))
}

func (t *trial) compile(assignments ...autograd.Assignment) *program {
	p := &program{assignments: assignments}
	if t.err == nil {
		var err error
		t.latest = p
		p.compiled, err = t.device.Compile(assignments...)
		t.fail(err)
	}
	return p
}

// computing compiles a program that stores each value in a variable of its own.
func (t *trial) computing(values ...*autograd.Value) *program {
	var assignments []autograd.Assignment
	for _, x := range values {
		// An element that the device fails to write must not pass for a zero.
		out := t.declare("out", autograd.Float, x.Shape()...)
		assignments = append(assignments, t.write(out, 0, slices.Repeat([]float64{-7777}, x.Size())).Assign(x))
	}
	return t.compile(assignments...)
}

// run runs programs in turn, and has every variable judged after each.
func (t *trial) run(programs ...*program) {
	for _, p := range programs {
		if t.err != nil {
			return
		}
		t.latest = p
		t.fail(p.compiled.Run())
		after := contents{}
		for _, v := range t.variables {
			after[v] = make([]float64, v.Value().Size())
			t.fail(t.device.Read(v, 0, vector(after[v])))
		}
		t.fail(t.judge(t, p, after))
		t.held = after
	}
}

// check computes values in one program. It first runs the program on NaNs,
// unjudged, to spoil whatever memory the device reuses or caches.
func (t *trial) check(values ...*autograd.Value) {
	p := t.computing(values...)
	floats := slices.DeleteFunc(slices.Clone(t.variables), func(v *autograd.Variable) bool { return v.Value().Kind() != autograd.Float })
	for _, v := range floats {
		t.fail(t.device.Write(v, 0, vector(slices.Repeat([]float64{math.NaN()}, v.Value().Size()))))
	}
	if t.err == nil {
		t.fail(p.compiled.Run())
	}
	for _, v := range floats {
		t.fail(t.device.Write(v, 0, vector(t.held[v])))
	}
	t.run(p)
}

// checkWithGradients checks y, and the gradients of a random weighting of it.
func (t *trial) checkWithGradients(y *autograd.Value, wrt ...*autograd.Value) {
	t.check(append([]*autograd.Value{y}, autograd.PullBack(y, t.input(y.Shape()...), wrt...)...)...)
}
