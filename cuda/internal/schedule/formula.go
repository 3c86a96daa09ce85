package schedule

import (
	"fmt"
	"slices"

	"thalweg/autograd"
	"thalweg/autograd/plan"
)

// formula writes the device function of a fused step without a product. Each
// level of row reductions is a pass over the row, and a last pass stores.
type formula struct {
	*plan.Fused
	geometry
	code
	real     plan.Type
	part     *part
	terms    []termFacts
	pointers map[int]string       // by index of Inputs, for those that are read from memory
	singles  map[*plan.Buffer]int // the parameter through which a buffer's single numbers are read
}

// formula adds the step, then one that finishes each fold that spans several blocks.
func (b *builder) formula(name string, step *plan.Fused) *part {
	return b.generate(name, step, needs{real: b.real})
}

func (b *builder) generate(name string, step *plan.Fused, n needs) *part {
	f := &formula{Fused: step, real: n.real, part: &part{name: name, kernel: "formula"}, pointers: map[int]string{}, singles: map[*plan.Buffer]int{}}
	f.study()
	f.geometry = f.needs(n).geometry()
	p := f.part
	for _, out := range f.Outputs {
		p.writes = append(p.writes, f.destination(out))
	}
	f.write()
	p.body, p.blocks, p.threads = f.code.String(), f.blocks(), blockThreads
	if isSmall(p.reads) && isSmall(p.writes) {
		p.company = anyone
	} else if slices.ContainsFunc(f.Outputs, isColumnFold) {
		p.residents = 1 // Its blocks are few, so the compiler would gain nothing by spilling to fit more.
	}
	b.add(p)
	for i, out := range f.Outputs {
		if p.writes[i].Buffer != out.View.Buffer {
			b.finish(p.writes[i], out.View, out.Func)
		}
	}
	return p
}

// finish folds the rows of partial results into a dense view, or all of them into one number.
func (b *builder) finish(partials, to plan.View, with autograd.Func) {
	b.generate(fmt.Sprint("finish fold ", partials.Shape), &plan.Fused{
		Rows: partials.Shape[:1], Cols: partials.Cols(), Inputs: []plan.View{partials},
		Terms:   []plan.Term{{Kind: plan.Input}},
		Outputs: []plan.Output{{View: shaped(to, 1, to.Shape.Size()), Folded: true, Func: with}},
	}, needs{real: b.real, inOneStep: true}).kernel = "finish"
}

func isTotal(out plan.Output) bool      { return out.Folded && out.View.Cols() == 1 }
func isColumnFold(out plan.Output) bool { return out.Folded && out.View.Cols() > 1 }
func isPerRow(out plan.Output) bool     { return !out.Folded && out.View.Cols() == 1 }

func (f *formula) needs(n needs) needs {
	n.rows, n.cols = f.Rows.Size(), f.Cols
	for i, term := range f.Terms {
		if f.isLoaded(i) {
			n.moving, n.loads = append(n.moving, f.Inputs[term.Input]), n.loads+1
		}
		n.wholeRows = n.wholeRows || term.Kind == plan.RowReduce
	}
	for _, out := range f.Outputs {
		switch {
		case isTotal(out):
			n.totals++
		case isColumnFold(out):
			n.columnFolds++
		case isPerRow(out):
			n.wholeRows = n.wholeRows || f.inPlace(out)
		default:
			n.moving = append(n.moving, out.View)
		}
	}
	return n
}

// inPlace reports whether an output replaces a number that all threads of its row read.
func (f *formula) inPlace(out plan.Output) bool {
	return isPerRow(out) && f.Cols > 1 && slices.ContainsFunc(f.Inputs, out.View.Meets)
}

// destination is where the kernel stores an output: in its view, or as partial results.
func (f *formula) destination(out plan.Output) plan.View {
	switch {
	case isTotal(out) && f.blocks() > 1:
		return plan.NewTemporary(f.real, 1, f.blocks())
	case isColumnFold(out) && f.chunks > 1:
		return plan.NewTemporary(f.real, f.chunks, f.Cols)
	}
	return out.View
}

func (f *formula) write() {
	f.line("typedef %s real;", typeName(f.real))
	f.startFolds()
	f.loop("turn", f.turns, "", f.writeRow)
	f.endFolds()
}

// writeRow is what a thread does with one of its rows.
func (f *formula) writeRow() {
	f.place()
	if f.held {
		f.holdRow()
	}
	levels := 0
	for _, facts := range f.terms {
		levels = max(levels, facts.level)
	}
	for level := range levels + 1 {
		for i, facts := range f.terms {
			if facts.level == level && !facts.moves && f.Terms[i].Kind != plan.RowReduce {
				f.define(i)
			}
		}
		if level < levels {
			f.reduceRow(level + 1)
		}
	}
	if slices.ContainsFunc(f.Outputs, f.inPlace) {
		f.line("__syncthreads();")
	}
	f.when(f.hasIdleRows(), "live", f.storeRow)
}

func (f *formula) load(i int) {
	input := f.Terms[i].Input
	f.line("load(%s, %s);", f.vector("x", i), f.address(f.pointers[input], f.Inputs[input]))
}

// vector names the current one of a thread's arrays.
func (f *formula) vector(stem string, i int) string {
	if f.held {
		return fmt.Sprint(stem, i, "[n]")
	}
	return fmt.Sprint(stem, i)
}

func (f *formula) holdRow() {
	var loaded []int
	for i := range f.Terms {
		if f.isLoaded(i) {
			loaded = append(loaded, i)
			f.line("real x%d[%d][%d];", i, f.steps, f.width)
		}
	}
	f.eachVector(func() {
		for _, i := range loaded {
			f.load(i)
		}
	})
}

// eachElement computes some terms at each element v of the current vector, and calls use.
func (f *formula) eachElement(wanted []int, use func()) {
	needed := f.moving(wanted)
	for _, i := range needed {
		if f.isLoaded(i) && !f.held {
			f.line("real x%d[%d];", i, f.width)
			f.load(i)
		}
	}
	f.loop("v", f.width, "#pragma unroll", func() {
		for _, i := range needed {
			f.define(i)
		}
		use()
	})
}

// reduceRow is the pass for the row reductions of one level.
func (f *formula) reduceRow(level int) {
	var reductions, args []int
	for i, term := range f.Terms {
		if term.Kind == plan.RowReduce && f.terms[i].level == level {
			reductions, args = append(reductions, i), append(args, term.Args[0])
			f.line("real t%d = %s;", i, literal(term.Func.Identity(), f.real))
		}
	}
	f.eachVector(func() {
		f.eachElement(args, func() {
			for j, i := range reductions {
				f.line("t%d = %s::of(t%[1]d, t%[3]d);", i, folder(f.Terms[i].Func), args[j])
			}
		})
	})
	for _, i := range reductions {
		f.line("t%d = fold_lanes<%s, %d>(t%[1]d, shared);", i, folder(f.Terms[i].Func), f.lanes)
		f.usesFolds(blockThreads / warp)
	}
}

// storeRow is the last pass.
func (f *formula) storeRow() {
	var wanted []int
	for i, out := range f.Outputs {
		if isPerRow(out) {
			f.line("if (first == 0) put(%s, t%d);", f.address(fmt.Sprint("out", i), out.View), out.Term)
		} else {
			wanted = append(wanted, out.Term)
		}
	}
	if wanted == nil {
		return
	}
	eachStored := func(visit func(i int, out plan.Output)) {
		for i, out := range f.Outputs {
			if !out.Folded && !isPerRow(out) {
				visit(i, out)
			}
		}
	}
	f.eachVector(func() {
		eachStored(func(i int, _ plan.Output) { f.line("real y%d[%d];", i, f.width) })
		f.eachElement(wanted, func() {
			eachStored(func(i int, out plan.Output) { f.line("y%d[v] = t%d;", i, out.Term) })
			f.foldElement()
		})
		eachStored(func(i int, out plan.Output) { f.line("store(%s, y%d);", f.address(fmt.Sprint("out", i), out.View), i) })
	})
}
