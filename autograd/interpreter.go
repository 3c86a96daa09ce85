package autograd

import (
	"maps"
	"slices"

	"gorgonia.org/tensor"
)

// Interpreter is the device that defines what a program means. It computes one
// primitive at a time in float64, keeps every value, and does allocate.
type Interpreter struct {
	variables map[*Value][]float64 // by the variable's Load
}

// NewInterpreter returns an interpreter whose variables are all zero.
func NewInterpreter() *Interpreter { return &Interpreter{variables: map[*Value][]float64{}} }

// Name implements [Device].
func (*Interpreter) Name() string { return "interpreter" }

// Precision implements [Device].
func (*Interpreter) Precision() Precision { return F64 }

// Close implements [Device].
func (*Interpreter) Close() error { return nil }

// Write implements [Device].
func (m *Interpreter) Write(v *Variable, offset int, src *tensor.Dense) error {
	return CopyIn(v, m.storage(v), offset, src)
}

// Read implements [Device].
func (m *Interpreter) Read(v *Variable, offset int, dst *tensor.Dense) error {
	return CopyOut(v, m.storage(v), offset, dst)
}

// Eval computes a value from the variables as they are now.
func (m *Interpreter) Eval(x *Value) ([]float64, error) {
	if x.err != nil {
		return nil, x.err
	}
	return slices.Clone(evaluate(x, maps.Clone(m.variables))), nil
}

// Compile implements [Device].
func (m *Interpreter) Compile(assignments ...Assignment) (Program, error) {
	p := &interpreted{machine: m}
	for _, a := range assignments {
		variable, err := a.Variable()
		if err != nil {
			return nil, err
		}
		// The target's views, applied to the numbers 0, 1, ..., give the places to write.
		positions := Range(variable.value.Size()).op.(Table).Numbers
		places := evaluate(a.Target, map[*Value][]float64{variable.value: positions})
		p.stores = append(p.stores, store{m.storage(variable), places, a.Value})
	}
	return p, nil
}

func (m *Interpreter) storage(v *Variable) []float64 {
	if m.variables[v.value] == nil {
		m.variables[v.value] = make([]float64, v.value.Size())
	}
	return m.variables[v.value]
}

type interpreted struct {
	machine *Interpreter
	stores  []store
}

type store struct {
	variable []float64
	places   []float64
	value    *Value
}

func (p *interpreted) Run() error {
	known, results := maps.Clone(p.machine.variables), make([][]float64, len(p.stores))
	for i, s := range p.stores {
		results[i] = slices.Clone(evaluate(s.value, known))
	}
	for i, s := range p.stores {
		for j, place := range s.places {
			s.variable[int(place)] = results[i][j]
		}
	}
	return nil
}

// evaluate computes x, and adds to known whatever it computes on the way.
func evaluate(x *Value, known map[*Value][]float64) []float64 {
	if known[x] == nil {
		in := make([][]float64, len(x.inputs))
		for i, operand := range x.inputs {
			in[i] = evaluate(operand, known)
		}
		known[x] = x.op.eval(x, in)
	}
	return known[x]
}
