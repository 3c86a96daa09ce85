package train

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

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
		gpt, tok = saved.settings.gpt(), saved.tokenizer
		if err := saved.checkpoint.Close(); err != nil {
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

// Import reads the weights from a safetensors file, a run or a GPT-2 folder.
func (n *Network) Import(path string) (err error) {
	file, err := huggingface.OpenWeights(path, n.Model.Parameters())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	for _, slot := range n.Layout.Slots() {
		values, err := file.Read(slot.Name)
		if err != nil {
			return err
		}
		if err := n.Device.Write(n.Weights, slot.Offset, values); err != nil {
			return err
		}
	}
	return nil
}
