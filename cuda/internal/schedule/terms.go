package schedule

import (
	"fmt"
	"slices"

	"thalweg/autograd"
	"thalweg/autograd/plan"
)

type termFacts struct {
	moves bool // it varies along a row
	level int  // the number of passes over the row that it waits for
	// A maximum is later compared with its operand, so each pass must round
	// that operand alike: the compiler may not fuse its products with sums.
	exact bool
}

// expressions are the functions in C++, whose overloads keep float and double apart.
var expressions = map[autograd.Func]string{
	autograd.Add: "t%d + t%d", autograd.Sub: "t%d - t%d", autograd.Mul: "t%d * t%d", autograd.Div: "t%d / t%d",
	autograd.Max: "t%[2]d > t%[1]d ? t%[2]d : t%[1]d", autograd.Min: "t%[2]d < t%[1]d ? t%[2]d : t%[1]d",
	autograd.Less: "t%d < t%d", autograd.Equal: "t%d == t%d", autograd.Hash: "hash_key(t%d, t%d)",
	autograd.Neg: "-t%d", autograd.Abs: "fabs(t%d)", autograd.Floor: "floor(t%d)", autograd.Sqrt: "sqrt(t%d)",
	autograd.Exp: "exp(t%d)", autograd.Log: "log(t%d)", autograd.Tanh: "tanh(t%d)",
	autograd.Select: "t%d != 0 ? t%d : t%d",
}

func variesAlongRow(v plan.View) bool { return v.Cols() > 1 && v.Strides[len(v.Strides)-1] != 0 }

// isColumnNumber reports whether a view is a table that holds 0, 1, 2, ... in every row.
func isColumnNumber(v plan.View) bool {
	last := len(v.Strides) - 1
	if v.Buffer.Numbers == nil || !variesAlongRow(v) || v.Strides[last] != 1 || slices.ContainsFunc(v.Strides[:last], func(s int) bool { return s != 0 }) {
		return false
	}
	for col, number := range v.Buffer.Numbers[v.Offset:][:v.Cols()] {
		if number != float64(col) {
			return false
		}
	}
	return true
}

// study finds the facts of each term, and makes parameters of the inputs that need loading.
func (f *formula) study() {
	f.terms = make([]termFacts, len(f.Terms))
	for i, term := range f.Terms {
		facts := &f.terms[i]
		for _, arg := range term.Args {
			facts.moves, facts.level = facts.moves || f.terms[arg].moves, max(facts.level, f.terms[arg].level)
		}
		switch term.Kind {
		case plan.RowReduce:
			facts.moves, facts.level = false, facts.level+1
			f.terms[term.Args[0]].exact = f.terms[term.Args[0]].exact || term.Func == autograd.Max
		case plan.Input:
			view := f.Inputs[term.Input]
			if facts.moves = variesAlongRow(view); !isColumnNumber(view) {
				f.pointers[term.Input] = f.pointerTo(view)
			}
		}
	}
	for i, term := range slices.Backward(f.Terms) {
		for _, arg := range term.Args {
			f.terms[arg].exact = f.terms[arg].exact || f.terms[i].exact && f.terms[i].moves
		}
	}
}

// pointerTo makes a parameter of an input. Single numbers of one buffer share
// theirs, since a formula may have more coefficients than a kernel has parameters.
func (f *formula) pointerTo(view plan.View) string {
	reads := f.part.reads
	if isSingle := view.Bytes() == view.Buffer.Type.Bytes(); isSingle {
		if i, ok := f.singles[view.Buffer]; ok && view.Offset >= reads[i].Offset {
			distance := view.Offset - reads[i].Offset
			reads[i] = shaped(reads[i], max(reads[i].Cols(), distance+1))
			return fmt.Sprintf("in%d + %d", i, distance)
		}
		f.singles[view.Buffer], view = len(reads), shaped(view, 1)
	}
	f.part.reads = append(reads, view)
	return fmt.Sprint("in", len(reads))
}

// isLoaded reports whether a term is read from memory as vectors.
func (f *formula) isLoaded(i int) bool {
	return f.Terms[i].Kind == plan.Input && f.terms[i].moves && f.pointers[f.Terms[i].Input] != ""
}

// moving lists, in order, the terms that vary along the row and that the wanted ones need.
func (f *formula) moving(wanted []int) (needed []int) {
	isNeeded := make([]bool, len(f.Terms))
	for _, i := range wanted {
		isNeeded[i] = true
	}
	for i, term := range slices.Backward(f.Terms) {
		if isNeeded[i] && f.terms[i].moves {
			needed = append(needed, i)
			for _, arg := range term.Args {
				isNeeded[arg] = true
			}
		}
	}
	slices.Reverse(needed)
	return needed
}

func (f *formula) define(i int) { f.line("const real t%d = %s;", i, f.expression(i)) }

func (f *formula) expression(i int) string {
	term := f.Terms[i]
	switch {
	case term.Kind == plan.Constant:
		return literal(term.Number, f.real)
	case f.isLoaded(i):
		return f.vector("x", i) + "[v]"
	case term.Kind == plan.Input && f.terms[i].moves:
		return "col + v"
	case term.Kind == plan.Input:
		return fmt.Sprintf("get(%s)", f.address(f.pointers[term.Input], f.Inputs[term.Input]))
	}
	format, args := expressions[term.Func], make([]any, len(term.Args))
	if term.Func == autograd.Mul && f.terms[i].exact {
		format = "rounded_product(t%d, t%d)"
	}
	for j, arg := range term.Args {
		args[j] = arg
	}
	return fmt.Sprintf(format, args...)
}
