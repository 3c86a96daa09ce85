package models_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/internal/reference"
	"thalweg/internal/usage"
	"thalweg/models"
)

func TestPresetSizes(t *testing.T) {
	for model, want := range map[models.GPT]int{models.TinyStories10M(): 10_544_256, models.TinyStories1M(): 1_135_744} {
		check(t, model.Validate())
		if got := must(autograd.NewLayout(model.Parameters())).Size(); got != want {
			t.Errorf("%+v has %d parameters, want %d", model, got, want)
		}
	}
}

func TestParametersAreThoseOfGPT2(t *testing.T) {
	var names []string
	tensors := reference.Tensors(t, "gpt_tiny")
	for _, p := range tiny.Parameters() {
		names = append(names, p.Name)
		if decays := p.Role <= autograd.Outer; !slices.Equal(p.Shape, autograd.Shape(tensors[p.Name].Shape())) || decays != (len(p.Shape) == 2) {
			t.Errorf("%+v: PyTorch has shape %v", p, tensors[p.Name].Shape())
		}
	}
	if want := reference.JSON[struct{ Parameters []string }](t, "gpt_tiny").Parameters; !slices.Equal(names, want) {
		t.Errorf("got %v, want %v", names, want)
	}
}

func TestBadSettingsAreUsageErrors(t *testing.T) {
	for words, change := range map[string]func(m *models.GPT){
		"layers is 0":          func(m *models.GPT) { m.Layers = 0 },
		"layers is 1000000000": func(m *models.GPT) { m.Layers = 1e9 },
		"width is -4":          func(m *models.GPT) { m.Width = -4 },
		"heads is 0":           func(m *models.GPT) { m.Heads = 0 },
		"into 5 heads":         func(m *models.GPT) { m.Heads = 5 },
		"context is 0":         func(m *models.GPT) { m.Context = 0 },
		"vocab is 0":           func(m *models.GPT) { m.Vocab = 0 },
		"dropout is 1":         func(m *models.GPT) { m.Dropout = 1 },
		"dropout is NaN":       func(m *models.GPT) { m.Dropout = math.NaN() },
	} {
		model := tiny
		change(&model)
		if _, err := model.Graph(1, true); !usage.Is(err) || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want a usage error with %q", err, words)
		}
	}
}

func TestLowerRefusesAnotherModelsLayout(t *testing.T) {
	deeper, wider := tiny, tiny
	deeper.Layers, wider.Width = 3, 64
	for _, other := range []models.GPT{deeper, wider} {
		layout := must(autograd.NewLayout(other.Parameters()))
		if _, err := must(tiny.Graph(1, true)).Lower(layout, layout.NewVariable("weights").Value()); err == nil {
			t.Errorf("the layout of %+v was accepted", other)
		}
	}
}

func initial[T float32 | float64](model models.GPT, p autograd.Parameter, seed uint64) []T {
	numbers := make([]T, p.Shape.Size())
	model.Initialize(p, seed, tensor.New(tensor.WithBacking(numbers)))
	return numbers
}

func TestInitialWeights(t *testing.T) {
	model := models.TinyStories1M()
	firsts := map[[2]float64]bool{}
	for _, p := range model.Parameters() {
		numbers := initial[float64](model, p, 7)
		reference.AllClose(t, p.Name+" in float32", initial[float32](model, p, 7), numbers, 0)
		if len(p.Shape) == 1 {
			want := map[autograd.Role]float64{autograd.Gain: 1, autograd.Bias: 0}[p.Role]
			reference.AllClose(t, p.Name, numbers, slices.Repeat([]float64{want}, len(numbers)), 0)
			continue
		}
		want := 0.02
		if strings.Contains(p.Name, "c_proj") {
			want /= math.Sqrt(6)
		}
		// Each statistic is within five of its standard errors.
		noise := 5 / math.Sqrt(float64(len(numbers)))
		mean, deviation := stat.MeanStdDev(numbers, nil)
		reference.Close(t, p.Name+" mean", mean/want, 0, noise)
		reference.Close(t, p.Name+" deviation", deviation/want-1, 0, noise/math.Sqrt2)
		reference.Close(t, p.Name+" kurtosis", stat.ExKurtosis(numbers, nil), 0, noise*math.Sqrt(24))
		reference.Close(t, p.Name+" against its neighbours", stat.Correlation(numbers[1:], numbers[:len(numbers)-1], nil), 0, noise)
		reference.Close(t, p.Name+" against another seed", stat.Correlation(numbers, initial[float64](model, p, 8), nil), 0, noise)
		if first := [2]float64(numbers); firsts[first] {
			t.Errorf("%s starts as another tensor does", p.Name)
		} else {
			firsts[first] = true
		}
	}
}

func BenchmarkInitialize(b *testing.B) {
	model := models.TinyStories10M()
	layout := must(autograd.NewLayout(model.Parameters()))
	flat := make([]float32, layout.Size())
	for b.Loop() {
		for _, slot := range layout.Slots() {
			model.Initialize(slot.Parameter, 0, tensor.New(tensor.WithBacking(flat[slot.Offset:][:slot.Shape.Size()])))
		}
	}
}

func BenchmarkGraph(b *testing.B) {
	model := models.TinyStories10M()
	layout := must(autograd.NewLayout(model.Parameters()))
	for b.Loop() {
		must(must(model.Graph(4, true)).Lower(layout, layout.NewVariable("weights").Value()))
	}
}
