package convex

import (
	"math/bits"
	"sort"
	"sync"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"
)

// design is a matrix, and if intercept is set a last column of ones that is not stored.
type design struct {
	*Matrix
	intercept bool
	threads   int
	partials  [][]float64
}

func (x *design) width() int {
	if x.intercept {
		return x.Cols + 1
	}
	return x.Cols
}

// dot returns row i times w.
func (x *design) dot(i int, w []float64) (sum float64) {
	if w = w[:x.width()]; x.intercept {
		sum = w[x.Cols]
	}
	if !x.Sparse() {
		return sum + floats.Dot(x.Values[i*x.Cols:][:x.Cols], w[:x.Cols])
	}
	from, to := x.Starts[i], x.Starts[i+1]
	return sum + gather(x.Indices[from:to], x.Values[from:to], w)
}

// add adds a times row i to w.
func (x *design) add(i int, a float64, w []float64) {
	if w = w[:x.width()]; x.intercept {
		w[x.Cols] += a
	}
	if !x.Sparse() {
		floats.AddScaled(w[:x.Cols], a, x.Values[i*x.Cols:][:x.Cols])
		return
	}
	from, to := x.Starts[i], x.Starts[i+1]
	scatter(x.Indices[from:to], x.Values[from:to], a, w)
}

// column returns the column of the k-th value of a row with the given columns.
func column(columns []int32, k int) int {
	if columns == nil {
		return k
	}
	return int(columns[k])
}

// squaredNorms returns that of each row.
func (x *design) squaredNorms() []float64 {
	norms := make([]float64, x.Rows)
	x.split(x.pieces(len(x.Values), 0), func(_, from, to int) {
		for i := from; i < to; i++ {
			_, values := x.Row(i)
			if norms[i] = floats.Dot(values, values); x.intercept {
				norms[i]++
			}
		}
	})
	return norms
}

// pieces returns how many tasks some work makes, if each has its own output of
// the given size. It depends on sizes alone, and so no sum depends on the threads.
func (x *design) pieces(work, output int) int {
	const leastWork, most = 1 << 15, 32
	return 1 << (bits.Len(uint(min(max(work/max(leastWork, 4*output), 1), most))) - 1)
}

// split shares out the rows, in pieces with about as many values each.
func (x *design) split(pieces int, task func(piece, from, to int)) {
	edge := func(piece int) int {
		if !x.Sparse() || piece == pieces {
			return piece * x.Rows / pieces
		}
		return sort.SearchInts(x.Starts, piece*len(x.Values)/pieces)
	}
	var next atomic.Int64
	work := func() {
		for piece := int(next.Add(1)) - 1; piece < pieces; piece = int(next.Add(1)) - 1 {
			task(piece, edge(piece), edge(piece+1))
		}
	}
	var helpers sync.WaitGroup
	for range min(x.threads, pieces) - 1 {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
}

// reduce overwrites out with what the tasks add to their vectors, and returns
// the sum of their results. Work counts the multiplications of them all.
func (x *design) reduce(out []float64, work int, task func(from, to int, sum []float64) float64) float64 {
	pieces := x.pieces(work, len(out))
	for len(x.partials) < pieces {
		x.partials = append(x.partials, nil)
	}
	totals := make([]float64, pieces)
	x.split(pieces, func(piece, from, to int) {
		sum := out
		if piece > 0 {
			if len(x.partials[piece]) < len(out) {
				x.partials[piece] = make([]float64, len(out)+8) // the margin keeps cache lines apart
			}
			sum = x.partials[piece][:len(out)]
		}
		clear(sum)
		totals[piece] = task(from, to, sum)
	})
	for _, partial := range x.partials[1:pieces] {
		floats.Add(out, partial[:len(out)])
	}
	return floats.Sum(totals)
}

// meanRow overwrites out with the mean of the rows, each times its weight.
func (x *design) meanRow(out []float64, weight func(i int) float64) {
	x.reduce(out, len(x.Values), func(from, to int, sum []float64) float64 {
		for i := from; i < to; i++ {
			if a := weight(i); a != 0 {
				x.add(i, a, sum)
			}
		}
		return 0
	})
	floats.Scale(1/float64(x.Rows), out)
}
