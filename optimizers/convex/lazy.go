package convex

import (
	"math"
	"sort"

	"gonum.org/v1/gonum/floats"

	"thalweg/optimizers/convex/prox"
)

// lazyWalker takes the steps of SGD, SAGA and SVRG on a linear model:
//
//	w ← prox(w - η·(drift + mean (slopeᵢ - rememberedᵢ)·xᵢ))
//
// where drift is the mean of rememberedᵢ·xᵢ over all rows, and prox is the elastic
// net's. A weight outside the batch's rows feels only the drift and the
// penalty. Those steps are put off until it is next read, and then taken at
// once, so a step costs only its rows' non-zeros.
type lazyWalker struct {
	*model
	w, drift   []float64
	remembered []float64
	refresh    bool // a drawn row's slope is remembered
	fresh      []float64

	step  float64
	now   int32   // steps since all weights were settled
	taken []int32 // by each weight
	// With s = 1/(1 + η·l2): sᵏ, and η·(s + ... + sᵏ).
	powers []struct{ keep, push float64 }
}

func (m *model) newWalker(batch int) *lazyWalker {
	return &lazyWalker{
		model: m, w: make([]float64, m.width()), drift: make([]float64, m.width()),
		remembered: make([]float64, m.Rows), fresh: make([]float64, batch), taken: make([]int32, m.Cols),
		powers: make([]struct{ keep, push float64 }, m.Rows/batch+2),
	}
}

func (l *lazyWalker) begin(step float64) {
	l.step, l.powers[0].keep = step, 1
	s := 1 / (1 + step*l.l2)
	for k, last := range l.powers[:len(l.powers)-1] {
		l.powers[k+1].keep, l.powers[k+1].push = s*last.keep, s*(last.push+step)
	}
}

// take leaves the step's drift and proximal part owing, like those of any other weight.
func (l *lazyWalker) take(rows []int) {
	for k, i := range rows {
		columns, _ := l.Row(i)
		if !l.Sparse() {
			l.settle()
		}
		for _, j := range columns {
			if owed := l.now - l.taken[j]; l.l1 == 0 {
				l.w[j] = l.powers[owed].keep*l.w[j] - l.powers[owed].push*l.drift[j]
			} else {
				l.w[j] = l.coast(l.w[j], l.drift[j], int(owed))
			}
			l.taken[j] = l.now
		}
		l.fresh[k] = l.loss.slope(l.dot(i, l.w), l.y[i])
	}
	for k, i := range rows {
		l.add(i, -l.step/float64(len(rows))*(l.fresh[k]-l.remembered[i]), l.w)
	}
	for k, i := range rows {
		if change := (l.fresh[k] - l.remembered[i]) / float64(l.Rows); l.refresh {
			l.add(i, change, l.drift)
			l.add(i, l.step*change, l.w) // the step that is owed has the old drift
			l.remembered[i] = l.fresh[k]
		}
	}
	if l.now++; l.intercept {
		l.w[l.Cols] -= l.step * l.drift[l.Cols]
	}
}

func (l *lazyWalker) settle() []float64 {
	switch w := l.w[:l.Cols]; {
	case l.now == 0:
	case !l.Sparse(): // every weight owes one step
		floats.AddScaled(w, -l.step, l.drift[:l.Cols])
		prox.ElasticNet{L1: l.l1, L2: l.l2}.Prox(w, l.step)
	default:
		for j := range w {
			w[j] = l.coast(w[j], l.drift[j], int(l.now-l.taken[j]))
		}
		clear(l.taken)
	}
	l.now = 0
	return l.w
}

// coast repeats w ← prox(w - η·drift). On either side of 0 that is an affine
// map with a closed form, and w crosses 0 once at most.
func (l *lazyWalker) coast(w, drift float64, steps int) float64 {
	for steps > 0 {
		side := prox.Shrink(w-l.step*drift, l.step*l.l1)
		if side == 0 {
			if math.Abs(drift) <= l.l1 {
				return 0
			}
			w, steps = 0, steps-1
			continue
		}
		force := drift + math.Copysign(l.l1, side)
		after := func(k int) float64 { return l.powers[k].keep*w - l.powers[k].push*force }
		crossed := func(k int) bool { return after(k)*side < 0 }
		if l.l1 == 0 || !crossed(steps) {
			return after(steps)
		}
		k := max(1, sort.Search(steps, func(k int) bool { return crossed(k + 1) }))
		w, steps = after(k), steps-k
	}
	return w
}

// rememberAll takes the slopes from the last evaluation, which was at p.
func (l *lazyWalker) rememberAll(p *point) {
	copy(l.remembered, l.slopes)
	l.lossGradient(l.drift, p)
}

func (l *lazyWalker) lossGradient(out []float64, p *point) []float64 {
	copy(out, p.gradient)
	floats.AddScaled(out[:l.Cols], -l.l2, p.x[:l.Cols])
	return out
}

// variance is exactly that of the estimator for one row, at the last evaluation p.
func (l *lazyWalker) variance(p *point) float64 {
	var sum float64
	for i, norm := range l.rowNorms() {
		sum += square(l.slopes[i]-l.remembered[i]) * norm
	}
	return sum/float64(l.Rows) - square(floats.Distance(l.lossGradient(make([]float64, len(p.x)), p), l.drift, 2))
}
