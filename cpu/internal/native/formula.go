package native

import (
	"slices"

	"thalweg/autograd/plan"
	"thalweg/cpu/internal/asm"
	"thalweg/cpu/internal/kernel"
)

const (
	// maxCopies is how many vectors a pass takes at a time, registers permitting.
	maxCopies = 4
	// lookAhead is how many bytes ahead a formula prefetches. The hardware loses
	// the thread when a row is read in several passes, or rows are skipped.
	lookAhead = 4096
	// A short row would spend its time waiting for its own reductions, so each
	// pass takes a group of them.
	shortRow, rowGroup = 32, 4 // vectors, rows
)

// formula emits the loops of a kernel.Formula. A row takes one pass for each
// level of row reductions, and the last pass stores.
type formula struct {
	*function
	kernel.Formula
	operands []kernel.Operand
	pointers asm.Mem // each operand's current row
	scopes   []scope
	slots    map[int]asm.Mem // terms that other scopes read, as whole vectors
	lastPass int
	group    int // rows that take each pass together
	row      int // the one among them whose code is being written
}

func newFormula(fn *function, spec kernel.Formula) *formula {
	f := &formula{function: fn, Formula: spec, slots: map[int]asm.Mem{}, group: 1}
	if f.vectors() <= shortRow && slices.ContainsFunc(spec.Terms, func(t plan.Term) bool { return t.Kind == plan.RowReduce }) {
		f.group = rowGroup
	}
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

func (f *formula) slot(index int) asm.Mem {
	if _, ok := f.slots[index]; !ok {
		f.slots[index] = f.reserve(f.group * f.VectorBytes)
	}
	if f.Terms[index].Varies == plan.Uniform {
		return f.slots[index]
	}
	return f.slots[index].Plus(f.row * f.VectorBytes)
}

func (f *formula) emit() {
	f.Load(asm.Column, frameOperands)
	for i := range f.operands {
		f.Load(asm.Pointer, asm.At(asm.Column, 8*i))
		f.Store(f.pointers.Plus(8*i), asm.Pointer)
	}
	f.SetTail(f.Cols % f.lanes())
	f.emitSlots(scope{varies: plan.Uniform})
	if f.Tile.Rows > 0 {
		f.emitTiles()
		return
	}
	f.Load(asm.Rows, frameCount)
	if f.group > 1 {
		f.While(asm.Rows, f.group, func() { f.emitRows(f.group) })
	}
	f.While(asm.Rows, 1, func() { f.emitRows(1) })
}

// emitRows takes some rows through every pass.
func (f *formula) emitRows(rows int) {
	eachRow := func(emit func()) {
		for f.row = range rows {
			emit()
		}
		f.row = 0
	}
	for pass := range f.lastPass + 1 {
		eachRow(func() { f.emitSlots(scope{plan.PerRow, pass}) })
		eachRow(func() { f.emitPass(pass) })
	}
	eachRow(func() {
		f.emitSlots(scope{plan.PerRow, f.lastPass + 1})
		b := f.newBlock(scope{varies: plan.PerElement})
		for i, out := range f.Outputs {
			if out.PerRow {
				b.store(out.Type, f.rowStart(len(f.Inputs)+i), b.term(out.Term), 1)
			}
		}
		b.emit(1, f.Registers)
	})
	for i, operand := range f.operands {
		f.Add(f.pointers.Plus(8*i), rows*operand.RowStride)
	}
}

// emitSlots computes the terms of a scope that others read.
func (f *formula) emitSlots(s scope) {
	b := f.newBlock(s)
	for index, at := range f.scopes {
		if _, ok := f.slots[index]; ok && at == s {
			b.store(f.float, fixed(f.slot(index)), b.term(index), f.lanes())
		}
	}
	b.emit(1, f.Registers)
}

// emitPass goes along the row once.
func (f *formula) emitPass(pass int) {
	var reductions []int
	for index, term := range f.Terms {
		if term.Kind == plan.RowReduce && f.scopes[index].pass == pass+1 {
			reductions = append(reductions, index)
		}
	}
	free := f.Registers - len(reductions)
	sum := func(i int) asm.Vec { return asm.Vec(free + i) }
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
			f.Add(asm.Column, copies*lanes)
		}
	}

	trial := body(f.lanes())
	for i, index := range reductions {
		f.Vector(asm.Move, sum(i), *trial.number(f.Terms[index].Func.Identity()).home)
	}
	copies, full := min(maxCopies, max(1, free/trial.demand())), f.Cols/f.lanes()
	if full == maxCopies && copies == maxCopies-1 {
		copies = maxCopies / 2 // two even halves, not three and one
	}
	f.Set(asm.Column, 0)
	f.repeat(asm.Inner, full/copies, func() { vectors(copies, f.lanes()) })
	vectors(full%copies, f.lanes())
	vectors(1, f.Cols%f.lanes())
	for i, index := range reductions {
		f.Put(f.float, f.slot(index), sum(i))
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
	return func(int) asm.Mem {
		f.Load(asm.Pointer, f.pointers.Plus(8*operand))
		return asm.At(asm.Pointer, f.row*f.operands[operand].RowStride)
	}
}

// element addresses an operand at the current column.
func (f *formula) element(operand int) address {
	return func(nth int) asm.Mem {
		if nth == 0 {
			f.Load(asm.Pointer, f.pointers.Plus(8*operand))
		}
		at := f.column(asm.Pointer, f.operands[operand].Type)(nth)
		startsLine := at.Offset%asm.CacheLine == 0
		at = at.Plus(f.row * f.operands[operand].RowStride)
		if f.Tile.Rows == 0 && f.operands[operand].RowStride != 0 && startsLine {
			f.Prefetch(asm.L1, at.Plus(lookAhead))
		}
		return at
	}
}

func (f *formula) column(row asm.Reg, t plan.Type) address {
	return func(nth int) asm.Mem {
		return asm.Mem{Base: row, Index: asm.Column, Scale: t.Bytes(), Offset: nth * f.lanes() * t.Bytes()}
	}
}
