package huggingface

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"thalweg/internal/usage"
	"thalweg/models"
)

// The files by which a folder is a model.
const (
	ConfigFile  = "config.json"
	WeightsFile = "model.safetensors"
)

// config is the part of GPT2Config that decides what a model computes.
type config struct {
	ModelType        string  `json:"model_type"`
	Layers           int     `json:"n_layer"`
	Width            int     `json:"n_embd"`
	Heads            int     `json:"n_head"`
	Context          int     `json:"n_positions"`
	Vocab            int     `json:"vocab_size"`
	Inner            *int    `json:"n_inner"`
	Activation       string  `json:"activation_function"`
	Epsilon          float64 `json:"layer_norm_epsilon"`
	ResidualDropout  float64 `json:"resid_pdrop"`
	EmbeddingDropout float64 `json:"embd_pdrop"`
	AttentionDropout float64 `json:"attn_pdrop"`
	ScaleAttention   bool    `json:"scale_attn_weights"`
	ScaleByLayer     bool    `json:"scale_attn_by_inverse_layer_idx"`
	CrossAttention   bool    `json:"add_cross_attention"`
	Tied             bool    `json:"tie_word_embeddings"`
}

func configOf(m models.GPT) config {
	return config{
		ModelType: "gpt2", Layers: m.Layers, Width: m.Width, Heads: m.Heads, Context: m.Context, Vocab: m.Vocab,
		Activation: "gelu_new", Epsilon: models.GPTEpsilon, ScaleAttention: true, Tied: true,
		ResidualDropout: m.Dropout, EmbeddingDropout: m.Dropout, AttentionDropout: m.Dropout,
	}
}

// ReadConfig reads the config.json in a GPT-2 folder.
func ReadConfig(dir string) (models.GPT, error) {
	path := filepath.Join(dir, ConfigFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return models.GPT{}, usage.Errorf("not a GPT-2 folder: %w", err)
	}
	// What a file leaves out is as in the smallest GPT-2.
	c := configOf(models.GPT{Layers: 12, Width: 768, Heads: 12, Context: 1024, Vocab: 50257, Dropout: 0.1})
	if err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &c); err != nil {
		return models.GPT{}, usage.Errorf("%s: %w", path, err)
	}
	model := models.GPT{Layers: c.Layers, Width: c.Width, Heads: c.Heads, Context: c.Context, Vocab: c.Vocab, Dropout: c.ResidualDropout}
	if err = c.check(); err == nil {
		err = model.Validate()
	}
	if err != nil {
		return models.GPT{}, usage.Errorf("%s: %w", path, err)
	}
	return model, nil
}

func (c config) check() error {
	inner := 4 * c.Width
	if c.Inner != nil {
		inner = *c.Inner
	}
	if slices.Contains([]string{"gelu_pytorch_tanh", "gelu_fast"}, c.Activation) {
		c.Activation = "gelu_new" // one formula under three names
	}
	for _, setting := range []struct {
		key       string
		got, want any
	}{
		{"model_type", c.ModelType, "gpt2"},
		{"n_inner", inner, 4 * c.Width},
		{"activation_function", c.Activation, "gelu_new"},
		{"layer_norm_epsilon", c.Epsilon, models.GPTEpsilon},
		{"scale_attn_weights", c.ScaleAttention, true},
		{"scale_attn_by_inverse_layer_idx", c.ScaleByLayer, false},
		{"add_cross_attention", c.CrossAttention, false},
		{"tie_word_embeddings", c.Tied, true},
	} {
		if setting.got != setting.want {
			return fmt.Errorf("%s is %v, and only %v is supported", setting.key, setting.got, setting.want)
		}
	}
	if c.EmbeddingDropout != c.ResidualDropout || c.AttentionDropout != c.ResidualDropout {
		return fmt.Errorf("embd_pdrop, attn_pdrop and resid_pdrop are %v, %v and %v, and only one rate is supported: make them equal",
			c.EmbeddingDropout, c.AttentionDropout, c.ResidualDropout)
	}
	return nil
}
