package convex

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

func (r *run) random() *rand.Rand { return rand.New(rand.NewPCG(r.Seed, 0x636f6e766578)) }

func identity(n int) []int {
	order := make([]int, n)
	for i := range order {
		order[i] = i
	}
	return order
}

func shuffle(random *rand.Rand, rows []int) {
	random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
}

// sampler returns a function that draws the rows of one pass.
func (r *run) sampler() func() []int {
	r.Batch = min(max(r.Batch, 1), r.Terms)
	random, rows := r.random(), identity(r.Terms)
	return func() []int {
		if !r.Replace {
			shuffle(random, rows)
			return rows
		}
		for i := range rows {
			rows[i] = random.IntN(len(rows))
		}
		return rows
	}
}

// batchSmoothness bounds the curvature of a batch's loss: that of the worst
// row for one, and nearer L for more (Gower et al. 2019).
func (r *run) batchSmoothness() float64 {
	m := r.model
	worst := m.loss.maxCurvature()*floats.Max(m.rowNorms()) + m.l2
	if r.Batch > 1 {
		r.estimateCurvature()
	}
	return cmp.Or(r.L+(worst-r.L)/float64(r.Batch), 1)
}

// A walker takes stochastic steps.
type walker interface {
	// begin sets the step size for one pass at most.
	begin(step float64)
	take(rows []int)
	// settle returns the iterate.
	settle() []float64
}

// sgd is x ← prox(x - η·mean ∇fᵢ(x)), over batches of rows.
func (r *run) sgd() {
	draw, p := r.sampler(), r.start()
	if r.Step == 0 {
		r.Step, r.Decay, r.Average = 1/r.batchSmoothness(), true, true
	}
	var w walker = &termWalker{r, &point{x: slices.Clone(p.x), gradient: r.vector()}}
	var lazy *lazyWalker
	every := 1 // steps between the iterates that are averaged
	if m := r.model; m != nil {
		// Settling visits every column, so it waits until the steps have cost as much.
		lazy = m.newWalker(r.Batch)
		w, every = lazy, max(1, m.Cols*m.Rows/(r.Batch*len(m.Values)+1))
	}
	first, sum, count, steps := r.Step, r.vector(), 0.0, 0
	for pass := 0; ; pass++ {
		if lazy != nil && r.Observe != nil {
			r.variance = lazy.variance(p)
		}
		if r.doneAt(p) {
			return
		}
		if r.Decay {
			r.Step = first / math.Sqrt(float64(pass+1))
		}
		w.begin(r.Step)
		for batch := range slices.Chunk(draw(), r.Batch) {
			w.take(batch)
			if steps++; r.Average && pass >= r.Iters/2 && steps%every == 0 {
				floats.Add(sum, w.settle())
				count++
			}
		}
		if copy(p.x, w.settle()); count > 0 {
			floats.ScaleTo(p.x, 1/count, sum)
		}
		r.evaluate(p)
	}
}

// termWalker steps on a Problem's own terms.
type termWalker struct {
	*run
	at *point
}

func (w *termWalker) begin(float64)     {}
func (w *termWalker) settle() []float64 { return w.at.x }

func (w *termWalker) take(rows []int) {
	clear(w.at.gradient)
	for _, i := range rows {
		w.AddTerm(i, w.at.x, w.at.gradient)
	}
	floats.Scale(1/float64(len(rows)), w.at.gradient)
	w.proximalStep(w.at.x, w.at, w.Step)
}

// saga remembers a row's slope from when it was last drawn (Defazio, Bach and Lacoste-Julien 2014).
func (r *run) saga() { r.reduceVariance(true) }

// svrg remembers all slopes from the start of the pass (Johnson and Zhang 2013).
func (r *run) svrg() { r.reduceVariance(false) }

// reduceVariance steps against ∇fᵢ(x) - remembered ∇fᵢ + the mean of all that
// are remembered. This is unbiased, and its variance vanishes at the optimum.
func (r *run) reduceVariance(refresh bool) {
	r.Replace = true
	draw, p := r.sampler(), r.start()
	if r.Step == 0 {
		r.Step = 1 / (3 * r.batchSmoothness())
	}
	w := r.model.newWalker(r.Batch)
	w.refresh = refresh
	for w.begin(r.Step); ; r.evaluate(p) {
		if r.Observe != nil {
			r.variance = w.variance(p)
		}
		if r.doneAt(p) || r.result.Residual < 1e-12 && r.stuck(20) {
			return
		}
		if !refresh {
			w.rememberAll(p)
		}
		for batch := range slices.Chunk(draw(), r.Batch) {
			w.take(batch)
		}
		copy(p.x, w.settle())
	}
}
