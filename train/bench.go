package train

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"thalweg/autograd"
	"thalweg/cuda"
	"thalweg/internal/usage"
)

// BenchOptions say what [Bench] times.
type BenchOptions struct {
	// Job is "step", the default, or "hvp": a Hessian-vector product on the whole batch.
	Job string
	// Profile asks for one more of them, split by kind of work.
	Profile bool
	// Plan counts what one would cost on a GPU, and times nothing.
	Plan bool
	// Log receives notes on the device, unless it is nil.
	Log io.Writer
}

// Benchmark is the speed of whole training steps, or of Hessian-vector products, on random data.
type Benchmark struct {
	Job string `json:"job"`
	// Unit is what ItemsPerSecond counts: tokens, images or rows.
	Unit       string `json:"unit"`
	Model      string `json:"model"`
	Opt        string `json:"opt"`
	Parameters int    `json:"parameters"`
	Batch      int    `json:"batch"`
	MicroBatch int    `json:"micro_batch"`
	Hardware   string `json:"hardware"`
	Device     string `json:"device"`
	Dtype      string `json:"dtype"`
	Threads    int    `json:"threads"`

	Steps          int     `json:"steps,omitzero"`
	StepSeconds    float64 `json:"step_seconds,omitzero"`
	ItemsPerSecond float64 `json:"items_per_s,omitzero"`
	// FLOPsPerSecond counts the products that the model needs: neither masked
	// attention, nor what is computed twice, nor the optimizer's.
	FLOPsPerSecond float64 `json:"flops_per_s,omitzero"`
	// Peak is what the device was measured to do at best, or 0 if it cannot tell.
	Peak float64 `json:"peak_flops_per_s"`
	// MemoryBytes is what a step holds on the device: weights, gradient, the optimizer's state and activations.
	MemoryBytes int `json:"memory_bytes,omitzero"`
	// Plan takes the place of the measurements, if it was asked for.
	Plan *StepPlan `json:"plan,omitempty"`
	// Profile splits one step by kind of work, the costliest first.
	Profile []ProfileEntry `json:"profile,omitempty"`
}

// Bench times the step that the settings describe, for Steps steps or else for a
// few seconds. It reads no data and writes no run.
func Bench(ctx context.Context, s Settings, o BenchOptions) (b Benchmark, err error) {
	o.Job = cmp.Or(o.Job, "step")
	if err := checkChoice("job", o.Job, []string{"step", "hvp"}); err != nil {
		return b, err
	}
	p, err := presetOf(&s)
	if err != nil {
		return b, err
	}
	if err := s.resolve(p, false); err != nil {
		return b, err
	}
	if valueOr(s.Steps, 1) == 0 {
		return b, usage.Errorf("--steps is 0: a benchmark needs at least one")
	}
	work, err := s.workload(p)
	if err != nil {
		return b, err
	}
	compile := work.compileStep
	if o.Job == "hvp" {
		if autograd.Precision(valueOr(s.Dtype, "")).Narrows() {
			return b, usage.Errorf("--dtype %s is too coarse for curvature: give f32 or f64", *s.Dtype)
		}
		if valueOr(s.MicroBatch, *s.Batch) < *s.Batch {
			return b, usage.Errorf("--micro-batch has no effect with --job hvp: leave it out")
		}
		compile, p.dtype, work.micro = work.compileProduct, cmp.Or(p.dtype, "f32"), *s.Batch
		work.flopsPerItem *= 2 // Each product of the backward and the forward pass has two tangents.
	}
	opened, err := s.openBench(p.dtype, work, o)
	if err != nil {
		return b, err
	}
	defer func() { err = errors.Join(err, opened.Close()) }()
	var timer profiler
	network, err := NewNetwork(timer.watch(opened), work.model)
	if err != nil {
		return b, err
	}
	step, err := compile(ctx, network, &s)
	if err != nil {
		return b, err
	}
	if err := network.Initialize(uint64(*s.Seed)); err != nil {
		return b, err
	}

	b = Benchmark{
		Job: o.Job, Unit: work.unit, Model: p.name, Opt: *s.Opt, Parameters: network.Layout.Size(), Batch: *s.Batch, MicroBatch: *s.MicroBatch,
		Hardware: opened.Name(), Device: *s.Device, Dtype: *s.Dtype, Threads: *s.Threads,
	}
	// The first step also touches the memory. On a GPU it captures a graph, which the second uploads.
	warmups := 1 + 2*count(isGPU(s.Device))
	for index := range warmups {
		if err := step(index); err != nil {
			return b, err
		}
	}
	if planner, ok := opened.(*cuda.Planner); ok {
		if b.Plan, timer.profile, err = countStep(planner, func() error { return step(warmups) }); o.Profile {
			b.Profile = timer.sorted()
		}
		return b, err
	}
	const duration = 3 * time.Second
	start := time.Now()
	for b.Steps < valueOr(s.Steps, 0) || s.Steps == nil && time.Since(start) < duration {
		if err := step(warmups + b.Steps); err != nil {
			return b, err
		}
		b.Steps++
	}
	b.StepSeconds = time.Since(start).Seconds() / float64(b.Steps)
	b.ItemsPerSecond = float64(*s.Batch*work.itemsPerExample) / b.StepSeconds
	b.FLOPsPerSecond = b.ItemsPerSecond * work.flopsPerItem
	if o.Job == "step" {
		if b.MemoryBytes, err = s.stepMemory(opened, work); err != nil {
			return b, err
		}
	}
	if meter, ok := opened.(interface{ Peak() float64 }); ok {
		b.Peak = meter.Peak()
	}
	if o.Profile {
		timer.on = true
		err = step(warmups + b.Steps)
		b.Profile = timer.sorted()
	}
	return b, err
}
