package sharpness

import (
	"context"
	"errors"
	"fmt"
	"math"

	"thalweg/autograd"
)

// Problem is a loss whose curvature is to be measured.
type Problem struct {
	// Device computes the products, in float32 or float64. The caller writes the batch to it.
	Device autograd.Device
	// Source holds the weights and the preconditioner, and is only read. If it is
	// not Device, each measurement first copies them over.
	Source autograd.Device
	Layout *autograd.Layout
	// Weights is a flat vector of the layout.
	Weights *autograd.Variable
	// Slots are the very values of the layout's slots in Weights that Loss was built on.
	Slots []*autograd.Value
	// Loss has one element, and nothing random in it.
	Loss *autograd.Value
}

// Probe measures the curvature of one loss, as its weights change.
type Probe struct {
	*space
	problem Problem
	hessian *hessian
	basis   []vector
	// Where the next search of each operator starts; zero before the first.
	warmRaw, warmPreconditioned vector
}

// New compiles a probe.
func New(problem Problem) (*Probe, error) {
	layout := problem.Layout
	switch {
	case problem.Device == nil || problem.Source == nil || layout == nil || problem.Weights == nil || problem.Loss == nil:
		return nil, errors.New("sharpness: the problem needs a device, a source, a layout, weights and a loss")
	case problem.Device.Precision().Narrows():
		return nil, fmt.Errorf("sharpness: %s is too coarse for curvature: give the probe a float32 device of its own", problem.Device.Precision())
	case len(problem.Slots) != len(layout.Slots()) || problem.Weights.Value().Size() != layout.Size():
		return nil, fmt.Errorf("sharpness: %d slots of %v do not match the layout's %d slots of %d weights",
			len(problem.Slots), problem.Weights.Value(), len(layout.Slots()), layout.Size())
	}
	h, err := compileHessian(problem)
	if err != nil {
		return nil, err
	}
	p := &Probe{space: newSpace(problem.Device, layout.Size()), problem: problem, hessian: h}
	p.warmRaw, p.warmPreconditioned = p.newVector("sharpness.raw"), p.newVector("sharpness.preconditioned")
	return p, nil
}

// State lists the vectors that one measurement leaves for the next, on the
// problem's Device. A run that saves and restores them measures the same values
// as one that never stopped. The second is used only with a preconditioner.
func (p *Probe) State() []*autograd.Variable { return []vector{p.warmRaw, p.warmPreconditioned} }

// Product exposes the bare product, for benchmarks and tests. Prepare follows a
// change of weights or batch, and leaves the gradient in out. Multiply sets out = H in.
func (p *Probe) Product() (prepare, multiply autograd.Program, in, out *autograd.Variable) {
	return p.hessian.prepare, p.hessian.multiply, p.hessian.in, p.hessian.out
}

// Measure finds the curvature at the weights as they are now. Preconditioner is
// nil, or a flat vector on the problem's Source that holds the diagonal of P.
// Weights that are not finite give [ErrNotFinite]. A measurement that is cancelled
// may have changed the State: let it finish before a checkpoint that is to repeat it.
func (p *Probe) Measure(ctx context.Context, o Options, preconditioner *autograd.Variable) (Result, error) {
	if err := o.Validate(); err != nil {
		return Result{}, err
	}
	if preconditioner == nil {
		o.PreconditionedProducts = 0
	} else if preconditioner.Value().Size() != p.size {
		return Result{}, fmt.Errorf("sharpness: the preconditioner %v does not match %d weights", preconditioner.Value(), p.size)
	}
	job := p.begin(ctx, o.Progress, 1+o.Products+o.PreconditionedProducts)
	result := Result{BatchCurvature: job.alongGradient()}
	result.Raw = job.search(o, nil, p.warmRaw)
	if o.PreconditionedProducts > 0 {
		p.fetch(p.problem.Source, preconditioner)
		o.Top, o.Bottom, o.Products = 1, false, o.PreconditionedProducts
		found := job.search(o, preconditioner, p.warmPreconditioned)
		result.Preconditioned = &found
	}
	if p.err != nil {
		return Result{}, p.err
	}
	result.Products = job.products
	return result, nil
}

// job is one measurement.
type job struct {
	*Probe
	ctx            context.Context
	progress       func(done, most int)
	products, most int
	gradientNorm   float64
}

func (p *Probe) begin(ctx context.Context, progress func(done, most int), most int) *job {
	p.err = ctx.Err()
	p.fetch(p.problem.Source, p.problem.Weights)
	p.try(p.hessian.prepare.Run)
	return &job{Probe: p, ctx: ctx, progress: progress, most: most, gradientNorm: p.norm(p.hessian.out)}
}

// vectors returns the first n vectors of the basis. Each takes memory from its first use.
func (p *Probe) vectors(n int) []vector {
	for len(p.basis) < n {
		p.basis = append(p.basis, p.newVector("basis"))
	}
	return p.basis[:n:n]
}

// apply multiplies x by H, or by P^-1/2 H P^-1/2. The result lasts until the next product.
func (j *job) apply(x, preconditioner vector) vector {
	h := j.hessian
	if preconditioner != nil {
		j.divideByRoot(h.in, x, preconditioner)
	} else if x != h.in {
		j.scale(h.in, x, 1)
	}
	j.try(j.ctx.Err)
	j.try(h.multiply.Run)
	if preconditioner != nil {
		j.divideByRoot(h.out, h.out, preconditioner)
	}
	if j.products++; j.progress != nil && j.err == nil {
		j.progress(j.products, j.most)
	}
	return h.out
}

// alongGradient must come first, while the gradient is at hand.
func (j *job) alongGradient() float64 {
	h := j.hessian
	if j.gradientNorm == 0 {
		return math.NaN()
	}
	j.scale(h.in, h.out, 1/j.gradientNorm)
	return j.dots(j.apply(h.in, nil), h.in)[0]
}

// noise is the length of the random part of a warm start. Without it, a search
// could not leave an eigenvector that has been overtaken.
const noise = 0.1

// search finds extreme eigenvalues from a warm start, and leaves the next one there.
func (j *job) search(o Options, preconditioner, warm vector) Extremes {
	o.Top = min(o.Top, j.size)
	start := j.vectors(1)[0]
	j.randomize(start, 0, false)
	j.combine([]vector{start}, []vector{start, warm}, noise, inverse(j.norm(warm)))
	j.scale(start, start, inverse(j.norm(start)))
	if o.Method == Power {
		return j.power(o, preconditioner, warm)
	}
	return j.lanczos(o, preconditioner, warm)
}
