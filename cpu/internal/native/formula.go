package native

import (
	"thalweg/autograd/plan"
	"thalweg/cpu/internal/kernel"
	"thalweg/cpu/internal/x86"
)

const (
	// maxCopies is how many vectors a pass takes at a time, registers permitting.
	maxCopies = 4
	// lookAhead is how many bytes ahead a formula prefetches. The hardware loses
	// the thread when a row is read in several passes, or rows are skipped.
	lookAhead = 4096
)

// formula emits the loops of a kernel.Formula. A row takes one pass for each
// level of row reductions, and the last pass stores.
type formula struct {
	*function
	kernel.Formula
	operands []kernel.Operand
	pointers x86.Mem // each operand's current row
	scopes   []scope
	slots    map[int]x86.Mem // terms that other scopes read, as whole vectors
	lastPass int
}

func newFormula(fn *function, spec kernel.Formula) *formula {
	f := &formula{function: fn, Formula: spec, slots: map[int]x86.Mem{}}
	f.operands = append(f.operands, spec.Inputs...)
	for _, term := range spec.Terms {
		s := scope{varies: term.Varies}
		for _, arg := range term.Args {
			s.pass = max(s.pass, f.scopes[arg].pass)
		}
		if term.Kind == plan.RowReduce {
			f.lastPass = max(f.lastPass, s.pass)
			s.pass++
			f.slot(len(f.scopes))
		}
		for _, arg := range term.Args {
			if f.scopes[arg] != s {
				f.export(arg)
			}
		}
		f.scopes = append(f.scopes, s)
	}
	for _, out := range spec.Outputs {
		f.operands = append(f.operands, out.Operand)
		f.export(out.Term)
		if !out.PerRow {
			f.lastPass = max(f.lastPass, f.scopes[out.Term].pass)
		}
	}
	f.pointers = f.reserve(8 * len(f.operands))
	return f
}

// export gives a term a slot, unless it can be had without one.
func (f *formula) export(index int) {
	if term := f.Terms[index]; term.Varies != plan.PerElement && term.Kind != plan.Constant {
		f.slot(index)
	}
}

func (f *formula) slot(index int) x86.Mem {
	if _, ok := f.slots[index]; !ok {
		f.slots[index] = f.reserve(f.vectorBytes())
	}
	return f.slots[index]
}

func (f *formula) emit() {
	f.Load(regColumn, frameOperands)
	for i := range f.operands {
		f.Load(regPointer, x86.At(regColumn, 8*i))
		f.Store(f.pointers.Plus(8*i), regPointer)
	}
	if f.avx512 {
		f.SetMask(maskTail, f.Cols%f.lanes())
		f.SetMask(maskFirst, 1)
	}
	f.emitSlots(scope{varies: plan.Uniform})
	if f.Tile.Rows > 0 {
		f.emitTiles()
		return
	}
	f.Load(regRows, frameCount)
	f.Loop(regRows, f.emitRow)
}

func (f *formula) emitRow() {
	for pass := range f.lastPass + 1 {
		f.emitSlots(scope{plan.PerRow, pass})
		f.emitPass(pass)
	}
	f.emitSlots(scope{plan.PerRow, f.lastPass + 1})
	b := f.newBlock(scope{varies: plan.PerElement})
	for i, out := range f.Outputs {
		if out.PerRow {
			b.store(out.Type, f.rowStart(len(f.Inputs)+i), b.term(out.Term), 1)
		}
	}
	b.emit(1, f.registers())
	for i, operand := range f.operands {
		f.Add(f.pointers.Plus(8*i), operand.RowStride)
	}
}

// emitSlots computes the terms of a scope that others read.
func (f *formula) emitSlots(s scope) {
	b := f.newBlock(s)
	for index, at := range f.scopes {
		if slot, ok := f.slots[index]; ok && at == s {
			b.store(f.float, fixed(slot), b.term(index), f.lanes())
		}
	}
	b.emit(1, f.registers())
}

// emitPass goes along the row once.
func (f *formula) emitPass(pass int) {
	var reductions []int
	for index, term := range f.Terms {
		if term.Kind == plan.RowReduce && f.scopes[index].pass == pass+1 {
			reductions = append(reductions, index)
		}
	}
	free := f.registers() - len(reductions)
	sum := func(i int) x86.Vec { return x86.Vec(free + i) }
	body := func(lanes int) *termBlock {
		b := f.newBlock(scope{plan.PerElement, pass})
		for i, index := range reductions {
			b.accumulate(sum(i), f.Terms[index].Func, b.term(f.Terms[index].Args[0]), lanes)
		}
		if pass == f.lastPass {
			f.storeElements(b, lanes)
		}
		return b
	}
	vectors := func(copies, lanes int) {
		if copies > 0 && lanes > 0 {
			body(lanes).emit(copies, free)
			f.Add(regColumn, copies*lanes)
		}
	}

	trial := body(f.lanes())
	for i, index := range reductions {
		f.vector(x86.Move, sum(i), 0, *trial.number(f.Terms[index].Func.Identity()).home)
	}
	copies, full := min(maxCopies, max(1, free/trial.demand())), f.Cols/f.lanes()
	if full == maxCopies && copies == maxCopies-1 {
		copies = maxCopies / 2 // two even halves, not three and one
	}
	f.Set(regColumn, 0)
	f.Repeat(regInner, full/copies, func() { vectors(copies, f.lanes()) })
	vectors(full%copies, f.lanes())
	vectors(1, f.Cols%f.lanes())
	for i, index := range reductions {
		f.vector(x86.MoveOut, sum(i), 0, f.slot(index))
	}
}

// storeElements computes every output before it writes any, since one may lie on an input.
func (f *formula) storeElements(b *termBlock, lanes int) {
	values := make([]*value, len(f.Outputs))
	for i, out := range f.Outputs {
		if !out.PerRow {
			values[i] = b.term(out.Term)
		}
	}
	for i, out := range f.Outputs {
		at := f.element(len(f.Inputs) + i)
		if out.Folded {
			values[i] = b.apply(out.Func, b.load(out.Type, at), values[i])
		}
		if !out.PerRow {
			b.store(out.Type, at, values[i], lanes)
		}
	}
}

func (f *formula) rowStart(operand int) address {
	return func(int) x86.Mem {
		f.Load(regPointer, f.pointers.Plus(8*operand))
		return x86.At(regPointer, 0)
	}
}

// element addresses an operand at the current column.
func (f *formula) element(operand int) address {
	return func(nth int) x86.Mem {
		if nth == 0 {
			f.Load(regPointer, f.pointers.Plus(8*operand))
		}
		at := f.column(regPointer, f.operands[operand].Type)(nth)
		if f.Tile.Rows == 0 && f.operands[operand].RowStride != 0 && at.Offset%cacheLine == 0 {
			f.Prefetch(x86.L1, at.Plus(lookAhead))
		}
		return at
	}
}

func (f *formula) column(row x86.GPR, t plan.Type) address {
	return func(nth int) x86.Mem {
		return x86.Mem{Base: row, Index: regColumn, Scale: t.Bytes(), Offset: nth * f.lanes() * t.Bytes()}
	}
}
