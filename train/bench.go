package train

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/internal/usage"
	"thalweg/models"
	"thalweg/optimizers"
	"thalweg/train/console"
)

// Benchmark is the speed of whole training steps on random tokens.
type Benchmark struct {
	Model      string `json:"model"`
	Opt        string `json:"opt"`
	Parameters int    `json:"parameters"`
	Batch      int    `json:"batch"`
	MicroBatch int    `json:"micro_batch"`
	Hardware   string `json:"hardware"`
	Device     string `json:"device"`
	Dtype      string `json:"dtype"`
	Threads    int    `json:"threads"`

	Steps          int     `json:"steps"`
	StepSeconds    float64 `json:"step_seconds"`
	ItemsPerSecond float64 `json:"items_per_s"`
	// FLOPsPerSecond counts the products that the model needs: neither masked
	// attention, nor what is computed twice, nor the optimizer's.
	FLOPsPerSecond float64 `json:"flops_per_s"`
	// Peak is what the device was measured to do at best, or 0 if it cannot tell.
	Peak float64 `json:"peak_flops_per_s"`
	// Profile splits one step by kind of work, the slowest first.
	Profile []ProfileEntry `json:"profile,omitempty"`
}

// ProfileEntry is all the work of one name in a training step.
type ProfileEntry struct {
	Name    string  `json:"name"`
	Calls   int     `json:"calls"`
	Seconds float64 `json:"seconds"`
	FLOPs   float64 `json:"flops"`
}

// Bench times the step that the settings describe, for Steps steps or else for a
// few seconds. It reads no data and writes no run.
func Bench(ctx context.Context, s Settings, profile bool) (b Benchmark, err error) {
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
	gpt, err := s.resolveGPT(p)
	if err != nil {
		return b, err
	}
	opened, err := s.openDevice("", console.New(nil))
	if err != nil {
		return b, err
	}
	defer func() { err = errors.Join(err, opened.Close()) }()
	device := &profiledDevice{Device: opened}
	learner, err := randomLearner(device, gpt, &s)
	if err != nil {
		return b, err
	}

	b = Benchmark{
		Model: p.name, Opt: *s.Opt, Parameters: learner.Layout.Size(), Batch: *s.Batch, MicroBatch: learner.batches.Micro,
		Hardware: device.Name(), Device: *s.Device, Dtype: *s.Dtype, Threads: *s.Threads,
	}
	step := func(index int) error {
		if _, _, err := learner.Measure(ctx, index); err != nil {
			return err
		}
		return learner.Update(index, *s.LR/100) // So low that no model leaves the usual range of numbers.
	}
	// The first step also touches the memory.
	if err := step(0); err != nil {
		return b, err
	}
	const duration = 3 * time.Second
	start := time.Now()
	for b.Steps < valueOr(s.Steps, 0) || s.Steps == nil && time.Since(start) < duration {
		b.Steps++
		if err := step(b.Steps); err != nil {
			return b, err
		}
	}
	b.StepSeconds = time.Since(start).Seconds() / float64(b.Steps)
	b.ItemsPerSecond = float64(*s.Batch*gpt.Context) / b.StepSeconds
	b.FLOPsPerSecond = b.ItemsPerSecond * flopsPerToken(gpt)
	if meter, ok := opened.(interface{ Peak() float64 }); ok {
		b.Peak = meter.Peak()
	}
	if profile {
		device.on = true
		err = step(b.Steps + 1)
		b.Profile = device.entries
		slices.SortStableFunc(b.Profile, func(a, b ProfileEntry) int { return cmp.Compare(b.Seconds, a.Seconds) })
	}
	return b, err
}

func randomLearner(device autograd.Device, gpt models.GPT, s *Settings) (*Learner, error) {
	network, err := NewNetwork(device, gpt)
	if err != nil {
		return nil, err
	}
	var source rand.PCG
	batches := Batches{Size: *s.Batch, Micro: min(valueOr(s.MicroBatch, microBatch(gpt)), *s.Batch), Fill: func(step, first int, inputs []*tensor.Dense) error {
		source.Seed(uint64(step), uint64(first))
		for _, input := range inputs {
			tokens := input.Int32s()
			for i := range tokens {
				tokens[i] = int32(source.Uint64() % uint64(gpt.Vocab))
			}
		}
		return nil
	}}
	learner, err := NewLearner(network, batches, optimizers.Settings{Rule: s.rules()[*s.Opt], Clip: *s.Clip})
	if err != nil {
		return nil, err
	}
	return learner, network.Initialize(uint64(*s.Seed))
}

// flopsPerToken is two for each multiplication of the forward pass, and twice as many backward.
func flopsPerToken(m models.GPT) float64 {
	width := float64(m.Width)
	block := 12*width*width + float64(m.Context+1)*width // a query sees half the context on average, in two products
	return 6 * (float64(m.Layers)*block + width*float64(m.Vocab))
}

// profiledDevice times its programs step by step while it is on.
type profiledDevice struct {
	autograd.Device
	on      bool
	entries []ProfileEntry
}

func (d *profiledDevice) Compile(assignments ...autograd.Assignment) (autograd.Program, error) {
	program, err := d.Device.Compile(assignments...)
	return profiledProgram{program, d}, err
}

type profiledProgram struct {
	autograd.Program
	device *profiledDevice
}

func (p profiledProgram) Run() error {
	d := p.device
	profiler, ok := p.Program.(autograd.Profiler)
	if !d.on || !ok {
		return p.Program.Run()
	}
	times, err := profiler.Profile()
	for _, t := range times {
		i := slices.IndexFunc(d.entries, func(e ProfileEntry) bool { return e.Name == t.Name })
		if i < 0 {
			i, d.entries = len(d.entries), append(d.entries, ProfileEntry{Name: t.Name})
		}
		e := &d.entries[i]
		e.Calls, e.Seconds, e.FLOPs = e.Calls+1, e.Seconds+t.Seconds, e.FLOPs+t.FLOPs
	}
	return err
}
