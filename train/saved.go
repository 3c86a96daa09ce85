package train

import (
	"cmp"
	"context"
	"errors"
	"io"

	"thalweg/data"
	"thalweg/data/tokenizer"
	"thalweg/internal/usage"
	"thalweg/models"
	"thalweg/train/console"
	"thalweg/train/huggingface"
	"thalweg/train/run"
	"thalweg/train/sample"
)

// saved is the newest checkpoint of a run.
type saved struct {
	settings   Settings
	checkpoint *run.Checkpoint
}

// openSaved leaves the checkpoint for the caller to close.
func openSaved(dir string, c *console.Console) (s saved, err error) {
	folder, err := run.Open(dir, c.Logger())
	if err != nil {
		return s, err
	}
	if err := folder.Settings(&s.settings); err != nil {
		return s, err
	}
	s.checkpoint, err = folder.Checkpoint()
	return s, err
}

func (s saved) languageModel() (models.GPT, *tokenizer.Tokenizer, error) {
	tok, err := storedTokenizer(s.checkpoint)
	return s.settings.gpt(), tok, cmp.Or(err, s.settings.gpt().Validate())
}

// Export writes the latest weights of the run in dir, with its tokenizer, to a
// folder that Hugging Face's transformers loads as GPT-2. It returns their step.
// Warnings go to log, unless it is nil.
func Export(dir, to string, log io.Writer) (step int, err error) {
	s, err := openSaved(dir, console.New(log))
	if err != nil {
		return 0, err
	}
	gpt, tok, err := s.languageModel()
	if err == nil {
		err = huggingface.Export(to, gpt, s.checkpoint.Weights, tok)
	}
	return s.checkpoint.Step, errors.Join(err, s.checkpoint.Close())
}

// Trained is a run's latest weights on a device.
type Trained struct {
	*Network
	// A language model has a Tokenizer, and a model of images or tables an Encoding.
	Tokenizer *tokenizer.Tokenizer
	Encoding  *data.Encoding
	// Step is the number of updates that the weights have had.
	Step int

	evaluate func(ctx context.Context, path string) (Evaluation, error)
	offline  bool
	log      io.Writer
}

// Load opens the run in dir, which may be training meanwhile. Of the settings it
// reads Device, Dtype (by default the run's), Threads, Offline, and Tokenizer,
// which must be the run's. Progress goes to log, unless it is nil. The caller
// closes the result.
func Load(dir string, settings Settings, log io.Writer) (_ *Trained, err error) {
	if err := settings.checkValues(); err != nil {
		return nil, err
	}
	c := console.New(log)
	s, err := openSaved(dir, c)
	if err != nil {
		return nil, err
	}
	defer s.checkpoint.Close()
	p, err := presetOf(&s.settings)
	if err != nil {
		return nil, err
	}
	m := &Trained{Step: s.checkpoint.Step, offline: valueOr(settings.Offline, false), log: log}
	model, err := p.reopen(p, m, s)
	if err != nil {
		return nil, err
	}
	if settings.Tokenizer != nil && m.Tokenizer == nil {
		return nil, usage.Errorf("--tokenizer has no effect with the model %s: leave it out", p.name)
	} else if settings.Tokenizer != nil {
		if _, err := matchTokenizer(*settings.Tokenizer, m.Tokenizer, dir); err != nil {
			return nil, err
		}
	}
	device, err := settings.openDevice(valueOr(s.settings.Dtype, ""), c)
	if err != nil {
		return nil, err
	}
	if m.Network, err = NewNetwork(device, model); err == nil {
		err = m.Load(s.checkpoint.Weights)
	}
	if err != nil {
		return nil, errors.Join(err, device.Close())
	}
	return m, nil
}

// Evaluate measures the model on all the data at a path, or on a named set's held-out split.
func (m *Trained) Evaluate(ctx context.Context, path string) (Evaluation, error) {
	if path == "" {
		return Evaluation{}, usage.Errorf("--data is empty")
	}
	return m.evaluate(ctx, path)
}

func reopenText(_ preset, m *Trained, s saved) (models.Model, error) {
	gpt, tok, err := s.languageModel()
	m.Tokenizer, m.evaluate = tok, func(ctx context.Context, path string) (Evaluation, error) {
		stream, err := data.OpenAll(ctx, data.Options{Data: path, Tokenizer: tok, Offline: m.offline, Log: m.log})
		if err != nil {
			return Evaluation{}, err
		}
		defer stream.Close()
		windows := stream.Windows(gpt.Context)
		e, err := newEvaluator(m.Network, gpt, windows)
		if err != nil {
			return Evaluation{}, err
		}
		return e.evaluate(ctx, windows, windows.Len(), console.New(m.log))
	}
	return gpt, err
}

func reopenLabelled(p preset, m *Trained, s saved) (_ models.Model, err error) {
	if m.Encoding, err = storedEncoding(s.checkpoint); err != nil {
		return nil, err
	}
	m.evaluate = func(ctx context.Context, path string) (Evaluation, error) {
		set, err := data.OpenAllExamples(ctx, data.ExampleOptions{Data: path, Encoding: m.Encoding, Offline: m.offline, Log: m.log})
		if err != nil {
			return Evaluation{}, err
		}
		defer set.Close()
		return scorers{}.score(ctx, m.Network, splitOf("", set.Shape, set.Val), nil, console.New(m.log))
	}
	if p.labelled.takes == data.Images && m.Encoding.Kind != data.Images {
		return nil, usage.Errorf("%s was not trained on images, as its model %s must be", s.checkpoint.Dir, p.name)
	}
	model := p.labelled.build(&s.settings, m.Encoding.Shape, len(m.Encoding.Classes))
	return model, model.Validate()
}

// Sampler compiles a language model for writing text.
func (m *Trained) Sampler() (*sample.Sampler, error) {
	gpt, ok := m.Model.(models.GPT)
	if !ok {
		return nil, usage.Errorf("this run is not a language model, and writes no text: measure it with train eval")
	}
	return sample.New(m.Device, gpt, m.Layout, m.Weights, m.Tokenizer)
}

// Close frees the device.
func (m *Trained) Close() error { return m.Device.Close() }
