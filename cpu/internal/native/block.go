package native

import (
	"slices"

	"thalweg/cpu/internal/asm"
)

// block is straight-line code on vectors, in single-assignment form. It is
// written for one vector, and emitted for several copies side by side.
type block struct {
	*function
	instructions []*instruction
}

// value is the result of an instruction, or a vector in memory that all copies share.
type value struct {
	shared bool
	home   *asm.Mem // where it can be loaded from; for a result, once it has been spilled
	uses   []int    // positions of the instructions that have yet to read it
}

type instruction struct {
	result *value // nil for a store
	args   []*value
	// Registers hold the arguments, but for the first two of these cases.
	lastInMemory bool // the last one may be in memory
	tied         bool // the first one is overwritten by the result
	apart        bool // the result has a register of its own
	emit         func(nth int, dst asm.Vec, args []asm.Operand)
}

func inMemory(at asm.Mem) *value { return &value{shared: true, home: &at} }

// do appends an instruction that has no result.
func (b *block) do(in instruction) {
	for _, arg := range in.args {
		arg.uses = append(arg.uses, len(b.instructions))
	}
	b.instructions = append(b.instructions, &in)
}

func (b *block) define(in instruction) *value {
	in.result = &value{}
	b.do(in)
	return in.result
}

// minGroups is enough registers for the arguments and result of any instruction.
const minGroups = 5

// demand is the number of registers with which one copy needs no spills.
func (b *block) demand() int {
	live, most := map[*value]bool{}, 0
	for _, in := range slices.Backward(b.instructions) {
		delete(live, in.result)
		for _, arg := range in.args {
			if !arg.shared {
				live[arg] = true
			}
		}
		most = max(most, len(live))
	}
	return max(most+2, minGroups) // one for a result, one for a shared value
}

// emit writes the block for some copies, using the first registers only.
func (b *block) emit(copies, registers int) {
	a := allocator{block: b, copies: copies, holds: make([]*value, registers/copies)}
	for _, in := range b.instructions {
		a.emit(in)
	}
}

// allocator hands out groups of registers, one register for each copy. When
// none is free it spills the value whose next use is furthest.
type allocator struct {
	*block
	copies int
	holds  []*value
}

func (a *allocator) emit(in *instruction) {
	for i, arg := range in.args {
		mayStay := in.lastInMemory && i == len(in.args)-1 || in.tied && i == 0
		if !mayStay && !slices.Contains(a.holds, arg) {
			a.fetch(arg, in.args)
		}
	}
	var dst int
	if in.result != nil {
		dst = a.destination(in)
	}
	for nth := range a.copies {
		args := make([]asm.Operand, len(in.args))
		for i, arg := range in.args {
			args[i] = a.operand(arg, nth)
		}
		if in.tied && args[0] != a.register(dst, nth) {
			a.Vector(asm.Move, a.register(dst, nth), args[0])
		}
		in.emit(nth, a.register(dst, nth), args)
	}
	for _, arg := range in.args {
		arg.uses = arg.uses[1:]
		if group := slices.Index(a.holds, arg); group >= 0 && len(arg.uses) == 0 {
			a.holds[group] = nil
		}
	}
	if in.result != nil && len(in.result.uses) > 0 {
		a.holds[dst] = in.result
	}
}

// destination reuses the registers of the first argument if this is its last use.
func (a *allocator) destination(in *instruction) int {
	if len(in.args) > 0 && !in.apart && !in.args[0].shared && len(in.args[0].uses) == 1 {
		if group := slices.Index(a.holds, in.args[0]); group >= 0 {
			return group
		}
	}
	return a.vacate(in.args)
}

func (a *allocator) register(group, nth int) asm.Vec { return asm.Vec(group*a.copies + nth) }

func (a *allocator) operand(v *value, nth int) asm.Operand {
	if v.shared {
		nth = 0
	}
	if group := slices.Index(a.holds, v); group >= 0 {
		return a.register(group, nth)
	}
	return v.home.Plus(nth * a.VectorBytes)
}

func (a *allocator) fetch(v *value, keep []*value) {
	group := a.vacate(keep)
	for nth := range a.copies {
		if nth == 0 || !v.shared {
			a.Vector(asm.Move, a.register(group, nth), a.operand(v, nth))
		}
	}
	a.holds[group] = v
}

// vacate returns a free group, and makes one if it must.
func (a *allocator) vacate(keep []*value) int {
	victim, best := 0, -1
	for group, v := range a.holds {
		if v == nil {
			return group
		}
		score := v.uses[0]
		if v.home != nil {
			score += len(a.instructions) // costs no store
		}
		if score > best && !slices.Contains(keep, v) {
			victim, best = group, score
		}
	}
	if v := a.holds[victim]; v.home == nil {
		home := a.reserve(a.copies * a.VectorBytes)
		v.home = &home
		for nth := range a.copies {
			a.Put(a.float, home.Plus(nth*a.VectorBytes), a.register(victim, nth))
		}
	}
	a.holds[victim] = nil
	return victim
}
