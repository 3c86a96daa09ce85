package native

import (
	"thalweg/autograd"
	"thalweg/autograd/plan"
	"thalweg/cpu/internal/asm"
)

// scope is when a term is computed: how often, and after how many passes over the row.
type scope struct {
	varies plan.Variation
	pass   int
}

// termBlock computes the terms of one scope on demand. A term that varies less
// often is read from its slot. One that varies along the row is computed again
// in each pass that needs it.
type termBlock struct {
	*block
	formula *formula
	scope   scope
	values  map[int]*value
}

func (f *formula) newBlock(s scope) *termBlock {
	return &termBlock{&block{function: f.function}, f, s, map[int]*value{}}
}

// own reports whether a term is computed in this block.
func (b *termBlock) own(index int) bool {
	s := b.formula.scopes[index]
	return s == b.scope || s.varies == plan.PerElement
}

func (b *termBlock) term(index int) *value {
	if b.values[index] == nil {
		b.values[index] = b.compute(index)
	}
	return b.values[index]
}

func (b *termBlock) terms(indices ...int) (values []*value) {
	for _, index := range indices {
		values = append(values, b.term(index))
	}
	return values
}

func (b *termBlock) compute(index int) *value {
	f := b.formula
	term := f.Terms[index]
	switch {
	case term.Kind == plan.Constant:
		return b.number(term.Number)
	case !b.own(index):
		return inMemory(f.slot(index))
	case term.Kind == plan.Input && term.Varies == plan.PerElement:
		return b.load(f.Inputs[term.Input].Type, f.element(term.Input))
	case term.Kind == plan.Input:
		return b.splat(f.Inputs[term.Input].Type, f.rowStart(term.Input))
	case term.Kind == plan.Result:
		return b.load(b.float, f.column(asm.Sums, b.float))
	case term.Kind == plan.RowReduce:
		return b.across(inMemory(f.slot(index)), func(x, y *value) *value { return b.apply(term.Func, x, y) })
	}
	if combined := b.combine(term); combined != nil {
		return combined
	}
	return b.apply(term.Func, b.terms(term.Args...)...)
}

// combine computes a term and its argument in one instruction, if there is one.
func (b *termBlock) combine(term plan.Term) *value {
	for i, index := range term.Args {
		inner := b.formula.Terms[index]
		if inner.Kind != plan.Apply || !b.own(index) {
			continue
		}
		predicate, compares := predicates[inner.Func]
		switch {
		case term.Func == autograd.Select && i == 0 && compares:
			v := b.terms(term.Args[1], term.Args[2], inner.Args[0], inner.Args[1])
			return b.choose(predicate, v[2], v[3], v[0], v[1])
		case inner.Func == autograd.Mul && (term.Func == autograd.Add || term.Func == autograd.Sub):
			how := productPlus
			if term.Func == autograd.Sub {
				how = [...]fusion{productMinus, minusProduct}[i]
			}
			v := b.terms(inner.Args[0], inner.Args[1], term.Args[1-i])
			return b.fused(how, v[0], v[1], v[2])
		}
	}
	return nil
}

// accumulate folds the first lanes of x into a register that outlives the block.
func (b *termBlock) accumulate(sum asm.Vec, f autograd.Func, x *value, lanes int) {
	if lanes < b.lanes() {
		x = b.choose(asm.ChooseIfUnequal, b.firstLanes(lanes), b.number(0), x, b.number(f.Identity()))
	}
	op := asm.Add
	if f == autograd.Max {
		op = asm.Max
	}
	b.do(instruction{args: []*value{x}, lastInMemory: true, emit: func(_ int, _ asm.Vec, args []asm.Operand) {
		b.Vector(op, sum, sum, args[0])
	}})
}
