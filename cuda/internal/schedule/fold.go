package schedule

import (
	"fmt"

	"thalweg/autograd"
)

// folder names the type in fold.cuh that reduces with a function.
func folder(with autograd.Func) string {
	if with == autograd.Max {
		return "Largest"
	}
	return "Sum"
}

// usesFolds asks for fold.cuh, and for some numbers of shared memory.
func (f *formula) usesFolds(numbers int) {
	f.part.headers, f.part.sharedBytes = []string{foldHeader}, max(f.part.sharedBytes, numbers*f.real.Bytes())
}

// startFolds declares each thread's running results.
func (f *formula) startFolds() {
	for i, out := range f.Outputs {
		switch identity := literal(out.Func.Identity(), f.real); {
		case isTotal(out):
			f.line("real s%d = %s;", i, identity)
			f.usesFolds(blockThreads / warp)
		case isColumnFold(out) && f.held:
			f.line("real s%d[%d][%d];", i, f.steps, f.width)
			f.line("fill(s%d, real(%s));", i, identity)
			f.usesFolds(blockThreads * f.width)
		case isColumnFold(out):
			f.usesFolds(0)
		}
	}
}

// foldElement adds the current element to each running result. A row too long
// for registers has a block to itself, whose results run in memory.
func (f *formula) foldElement() {
	for i, out := range f.Outputs {
		switch with := folder(out.Func); {
		case isTotal(out):
			f.line("s%d = %s::of(s%[1]d, t%[3]d);", i, with, out.Term)
		case isColumnFold(out) && f.held:
			f.line("s%d[n][v] = %s::of(s%[1]d[n][v], t%[3]d);", i, with, out.Term)
		case isColumnFold(out):
			running := fmt.Sprintf("out%d[%s]", i, total(times(f.chunk(), f.Cols, "ll"), "col + v"))
			f.line("%s = turn == 0 ? t%d : %s::of(%[1]s, t%[2]d);", running, out.Term, with)
		}
	}
}

// endFolds joins the results of a block's threads, and stores them.
func (f *formula) endFolds() {
	for i, out := range f.Outputs {
		switch with := folder(out.Func); {
		case isTotal(out):
			f.line("s%d = fold_lanes<%s, %d>(s%[1]d, shared);", i, with, blockThreads)
			f.line("if (threadIdx.x == 0) put(out%d + block, s%[1]d);", i)
		case isColumnFold(out) && f.held:
			f.line("fold_slots<%s, %d, %d>(s%d, shared, %s, %s, %d);", with, f.lanes, f.slots(), i,
				total(fmt.Sprint("out", i), times(f.chunk(), f.Cols, "ll")), times(f.tile(), f.lanes*f.steps*f.width, "ll"), f.Cols)
		}
	}
}
