package train

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"time"

	"thalweg/autograd"
	"thalweg/internal/usage"
	"thalweg/optimizers"
	"thalweg/train/console"
	"thalweg/train/report"
	"thalweg/train/run"
	"thalweg/train/sharpness"
)

// ProbeOptions say how hard [Probe] looks. A zero gets its default.
type ProbeOptions struct {
	// Top is how many of the largest eigenvalues to find: 3 by default.
	Top int
	// Products is the most Hessian-vector products in one search: 300 by default.
	Products int
	// Tolerance is the residual to reach, as a share of the largest eigenvalue's
	// magnitude: 1e-3 by default, and 1e-6 in float64.
	Tolerance float64
	// Log receives progress and warnings, unless it is nil.
	Log io.Writer
}

// Curvature describes the Hessian of a run's loss at its latest weights.
type Curvature struct {
	Step int `json:"step"`
	// Batch is the number of training examples that the loss is the mean of.
	Batch int `json:"batch"`
	// Top holds the largest eigenvalues, in falling order.
	Top    []float64 `json:"top"`
	Bottom float64   `json:"bottom"`
	// Each of them lies within Residual of a true eigenvalue.
	Residual  float64 `json:"residual"`
	Converged bool    `json:"converged"`
	// TraceError is the standard error of Trace: 0 if the whole Hessian was formed.
	Trace          float64   `json:"trace"`
	TraceError     float64   `json:"trace_error"`
	BatchCurvature run.Float `json:"batch_curvature"`
	// The optimizer's limit, if it has one, bounds the preconditioned sharpness, or else Top.
	Preconditioned *float64 `json:"preconditioned_sharpness,omitempty"`
	StabilityLimit *float64 `json:"stability_limit,omitempty"`
	Products       int      `json:"products"`
	// Spectrum makes a page with the density of all eigenvalues.
	Spectrum report.Spectrum `json:"-"`
}

// Probe measures the curvature at the newest checkpoint of the run in dir, which
// may be training meanwhile and is left as it is. Changes may give the probe's
// method and batch, the device, and new paths for data that has moved.
func Probe(ctx context.Context, dir string, changes Settings, o ProbeOptions) (_ Curvature, err error) {
	search := sharpness.Options{Method: sharpness.Lanczos, Top: cmp.Or(o.Top, 3), Bottom: true, Products: cmp.Or(o.Products, 300), Tolerance: o.Tolerance}
	if err := search.Validate(); err != nil {
		return Curvature{}, err
	}
	s := &Session{options: Options{Log: o.Log}, resuming: true, console: console.New(o.Log)}
	defer func() { err = errors.Join(err, s.Close()) }()
	if err := s.openForProbe(ctx, dir, changes); err != nil {
		return Curvature{}, err
	}
	search.Method, search.PreconditionedProducts = sharpness.Method(*s.Settings.SharpnessMethod), search.Products
	if search.Tolerance == 0 {
		if search.Tolerance = 1e-3; s.device.Precision() == autograd.F64 {
			search.Tolerance = 1e-6
		}
	}

	var done func()
	search.Progress, done = s.productMeter("eigenvalues: product")
	found, err := s.curvature(ctx, search)
	if done(); err != nil {
		return Curvature{}, err
	}
	effort := sharpness.SpectrumOptions{Samples: 16, Quadratures: 2, Nodes: 24, ExactUpTo: 600}
	effort.Progress, done = s.productMeter("trace and density: product")
	spectrum, err := s.prober.Spectrum(ctx, effort)
	if done(); err != nil {
		return Curvature{}, err
	}
	return s.describeCurvature(dir, found, spectrum), nil
}

// openForProbe brings a session to a run's checkpoint, without its folder.
func (s *Session) openForProbe(ctx context.Context, dir string, changes Settings) error {
	stored, err := openSaved(dir, s.console)
	if err != nil {
		return err
	}
	defer stored.checkpoint.Close()
	if autograd.Precision(valueOr(changes.Dtype, "")).Narrows() {
		return usage.Errorf("--dtype %s is too coarse for curvature: give f32 or f64", *changes.Dtype)
	}
	s.earlier = stored.settings
	if valueOr(s.earlier.Dtype, "") != string(autograd.F64) {
		s.earlier.Dtype = new(string(autograd.F32))
	}
	if valueOr(s.earlier.Opt, "") == custom {
		// It has no state to load, and claims no limit.
		s.options.Rule = struct{ optimizers.Rule }{optimizers.SGD{}}
	}
	s.Settings = stored.settings
	s.Settings.Device, s.Settings.Dtype, s.Settings.Threads = nil, nil, nil
	changes.Out, changes.SharpnessEvery, changes.NoiseEvery = &dir, new(1), new(0)
	s.Settings = s.Settings.Override(changes)
	if err := s.assemble(ctx, stored.checkpoint); err != nil {
		return err
	}
	return s.restore(stored.checkpoint)
}

// productMeter shows the progress of a job whose length is known when it begins.
func (s *Session) productMeter(unit string) (progress func(done, most int), done func()) {
	meter, start := s.console.Meter(unit, 0), time.Now()
	return func(done, most int) {
		if done == 1 {
			meter = s.console.Meter(unit, most)
		}
		if time.Since(start) > time.Second && meter.Due() {
			meter.Show(done, "")
		}
	}, func() { meter.Close() }
}

func (s *Session) describeCurvature(dir string, found sharpness.Result, spectrum sharpness.Spectrum) Curvature {
	raw := found.Raw
	c := Curvature{
		Step: s.loop.Step, Batch: *s.Settings.SharpnessBatch, Bottom: raw.Bottom.Value, Residual: raw.Residual(), Converged: raw.Converged,
		Trace: spectrum.Trace, TraceError: spectrum.TraceError, BatchCurvature: run.Float(found.BatchCurvature), Products: found.Products + spectrum.Products,
	}
	c.Spectrum = report.Spectrum{
		Run: filepath.Base(dir), Step: c.Step, Bottom: report.Eigenvalue(*raw.Bottom), Trace: c.Trace, TraceError: c.TraceError,
		Converged: c.Converged, Products: c.Products, Nodes: spectrum.Nodes, Weights: spectrum.Weights,
	}
	for _, e := range raw.Top {
		c.Top, c.Spectrum.Top = append(c.Top, e.Value), append(c.Spectrum.Top, report.Eigenvalue(e))
	}
	if found.Preconditioned != nil {
		c.Preconditioned = new(found.Preconditioned.Sharpness())
	}
	if limit, known := s.stabilityLimit(); known && c.Preconditioned != nil {
		c.StabilityLimit = &limit
	} else if known && !s.Learner.Optimizer.Preconditioned() {
		c.StabilityLimit, c.Spectrum.Limit = &limit, &limit
	}
	return c
}
