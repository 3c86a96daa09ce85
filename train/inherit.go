package train

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"thalweg/autograd"
	"thalweg/data"
	"thalweg/data/tokenizer"
	"thalweg/internal/usage"
	"thalweg/models"
	"thalweg/train/huggingface"
	"thalweg/train/run"
)

// inherit returns the tokenizer that a run has to use, or nil if it learns one.
// It also takes the model's sizes from --init.
func (o *opening) inherit() (tok *tokenizer.Tokenizer, err error) {
	s := o.settings
	var owner string // of the weights that were trained with tok
	if o.from != nil && o.resuming {
		return storedTokenizer(o.from)
	}
	if s.Init != nil {
		owner = *s.Init
		if tok, err = o.inheritFromInit(); err != nil {
			return nil, fmt.Errorf("--init: %w", err)
		}
	}
	if o.from != nil {
		owner = *s.Out
		if tok == nil && s.Tokenizer == nil {
			// As at the first launch, when the tokenizer was learned and may have come out smaller.
			fill(&s.Vocab, o.preset.gpt.Vocab)
		}
		if tok, err = storedTokenizer(o.from); err != nil {
			return nil, err
		}
	}
	if s.Tokenizer != nil {
		return matchTokenizer(*s.Tokenizer, tok, owner)
	}
	return tok, nil
}

// inheritFromInit reads the sizes and the tokenizer of a run or a GPT-2 folder.
func (o *opening) inheritFromInit() (tok *tokenizer.Tokenizer, err error) {
	s := o.settings
	dir := *s.Init
	info, err := os.Stat(dir)
	if err != nil {
		return nil, usage.Errorf("%w", err)
	}
	if !info.IsDir() && info.Name() == run.ModelFile {
		dir = filepath.Dir(dir)
	}
	var gpt models.GPT
	if _, err := os.Stat(filepath.Join(dir, huggingface.ConfigFile)); err == nil {
		if gpt, err = huggingface.ReadConfig(dir); err != nil {
			return nil, err
		}
		// A folder may come without one, and the flag then stands in.
		if tok, err = tokenizer.Load(dir); err != nil && s.Tokenizer == nil {
			return nil, fmt.Errorf("%w; give the model's tokenizer with --tokenizer", err)
		}
	} else if saved, err := openSaved(dir, o.console); err == nil {
		gpt, tok, err = saved.languageModel()
		if err := errors.Join(err, saved.checkpoint.Close()); err != nil {
			return nil, err
		}
	} else if info.IsDir() || !errors.Is(err, run.ErrNotRun) {
		return nil, err
	} else {
		if s.Tokenizer == nil && o.from == nil {
			o.console.Printf("warning: %s comes without a tokenizer, so a new one is learned; if the weights were trained with one, give it with --tokenizer", *s.Init)
		}
		return nil, nil
	}

	gpt.Dropout = valueOr(s.Dropout, o.preset.gpt.Dropout) // It belongs to a run, not to weights.
	if s.fillShape(gpt); s.gpt() != gpt {
		return nil, usage.Errorf("%s has layers=%d width=%d heads=%d context=%d vocab=%d: leave out the flags that say otherwise",
			dir, gpt.Layers, gpt.Width, gpt.Heads, gpt.Context, gpt.Vocab)
	}
	return tok, nil
}

// inheritEncoding returns the meaning that the weights of --init give to inputs
// and labels, or nil if it is learned from the data. It also takes the model's sizes from there.
func (o *opening) inheritEncoding() (*data.Encoding, error) {
	s := o.settings
	if s.Init == nil {
		return nil, nil
	}
	if o.from != nil && o.resuming {
		return storedEncoding(o.from)
	}
	dir := *s.Init
	if filepath.Base(dir) == run.ModelFile {
		dir = filepath.Dir(dir)
	}
	source, err := openSaved(dir, o.console)
	if errors.Is(err, run.ErrNotRun) || errors.Is(err, run.ErrNoCheckpoint) {
		return nil, nil // Only weights are there, and Import checks them.
	} else if err != nil {
		return nil, fmt.Errorf("--init: %w", err)
	}
	defer source.checkpoint.Close()
	for _, flag := range []string{"model", "layers", "width", "target", "standardize"} {
		given, stored := s.field(flag), source.settings.field(flag)
		if given.IsNil() {
			given.Set(stored)
		} else if stored.IsNil() {
			return nil, usage.Errorf("--init: %s was trained without --%s: leave it out", dir, flag)
		} else if !given.Elem().Equal(stored.Elem()) {
			return nil, usage.Errorf("--init: %s has %s=%v, not %v: give the same", dir, flag, stored.Elem(), given.Elem())
		}
	}
	return storedEncoding(source.checkpoint)
}

func storedEncoding(from *run.Checkpoint) (*data.Encoding, error) {
	text, err := from.File(encodingFile)
	if err != nil {
		return nil, err
	}
	return data.ParseEncoding(text)
}

// Import reads the weights from a safetensors file, a run or a GPT-2 folder.
// Statistics that it lacks start afresh.
func (n *Network) Import(path string) (err error) {
	var statistics []autograd.Parameter
	parts := n.parts()
	for _, p := range parts[len(n.Layout.Slots()):] {
		statistics = append(statistics, p.Parameter)
	}
	file, err := huggingface.OpenWeights(path, n.Model.Parameters(), statistics...)
	if err != nil {
		return fmt.Errorf("--init: %w", err)
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if err := n.resetStatistics(); err != nil {
		return err
	}
	for _, p := range parts {
		if !file.Has(p.Name) {
			continue
		}
		values, err := file.Read(p.Name)
		if err != nil {
			return err
		}
		if err := n.Device.Write(p.flat, p.Offset, values); err != nil {
			return err
		}
	}
	return nil
}
