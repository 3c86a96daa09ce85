package huggingface

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/internal/safetensors"
	"thalweg/internal/usage"
)

const (
	bodyPrefix    = "transformer."
	embeddingName = "wte.weight"
	headName      = "lm_head.weight"
)

// Weights is a safetensors file that is known to fit a model.
type Weights struct {
	file   *safetensors.File
	stored map[string]safetensors.Info // by the name of the parameter
}

// OpenWeights opens a safetensors file, or the model.safetensors in a folder. It
// must hold the given parameters in their shapes, with or without the prefix
// "transformer.", and no other weights but the optional ones. The caller closes the result.
func OpenWeights(path string, parameters []autograd.Parameter, optional ...autograd.Parameter) (*Weights, error) {
	path, err := weightsPath(path)
	if err != nil {
		return nil, err
	}
	file, err := safetensors.Open(path)
	if err != nil {
		return nil, err
	}
	weights, err := match(file, parameters, optional...)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	return weights, nil
}

// Has reports whether the file holds a tensor, as it does all but the optional ones.
func (w *Weights) Has(name string) bool {
	_, ok := w.stored[name]
	return ok
}

// Read returns the named parameter in new memory, as float32 or float64.
func (w *Weights) Read(name string) (*tensor.Dense, error) {
	if info, ok := w.stored[name]; ok {
		name = info.Name
	}
	return w.file.Read(name)
}

// Close closes the file.
func (w *Weights) Close() error { return w.file.Close() }

func weightsPath(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", usage.Errorf("no weights to read: %w", err)
	}
	if !info.IsDir() {
		return path, nil
	}
	file := filepath.Join(path, WeightsFile)
	if _, err := os.Stat(file); err != nil {
		return "", usage.Errorf("%s has no %s; weights in pytorch_model.bin or in shards must first be saved as one such file, by save_pretrained", path, WeightsFile)
	}
	return file, nil
}

func match(file *safetensors.File, parameters []autograd.Parameter, optional ...autograd.Parameter) (*Weights, error) {
	unused := map[string]safetensors.Info{}
	for _, info := range file.Infos() {
		name := strings.TrimPrefix(info.Name, bodyPrefix)
		if _, twice := unused[name]; twice {
			return nil, usage.Errorf("the tensor %s is there both with and without %q", name, bodyPrefix)
		}
		// Older files also store each layer's causal mask, and PyTorch's batch norm counts its batches.
		if !strings.HasSuffix(name, ".num_batches_tracked") && !strings.HasSuffix(name, ".attn.bias") && !strings.HasSuffix(name, ".attn.masked_bias") {
			unused[name] = info
		}
	}
	if err := tie(file, unused); err != nil {
		return nil, err
	}
	weights := &Weights{file: file, stored: map[string]safetensors.Info{}}
	for i, p := range slices.Concat(parameters, optional) {
		info, ok := unused[p.Name]
		switch {
		case !ok && i >= len(parameters):
			continue
		case !ok:
			return nil, usage.Errorf("the tensor %s is missing: these are the weights of another model", p.Name)
		case !p.Shape.Equal(info.Shape):
			return nil, usage.Errorf("the tensor %s has shape %v, and the model needs %v: give the model the sizes of these weights", info.Name, info.Shape, p.Shape)
		case !slices.Contains([]safetensors.Dtype{safetensors.F64, safetensors.F32, safetensors.F16, safetensors.BF16}, info.Dtype):
			return nil, usage.Errorf("the tensor %s holds %s, and only F64, F32, F16 and BF16 are supported", info.Name, info.Dtype)
		}
		weights.stored[p.Name] = info
		delete(unused, p.Name)
	}
	for _, info := range file.Infos() {
		if _, ok := unused[strings.TrimPrefix(info.Name, bodyPrefix)]; ok {
			return nil, usage.Errorf("the model has no place for the tensor %s: these are the weights of another model", info.Name)
		}
	}
	return weights, nil
}

// tie folds the output layer into the embedding. A file may hold either or both.
func tie(file *safetensors.File, tensors map[string]safetensors.Info) error {
	head, ok := tensors[headName]
	if !ok {
		return nil
	}
	delete(tensors, headName)
	embedding, ok := tensors[embeddingName]
	if !ok {
		tensors[embeddingName] = head
		return nil
	}
	x, err := file.Read(head.Name)
	if err != nil {
		return err
	}
	y, err := file.Read(embedding.Name)
	if err != nil {
		return err
	}
	if head.Dtype != embedding.Dtype || !x.Eq(y) {
		return usage.Errorf("%s differs from %s, and only an output layer that is tied to the embedding is supported", head.Name, embedding.Name)
	}
	return nil
}
