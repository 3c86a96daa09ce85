package train

import (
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

// saved is the newest checkpoint of a language model's run.
type saved struct {
	settings   Settings
	checkpoint *run.Checkpoint
	tokenizer  *tokenizer.Tokenizer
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
	if s.checkpoint, err = folder.Checkpoint(); err != nil {
		return s, err
	}
	if s.tokenizer, err = storedTokenizer(s.checkpoint); err == nil {
		err = s.settings.gpt().Validate()
	}
	if err != nil {
		return s, errors.Join(err, s.checkpoint.Close())
	}
	return s, nil
}

// Export writes the latest weights of the run in dir, with its tokenizer, to a
// folder that Hugging Face's transformers loads as GPT-2. It returns their step.
// Warnings go to log, unless it is nil.
func Export(dir, to string, log io.Writer) (step int, err error) {
	s, err := openSaved(dir, console.New(log))
	if err != nil {
		return 0, err
	}
	err = huggingface.Export(to, s.settings.gpt(), s.checkpoint.Weights, s.tokenizer)
	return s.checkpoint.Step, errors.Join(err, s.checkpoint.Close())
}

// LanguageModel is a run's latest weights on a device.
type LanguageModel struct {
	*Network
	Tokenizer *tokenizer.Tokenizer
	// Step is the number of updates that the weights have had.
	Step int

	gpt     models.GPT
	offline bool
	log     io.Writer
}

// Load opens the run in dir, which may be training meanwhile. Of the settings it
// reads Device, Dtype (by default the run's), Threads, Offline, and Tokenizer,
// which must be the run's. Progress goes to log, unless it is nil. The caller
// closes the result.
func Load(dir string, settings Settings, log io.Writer) (_ *LanguageModel, err error) {
	if err := settings.checkValues(); err != nil {
		return nil, err
	}
	c := console.New(log)
	s, err := openSaved(dir, c)
	if err != nil {
		return nil, err
	}
	defer s.checkpoint.Close()
	if settings.Tokenizer != nil {
		if _, err := matchTokenizer(*settings.Tokenizer, s.tokenizer, dir); err != nil {
			return nil, err
		}
	}
	device, err := settings.openDevice(valueOr(s.settings.Dtype, ""), c)
	if err != nil {
		return nil, err
	}
	m := &LanguageModel{Tokenizer: s.tokenizer, Step: s.checkpoint.Step, gpt: s.settings.gpt(), offline: valueOr(settings.Offline, false), log: log}
	if m.Network, err = NewNetwork(device, m.gpt); err == nil {
		err = m.Load(s.checkpoint.Weights)
	}
	if err != nil {
		return nil, errors.Join(err, device.Close())
	}
	return m, nil
}

// Evaluate measures the loss on all the text at a path, or on a named set's validation split.
func (m *LanguageModel) Evaluate(ctx context.Context, text string) (Evaluation, error) {
	if text == "" {
		return Evaluation{}, usage.Errorf("--data is empty")
	}
	stream, err := data.OpenAll(ctx, data.Options{Data: text, Tokenizer: m.Tokenizer, Offline: m.offline, Log: m.log})
	if err != nil {
		return Evaluation{}, err
	}
	defer stream.Close()
	windows := stream.Windows(m.gpt.Context)
	e, err := newEvaluator(m.Network, m.gpt, windows)
	if err != nil {
		return Evaluation{}, err
	}
	return e.evaluate(ctx, windows, windows.Len(), console.New(m.log))
}

// Sampler compiles the model for writing text.
func (m *LanguageModel) Sampler() (*sample.Sampler, error) {
	return sample.New(m.Device, m.gpt, m.Layout, m.Weights, m.Tokenizer)
}

// Close frees the device.
func (m *LanguageModel) Close() error { return m.Device.Close() }
