package train

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/data"
	"thalweg/internal/usage"
	"thalweg/models"
	"thalweg/optimizers"
	"thalweg/optimizers/saddle"
	"thalweg/train/gan"
	"thalweg/train/run"
)

var ganPreset = preset{
	name: "gan", open: openGAN, reopen: reopenGAN, flags: []string{"layers", "width", "standardize", "holdout", "saddle", "average"},
	data: data.Demo, opt: "adam", dtype: "f32", batch: 128, demoSteps: 5000,
	// With the usual momentum the generator overshoots, and a quarter of the runs collapse.
	tuning: tuning{momentum: 0.7, beta2: 0.999, decay: 0.01, rates: rates{
		"sgd": 0.03, "momentum": 0.02, "nesterov": 0.02, "adagrad": 2e-2, "rmsprop": 1e-3,
		"adam": 1.5e-3, "amsgrad": 1.5e-3, "adamw": 1.5e-3, "lars": 0.3, "muon": 2e-3,
	}},
	labelled: &labelledModel{
		takes: data.Table, task: data.Generate, shape: []int{2}, epochs: 20, fewestSteps: 5000,
		build: func(s *Settings, shape []int, _ int) sizedModel {
			fill(&s.Layers, 2)
			fill(&s.Width, 64)
			return models.GAN{Features: features(shape), Layers: *s.Layers, Width: *s.Width}
		},
	},
}

// ganTask is a table without targets, and a GAN that learns to write rows like it.
type ganTask struct {
	*labelledTask
	play    saddle.Settings
	sampler *gan.Sampler
}

// saddleMethod settles --saddle.
func (s *Settings) saddleMethod() (saddle.Method, error) {
	fill(&s.Saddle, string(saddle.Extragradient))
	var names []string
	for _, method := range saddle.Methods() {
		names = append(names, string(method))
	}
	return saddle.Method(*s.Saddle), checkChoice("saddle", *s.Saddle, names)
}

func openGAN(o *opening) (task, error) {
	s := o.settings
	method, err := s.saddleMethod()
	if err != nil {
		return nil, err
	}
	if valueOr(s.SharpnessEvery, 0) > 0 || s.SharpnessMethod != nil || s.SharpnessBatch != nil {
		return nil, usage.Errorf("a gan is a game of two losses, and has no one Hessian whose sharpness could be probed")
	}
	fill(&s.Average, 0)
	// Its rows are written in the table's own units either way.
	if fill(&s.Data, o.preset.data); *s.Data != data.Demo && s.Init == nil {
		fill(&s.Standardize, true)
	}
	opened, err := openLabelled(o)
	if err != nil {
		return nil, err
	}
	t := &ganTask{labelledTask: opened.(*labelledTask), play: saddle.Settings{Method: method, Average: *s.Average}}
	// A validation's cost does not grow with the table.
	t.known.whole, t.known.validationGap = true, 0
	switch {
	case t.set.Task() != data.Generate:
		err = usage.Errorf("--init: %s is not a gan", *s.Init)
	case valueOr(s.MicroBatch, *s.Batch) < *s.Batch:
		err = usage.Errorf("a gan computes its whole batch at once: leave --micro-batch out")
	case t.set.Train.Len() < 2:
		err = usage.Errorf("%s has one row, and a gan needs many", t.set.Name)
	default:
		return t, nil
	}
	return nil, errors.Join(err, t.Close())
}

func (n *Network) gan() gan.Network {
	return gan.Network{Device: n.Device, Model: n.Model.(models.GAN), Layout: n.Layout, Weights: n.Weights}
}

type ganMethod struct{ *gan.Trainer }

func (t *ganTask) method(n *Network, batches Batches, optimizer optimizers.Settings) (_ method, err error) {
	if t.sampler, err = gan.NewSampler(n.gan()); err != nil {
		return nil, err
	}
	trainer, err := gan.NewTrainer(n.gan(), gan.Settings{
		Saddle: t.play, Rule: optimizer.Rule, Clip: optimizer.Clip, Batch: batches.Size, Seed: batches.Seed,
		Fill: func(step int, rows *tensor.Dense) error {
			if rows.Dtype() == tensor.Float64 {
				data.FillRows(t.batches.At(step), rows.Float64s())
			} else {
				data.FillRows(t.batches.At(step), rows.Float32s())
			}
			return nil
		},
	})
	return ganMethod{trainer}, err
}

func (m ganMethod) state() []*autograd.Variable { return m.State() }

// The energy distance takes quadratic time, so it compares this many rows at most.
const (
	validatedRows = 1024
	evaluatedRows = 8192
)

// energy compares generated rows with a fixed choice of at most so many real ones.
func energy(ctx context.Context, sampler *gan.Sampler, examples *data.Examples, most int) (distance float64, generated [][]float64, err error) {
	count, width := min(examples.Len(), most), examples.Matrix().Cols
	batches, err := examples.Batches(count, 0, false)
	if err != nil {
		return 0, nil, err
	}
	real := make([]float64, count*width)
	data.FillRows(batches.At(0), real)
	if generated, err = sampler.Rows(ctx, most, 0); err != nil {
		return 0, nil, err
	}
	return gan.EnergyDistance(slices.Collect(slices.Chunk(real, width)), generated), generated, nil
}

func (t *ganTask) validate(ctx context.Context, _ *Network, _ int, s *Step) error {
	split := "val"
	if t.set.Val == nil {
		split = "train"
	}
	distance, generated, err := energy(ctx, t.sampler, cmp.Or(t.set.Val, t.set.Train), validatedRows)
	if err != nil {
		return err
	}
	if s.Record(split+"_energy", distance); t.set.Generated {
		centres, deviation := data.DemoModes()
		modes, precision := gan.Coverage(generated, centres, deviation)
		s.Record("modes", float64(modes))
		s.Record("precision", precision)
	}
	if s.Last && t.set.Test != nil {
		distance, _, err = energy(ctx, t.sampler, t.set.Test, validatedRows)
		s.Record("test_energy", distance)
	}
	return err
}

func reopenGAN(p preset, m *Trained, s saved) (models.Model, error) {
	model, err := reopenLabelled(p, m, s)
	m.evaluate = func(ctx context.Context, path string) (Evaluation, error) {
		set, err := data.OpenAllExamples(ctx, data.ExampleOptions{Data: path, Encoding: m.Encoding, Offline: m.offline, Log: m.log})
		if err != nil {
			return Evaluation{}, err
		}
		defer set.Close()
		sampler, err := m.RowSampler()
		if err != nil {
			return Evaluation{}, err
		}
		distance, _, err := energy(ctx, sampler, set.Val, evaluatedRows)
		return Evaluation{Loss: run.Float(math.NaN()), Energy: new(run.Float(distance)), Examples: min(set.Val.Len(), evaluatedRows)}, err
	}
	return model, err
}

// WritesRows reports whether the model is a GAN.
func (m *Trained) WritesRows() bool {
	_, ok := m.Model.(models.GAN)
	return ok
}

// RowSampler compiles a GAN's generator. The Encoding decodes its rows.
func (m *Trained) RowSampler() (*gan.Sampler, error) {
	if !m.WritesRows() {
		return nil, usage.Errorf("this run is not a gan, and writes no rows: leave --rows out")
	}
	return gan.NewSampler(m.gan())
}
