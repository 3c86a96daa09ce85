package huggingface_test

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	"gorgonia.org/tensor"

	"thalweg/models"
	"thalweg/train/huggingface"
)

func folderWith(t *testing.T, name string, content []byte) string {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, name), content, 0o666))
	return dir
}

func TestConfigFillsInGPT2sDefaults(t *testing.T) {
	text := "\ufeff{\r\n" + `"n_layer": 6, "n_ctx": 1024, "n_inner": null, "activation_function": "gelu_pytorch_tanh", "task_specific_params": {}}`
	got, err := huggingface.ReadConfig(folderWith(t, huggingface.ConfigFile, []byte(text)))
	if want := (models.GPT{Layers: 6, Width: 768, Heads: 12, Context: 1024, Vocab: 50257, Dropout: 0.1}); got != want || err != nil {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestUnsupportedSettingsAreNamed(t *testing.T) {
	for text, words := range map[string]string{
		`{"model_type": "gpt_neo"}`:                 "model_type is gpt_neo",
		`{"n_inner": 1000}`:                         "n_inner is 1000",
		`{"activation_function": "gelu"}`:           "activation_function is gelu,",
		`{"layer_norm_epsilon": 1e-6}`:              "layer_norm_epsilon",
		`{"scale_attn_weights": false}`:             "scale_attn_weights",
		`{"scale_attn_by_inverse_layer_idx": true}`: "scale_attn_by_inverse_layer_idx",
		`{"add_cross_attention": true}`:             "add_cross_attention",
		`{"tie_word_embeddings": false}`:            "tie_word_embeddings",
		`{"attn_pdrop": 0}`:                         "attn_pdrop",
		`{"n_layer": 2000000000}`:                   "layers is 2000000000",
		`{"n_head": "12"}`:                          "n_head",
		`{"n_head": 12`:                             "config.json: unexpected end",
	} {
		_, err := huggingface.ReadConfig(folderWith(t, huggingface.ConfigFile, []byte(text)))
		wantUsageError(t, err, words)
	}
	_, err := huggingface.ReadConfig(t.TempDir())
	wantUsageError(t, err, "not a GPT-2 folder")
}

func TestWeightsAsPeopleStoreThem(t *testing.T) {
	type tensors = map[string]*tensor.Dense
	want, mask := randomWeights(small, 1), tensor.Ones(tensor.Float32, 1, 1, 24, 24)
	for name, change := range map[string]func(stored tensors){
		"bare names": func(tensors) {},
		"prefixed": func(stored tensors) {
			clear(stored)
			for name, value := range want {
				stored["transformer."+name] = value
			}
		},
		"causal masks":   func(stored tensors) { stored["h.0.attn.bias"], stored["transformer.h.1.attn.masked_bias"] = mask, mask },
		"head as a copy": func(stored tensors) { stored["lm_head.weight"] = want["wte.weight"] },
		"head only":      func(stored tensors) { stored["lm_head.weight"] = want["wte.weight"]; delete(stored, "wte.weight") },
	} {
		t.Run(name, func(t *testing.T) {
			stored := maps.Clone(want)
			change(stored)
			wantWeights(t, filepath.Join(folderWith(t, "any name", encode(t, stored)), "any name"), want)
		})
	}
}

func TestWeightsOfAnotherModelAreRefused(t *testing.T) {
	type tensors = map[string]*tensor.Dense
	for words, change := range map[string]func(stored tensors){
		"ln_f.bias is missing":                  func(stored tensors) { delete(stored, "ln_f.bias") },
		"no place for the tensor h.2.ln_1.bias": func(stored tensors) { stored["h.2.ln_1.bias"] = stored["ln_f.bias"] },
		"wpe.weight has shape [16 24]":          func(stored tensors) { stored["wpe.weight"] = tensor.Ones(tensor.Float32, 16, 24) },
		"ln_f.bias holds I32":                   func(stored tensors) { stored["ln_f.bias"] = tensor.Ones(tensor.Int32, 16) },
		"lm_head.weight differs":                func(stored tensors) { stored["lm_head.weight"] = tensor.Ones(tensor.Float32, 320, 16) },
		"both with and without":                 func(stored tensors) { stored["transformer.ln_f.bias"] = stored["ln_f.bias"] },
	} {
		stored := randomWeights(small, 1)
		change(stored)
		_, err := huggingface.OpenWeights(folderWith(t, huggingface.WeightsFile, encode(t, stored)), small.Parameters())
		wantUsageError(t, err, words)
	}
	_, err := huggingface.OpenWeights(folderWith(t, "pytorch_model.bin", nil), small.Parameters())
	wantUsageError(t, err, "has no model.safetensors")
	_, err = huggingface.OpenWeights(filepath.Join(t.TempDir(), "absent"), small.Parameters())
	wantUsageError(t, err, "absent")
}
