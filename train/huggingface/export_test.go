package huggingface_test

import (
	"bytes"
	"context"
	"encoding/json"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/data/tokenizer"
	"thalweg/internal/reference"
	"thalweg/internal/safetensors"
	"thalweg/internal/testenv"
	"thalweg/internal/usage"
	"thalweg/models"
	"thalweg/train/huggingface"
)

const story = "Once upon a time, there was a café. “It's 12 o'clock!” said the cat 🐈 .\n\n  There was a dog, once.<|endoftext|>The end"

// small has more rows than its tokenizer has tokens.
var small = models.GPT{Layers: 2, Width: 16, Heads: 4, Context: 24, Vocab: 320, Dropout: 0.25}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantUsageError(t *testing.T, err error, words string) {
	t.Helper()
	if !usage.Is(err) || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want a usage error with %q", err, words)
	}
}

func storyTokenizer() *tokenizer.Tokenizer {
	var trainer tokenizer.Trainer
	trainer.Add([]byte(story + story))
	return must(trainer.Train(context.Background(), 290))
}

// randomWeights leaves no gain at 1 and no bias at 0, where a mix-up would not show.
func randomWeights(model models.GPT, seed uint64) map[string]*tensor.Dense {
	random, tensors := rand.New(rand.NewPCG(seed, 0)), map[string]*tensor.Dense{}
	for _, p := range model.Parameters() {
		numbers := make([]float32, p.Shape.Size())
		for i := range numbers {
			numbers[i] = float32(0.5 * random.NormFloat64())
		}
		tensors[p.Name] = tensor.New(tensor.WithShape(p.Shape...), tensor.WithBacking(numbers))
	}
	return tensors
}

func encode(t *testing.T, tensors map[string]*tensor.Dense) []byte {
	var content bytes.Buffer
	check(t, safetensors.WriteAll(&content, tensors, nil))
	return content.Bytes()
}

func export(t *testing.T, dir string, tensors map[string]*tensor.Dense) error {
	content := encode(t, tensors)
	return huggingface.Export(dir, small, must(safetensors.NewFile(bytes.NewReader(content), int64(len(content)), "weights")), storyTokenizer())
}

func wantWeights(t *testing.T, path string, want map[string]*tensor.Dense) {
	t.Helper()
	weights, err := huggingface.OpenWeights(path, small.Parameters())
	check(t, err)
	defer weights.Close()
	for _, p := range small.Parameters() {
		reference.TensorClose(t, p.Name, must(weights.Read(p.Name)), want[p.Name], 0)
	}
}

func wantModel(t *testing.T, dir string, weights map[string]*tensor.Dense) {
	t.Helper()
	if got, err := huggingface.ReadConfig(dir); got != small || err != nil {
		t.Errorf("read %+v, %v; want %+v", got, err, small)
	}
	if must(tokenizer.Load(dir)).Fingerprint() != storyTokenizer().Fingerprint() {
		t.Error("the tokenizer has changed")
	}
	wantWeights(t, dir, weights)
}

// forward predicts each token of a full window from those before it.
func forward(t *testing.T, tensors map[string]*tensor.Dense, window []int32) (logits []float64, loss float64) {
	device, layout := autograd.NewInterpreter(), must(autograd.NewLayout(small.Parameters()))
	weights := layout.NewVariable("weights")
	for _, slot := range layout.Slots() {
		check(t, device.Write(weights, slot.Offset, tensors[slot.Name]))
	}
	lowered := must(must(small.Graph(1, false)).Lower(layout, weights.Value()))
	check(t, device.Write(lowered.Inputs[0], 0, tensor.New(tensor.WithBacking(window))))
	check(t, device.Write(lowered.Inputs[1], 0, tensor.New(tensor.WithBacking(slices.Concat(window[1:], []int32{-1})))))
	return must(device.Eval(lowered.Logits)), must(device.Eval(lowered.Loss))[0] * float64(len(window)) / float64(len(window)-1)
}

func TestTransformersAgrees(t *testing.T) {
	dir, copied, weights, tok := t.TempDir(), t.TempDir(), randomWeights(small, 1), storyTokenizer()
	python := exec.CommandContext(t.Context(), testenv.Python(t), filepath.Join("testdata", "peer.py"), dir, copied)
	check(t, export(t, dir, weights))
	var messages strings.Builder
	python.Stdin, python.Stderr, python.Env = strings.NewReader(story), &messages, append(os.Environ(), "HF_HUB_OFFLINE=1")
	output, err := python.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &messages)
	}
	var got struct {
		Class, Decoded string
		Complaints     []string
		Tokens, Drawn  []int32
		End            int32
		Size           int
		Logits         []float64
		Loss           float64
	}
	check(t, json.Unmarshal(output, &got))

	if got.Class != "GPT2LMHeadModel" || len(got.Complaints) > 0 {
		t.Errorf("loaded as %s, with the complaints %q", got.Class, got.Complaints)
	}
	tokens := tok.Encode(story)
	if !slices.Equal(got.Tokens, tokens) || got.Decoded != story || got.End != tok.End() || got.Size != tok.Size() {
		t.Errorf("its tokenizer of size %d and end %d gives %v and %q, want %v", got.Size, got.End, got.Tokens, got.Decoded, tokens)
	}
	if largest := slices.Max(got.Drawn); int(largest) >= tok.Size() {
		t.Errorf("it drew the id %d, which has no text", largest)
	}
	logits, loss := forward(t, weights, tokens[:small.Context])
	reference.AllClose(t, "logits", got.Logits, logits, 1e-5)
	reference.Close(t, "loss", got.Loss, loss, 1e-5)

	// What transformers itself saves can be read, and is not taken for an export.
	wantModel(t, copied, weights)
	wantUsageError(t, export(t, copied, weights), "not an earlier export")
}

func TestExportReplacesOnlyAnExport(t *testing.T) {
	dir, first, second := filepath.Join(t.TempDir(), "new", "my model"), randomWeights(small, 1), randomWeights(small, 2)
	check(t, export(t, dir, first))
	wantModel(t, dir, first)
	notes := filepath.Join(dir, "README.md")
	check(t, os.WriteFile(notes, []byte("mine"), 0o666))
	check(t, export(t, dir, second))
	wantModel(t, dir, second)
	if entries := must(os.ReadDir(dir)); len(entries) != 6 || string(must(os.ReadFile(notes))) != "mine" {
		t.Errorf("the folder holds %v", entries)
	}
	wantUsageError(t, export(t, notes, first), "README.md")

	for name, content := range map[string][]byte{"notes.txt": nil, huggingface.WeightsFile: encode(t, first)} {
		other := t.TempDir()
		check(t, os.WriteFile(filepath.Join(other, name), content, 0o666))
		wantUsageError(t, export(t, other, second), "not empty")
		if entries := must(os.ReadDir(other)); len(entries) != 1 || !bytes.Equal(must(os.ReadFile(filepath.Join(other, name))), content) {
			t.Errorf("a folder with %s was changed to %v", name, entries)
		}
	}

	clone := t.TempDir()
	check(t, os.Mkdir(filepath.Join(clone, ".git"), 0o777))
	check(t, export(t, clone, first))
}

func TestFailedExportLeavesTheEarlierOne(t *testing.T) {
	dir, first := t.TempDir(), randomWeights(small, 1)
	check(t, export(t, dir, first))
	content := encode(t, randomWeights(small, 2))
	cut := must(safetensors.NewFile(bytes.NewReader(content[:len(content)-8]), int64(len(content)), "weights"))
	if err := huggingface.Export(dir, small, cut, storyTokenizer()); err == nil {
		t.Error("weights that end early were exported")
	}
	wantModel(t, dir, first)
	if entries := must(os.ReadDir(dir)); len(entries) != 5 {
		t.Errorf("the folder holds %v", entries)
	}
}
