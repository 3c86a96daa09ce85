package huggingface

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gorgonia.org/tensor"

	"thalweg/data/tokenizer"
	"thalweg/internal/safetensors"
	"thalweg/internal/usage"
	"thalweg/models"
	"thalweg/train/run"
)

// An export is marked in the metadata of its weights. Transformers drops the mark
// when it saves, so a model that was trained further in place is not taken for one.
const markKey, mark = "exported_by", "thalweg"

// Export writes a model and its tokenizer to a folder, which must be new, empty
// or an earlier export. If writing fails, an earlier export stays as it was.
func Export(dir string, model models.GPT, weights *run.TensorFile, tok *tokenizer.Tokenizer) error {
	if err := model.Validate(); err != nil {
		return err
	}
	if tok.Size() > model.Vocab {
		return usage.Errorf("the tokenizer has %d tokens, but the model has only %d: use the model's own tokenizer", tok.Size(), model.Vocab)
	}
	matched, err := match(weights, model.Parameters())
	if err != nil {
		return err
	}
	if err := checkTarget(dir); err != nil {
		return err
	}
	// The weights go first, since they carry the mark.
	err = publish(dir, []part{
		{WeightsFile, func(w io.Writer) error { return writeWeights(w, model, matched) }},
		{ConfigFile, asJSON(modelConfig(model, tok))},
		{"generation_config.json", asJSON(generationConfig(model, tok))},
		{"tokenizer_config.json", asJSON(tokenizerConfig(model))},
		{tokenizer.FileName, func(w io.Writer) error { _, err := w.Write(tok.JSON()); return err }},
	})
	if err != nil {
		return fmt.Errorf("export to %s: %w", dir, err)
	}
	return nil
}

func checkTarget(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return usage.Errorf("cannot export to %s: %w", dir, err)
	}
	// Hidden files, such as those of a new Git clone, are never replaced.
	if !slices.ContainsFunc(entries, func(e os.DirEntry) bool { return !strings.HasPrefix(e.Name(), ".") }) {
		return nil
	}
	if earlier, err := safetensors.Open(filepath.Join(dir, WeightsFile)); err == nil {
		defer earlier.Close()
		if earlier.Metadata[markKey] == mark {
			return nil
		}
	}
	return usage.Errorf("%s is not empty and is not an earlier export: choose a new folder", dir)
}

func writeWeights(w io.Writer, model models.GPT, weights *Weights) error {
	parameters := model.Parameters()
	infos := make([]safetensors.Info, len(parameters))
	for i, p := range parameters {
		infos[i] = safetensors.Info{Name: bodyPrefix + p.Name, Dtype: safetensors.F32, Shape: p.Shape}
		if weights.stored[p.Name].Dtype == safetensors.F64 {
			infos[i].Dtype = safetensors.F64
		}
	}
	return safetensors.Write(w, infos, map[string]string{"format": "pt", markKey: mark}, func(i int) (*tensor.Dense, error) {
		return weights.Read(parameters[i].Name)
	})
}

func modelConfig(model models.GPT, tok *tokenizer.Tokenizer) any {
	return struct {
		Architectures []string `json:"architectures"`
		config
		Begin int32 `json:"bos_token_id"`
		End   int32 `json:"eos_token_id"`
	}{[]string{"GPT2LMHeadModel"}, configOf(model), tok.End(), tok.End()}
}

func generationConfig(model models.GPT, tok *tokenizer.Tokenizer) any {
	settings := map[string]any{"bos_token_id": tok.End(), "eos_token_id": tok.End(), "pad_token_id": tok.End()}
	var textless []int
	for id := tok.Size(); id < model.Vocab; id++ {
		textless = append(textless, id)
	}
	if textless != nil {
		settings["suppress_tokens"] = textless
	}
	return settings
}

func tokenizerConfig(model models.GPT) any {
	return map[string]any{
		"tokenizer_class": "GPT2Tokenizer", "model_max_length": model.Context,
		"bos_token": tokenizer.EndOfText, "eos_token": tokenizer.EndOfText, "unk_token": tokenizer.EndOfText,
		"add_prefix_space": false, "clean_up_tokenization_spaces": false,
	}
}

func asJSON(value any) func(io.Writer) error {
	return func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(value)
	}
}

// part is one file of an export.
type part struct {
	name  string
	write func(io.Writer) error
}

// publish moves the parts into dir, in order, once all of them are on disk.
func publish(dir string, parts []part) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	stage, err := os.MkdirTemp(dir, ".export-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(stage)
	for _, p := range parts {
		file, err := os.Create(filepath.Join(stage, p.name))
		if err != nil {
			return err
		}
		if err := errors.Join(p.write(file), file.Sync(), file.Close()); err != nil {
			return err
		}
	}
	for _, p := range parts {
		if err := os.Rename(filepath.Join(stage, p.name), filepath.Join(dir, p.name)); err != nil {
			return err
		}
	}
	return nil
}
