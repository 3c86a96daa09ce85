package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/internal/usage"
	"thalweg/models"
	"thalweg/train/console"
	"thalweg/train/sharpness"
)

// probeEffort is what a model's runs spend on sharpness. The zero value is nothing unless asked.
type probeEffort struct {
	// batch is the default of --sharpness-batch, and products the most in one search during a run.
	batch, products int
	// overhead is what a product costs whatever its batch, in examples trained on.
	overhead int
}

const (
	// trainedPerProbed is the ratio of time in training to time in periodic probes.
	trainedPerProbed = 10
	// launchBound is an estimate of how much more than that a probe costs on a GPU,
	// where a product on so few examples takes the time of its launches.
	launchBound = 5
	// usualProducts serves a model without an effort of its own.
	usualProducts = 10
)

// planProbe settles the probe's flags. The interval is counted in steps and never
// timed, so that a command repeats its run.
func (s *Settings) planProbe(p preset, f facts, parameters, steps int, preconditioned bool) error {
	e := p.probe
	if e.batch == 0 && s.SharpnessMethod == nil && s.SharpnessBatch == nil {
		fill(&s.SharpnessEvery, 0)
	}
	if valueOr(s.SharpnessEvery, 1) == 0 {
		return nil
	}
	most := cmp.Or(f.examples, *s.Batch)
	fill(&s.SharpnessMethod, string(sharpness.Lanczos))
	if fill(&s.SharpnessBatch, min(cmp.Or(e.batch, *s.Batch), most)); *s.SharpnessBatch > most {
		return usage.Errorf("--sharpness-batch is %d, and the training data has %d examples: give no more", *s.SharpnessBatch, most)
	}
	// One product goes along the gradient, and the shared part costs about another.
	products := 2 + cmp.Or(e.products, usualProducts)*(1+count(preconditioned))
	// A product on one example takes as long as training on two, or on four in bf16.
	perExample := 2 + 2*count(p.dtype == "")
	cost := products * (perExample**s.SharpnessBatch + e.overhead)
	every := ceilDiv(trainedPerProbed*cost, *s.Batch)
	if isGPU(s.Device) {
		every *= launchBound
	}
	// Ten probes of a model this small take milliseconds, and a short run needs them to show a curve.
	if parameters <= 1<<10 {
		every = min(every, max(steps/10, 10))
	}
	fill(&s.SharpnessEvery, every)
	return nil
}

// prober measures a network's curvature on one fixed batch.
type prober struct {
	*sharpness.Probe
	// network is the trained one, or its twin on a float32 device if that is narrower.
	network *Network
	twin    bool

	// A probe moves its warm start, and a checkpoint of its step needs the one that it began with.
	before     []*autograd.Variable
	keep, undo autograd.Program
	probed     int // the step of the last probe, or -1
}

// newProber compiles the products on a batch of the given size. The caller closes the result, also after an error.
func newProber(trained *Network, s *Settings, size int, sample func([]*tensor.Dense) error) (p *prober, err error) {
	twin := *trained
	p = &prober{network: &twin, probed: -1}
	if trained.Device.Precision().Narrows() {
		wide := Settings{Device: s.Device, Dtype: new(string(autograd.F32)), Threads: s.Threads}
		if twin.Device, err = wide.openDevice("", console.New(nil)); err != nil {
			return p, err
		}
		p.twin = true
	}
	// Batch norm uses the batch's own statistics, as in the loss that is minimized. Dropout is off.
	_, batchNorm := trained.Model.(models.Stateful)
	loss, err := twin.newPass(size, batchNorm)
	if err != nil {
		return p, err
	}
	p.Probe, err = sharpness.New(sharpness.Problem{
		Device: twin.Device, Source: trained.Device, Layout: trained.Layout, Weights: trained.Weights, Slots: loss.Weights, Loss: loss.Loss,
	})
	if err != nil {
		return p, fmt.Errorf("the sharpness probe: %w", err)
	}
	loss.allocate()
	if err := sample(loss.inputs); err != nil {
		return p, err
	}
	return p, loss.send()
}

// Close frees the twin's device. The prober may be nil.
func (p *prober) Close() error {
	if p == nil || !p.twin {
		return nil
	}
	return p.network.Device.Close()
}

// remember copies the warm start, before the probe of a step.
func (p *prober) remember(step int) (err error) {
	if p.keep == nil {
		var keep, undo []autograd.Assignment
		for _, warm := range p.State() {
			kept := p.network.Layout.NewVariable(warm.Name())
			p.before = append(p.before, kept)
			keep, undo = append(keep, kept.Value().Assign(warm.Value())), append(undo, warm.Value().Assign(kept.Value()))
		}
		if p.undo, err = p.network.Device.Compile(undo...); err != nil {
			return err
		}
		if p.keep, err = p.network.Device.Compile(keep...); err != nil {
			return err
		}
	}
	p.probed = step
	return p.keep.Run()
}

// stateAt is the warm start that the probe of a step begins with.
func (p *prober) stateAt(step int) []*autograd.Variable {
	if p.probed == step {
		return p.before
	}
	return p.State()
}

// probe is the hook that records the curvature, and the optimizer's limit on it.
func (s *Session) probe(ctx context.Context, step *Step) error {
	if s.prober == nil || step.Diverged || !step.Every(*s.Settings.SharpnessEvery) {
		return nil
	}
	options := sharpness.Options{
		Method: sharpness.Method(*s.Settings.SharpnessMethod), Top: 1, Products: cmp.Or(s.preset.probe.products, usualProducts), Tolerance: 0.01,
	}
	if step.Last || step.Index == 0 {
		// The first has no warm start and no preconditioner, and the last is the one that is quoted.
		options.Products *= 2
		options.Tolerance = 1e-3
	}
	options.PreconditionedProducts = options.Products
	if err := s.prober.remember(step.Index); err != nil {
		return err
	}
	found, err := s.curvature(ctx, options)
	if errors.Is(err, sharpness.ErrNotFinite) {
		step.Record("sharpness", math.NaN())
		return s.prober.undo.Run()
	} else if err != nil {
		return err
	}
	step.Record("sharpness", found.Raw.Sharpness())
	step.Record("sharpness_residual", found.Raw.Residual())
	if found.Preconditioned != nil {
		step.Record("preconditioned_sharpness", found.Preconditioned.Sharpness())
	}
	step.Record("batch_curvature", found.BatchCurvature)
	// Before its first update, an adaptive optimizer has nothing that its limit bounds.
	if limit, known := s.stabilityLimit(); known && (found.Preconditioned != nil || !s.preconditioned()) {
		step.Record("stability_limit", limit)
	}
	return nil
}

// curvature measures at the step that the loop is at.
func (s *Session) curvature(ctx context.Context, options sharpness.Options) (_ sharpness.Result, err error) {
	var preconditioner *autograd.Variable
	if s.Learner != nil {
		if preconditioner, err = s.Learner.Optimizer.Preconditioner(s.loop.Step); err != nil {
			return sharpness.Result{}, err
		}
	}
	return s.prober.Measure(ctx, options, preconditioner)
}

func (s *Session) stabilityLimit() (limit float64, known bool) {
	if s.Learner == nil {
		return 0, false
	}
	return s.Learner.Optimizer.StabilityLimit(s.schedule.Rate(s.loop.Step))
}
