package train_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/cpu"
	"thalweg/internal/reference"
	"thalweg/internal/safetensors"
	"thalweg/models"
	"thalweg/optimizers"
	"thalweg/train"
	"thalweg/train/run"
)

func TestTenAdamWStepsMatchPyTorch(t *testing.T) {
	want := reference.JSON[struct {
		AdamW struct {
			LR, Eps, Clip float64
			Betas, Losses []float64
			WeightDecay   float64   `json:"weight_decay"`
			GradNorms     []float64 `json:"grad_norms"`
		}
	}](t, "gpt_tiny").AdamW
	tensors := reference.Tensors(t, "gpt_tiny")
	model := models.GPT{Layers: 2, Width: 32, Heads: 2, Context: 13, Vocab: 61}
	tokens, targets := reference.Values[int32](t, tensors["tokens"]), reference.Values[int32](t, tensors["targets"])
	fill := func(_, first int, inputs []*tensor.Dense) error {
		copy(inputs[0].Int32s(), tokens[first*model.Context:])
		copy(inputs[1].Int32s(), targets[first*model.Context:])
		return nil
	}
	batch := len(tokens) / model.Context
	rule := optimizers.AdamW{Beta1: want.Betas[0], Beta2: want.Betas[1], Eps: want.Eps, WeightDecay: want.WeightDecay}

	try := func(t *testing.T, options cpu.Options, micro int, tolerance, weightTolerance float64) {
		device, err := cpu.Open(options)
		check(t, err)
		defer device.Close()
		network, err := train.NewNetwork(device, model)
		check(t, err)
		stored := string(reference.Bytes(t, "gpt_tiny.safetensors"))
		file, err := safetensors.NewFile(strings.NewReader(stored), int64(len(stored)), "gpt_tiny")
		check(t, err)
		check(t, network.Load(file))
		learner, err := train.NewLearner(network, train.Batches{Size: batch, Micro: micro, Fill: fill}, optimizers.Settings{Rule: rule, Clip: want.Clip})
		check(t, err)

		var losses, norms []float64
		compare := func(_ context.Context, step *train.Step) error {
			losses, norms = append(losses, step.Loss), append(norms, step.GradNorm)
			for _, p := range model.Parameters() {
				if step.Index == 0 {
					got, err := learner.Read(learner.Gradient, p.Name)
					check(t, err)
					reference.TensorClose(t, "grad."+p.Name, got, tensors["grad."+p.Name], tolerance)
				}
			}
			return nil
		}
		loop := train.Loop{Stepper: learner, Rate: func(int) float64 { return want.LR }, Hooks: []train.Hook{{Name: "compare", Run: compare}}}
		check(t, loop.Run(t.Context(), 10))
		reference.AllClose(t, "losses", losses, want.Losses, tolerance)
		reference.AllClose(t, "gradient norms", norms[:10], want.GradNorms, tolerance)
		for _, p := range model.Parameters() {
			weights, err := network.Read(network.Weights, p.Name)
			check(t, err)
			got, want := reference.Values[float64](t, weights), reference.Values[float64](t, tensors["after_adamw."+p.Name])
			if strings.HasSuffix(p.Name, "c_attn.bias") {
				// The keys' biases have no gradient but rounding noise, which Adam amplifies.
				got, want = slices.Delete(got, model.Width, 2*model.Width), slices.Delete(want, model.Width, 2*model.Width)
			}
			reference.AllClose(t, p.Name, got, want, weightTolerance)
		}
	}
	for _, set := range cpu.InstructionSets() {
		for _, micro := range []int{batch, batch - 1} {
			t.Run(fmt.Sprintf("%s/micro=%d", set, micro), func(t *testing.T) {
				try(t, cpu.Options{InstructionSet: set, Precision: autograd.F64, Threads: 2}, micro, 1e-10, 1e-8)
				try(t, cpu.Options{InstructionSet: set, Precision: autograd.F32, Threads: 2}, micro, 1e-5, 1e-4)
			})
		}
	}
}

func storedWeights(t *testing.T, dir string) (all []float64) {
	t.Helper()
	file, err := safetensors.Open(dir + "/" + run.ModelFile)
	check(t, err)
	defer file.Close()
	for _, info := range file.Infos() {
		values, err := file.Read(info.Name)
		check(t, err)
		all = append(all, reference.Values[float64](t, values)...)
	}
	return all
}

// SGD shows a wrong scale that Adam would hide, and the clip is low enough to act.
func TestMicroBatchesChangeNothing(t *testing.T) {
	for _, clip := range []float64{0, 0.05} {
		pairs := fmt.Sprintf("batch=32 steps=3 opt=sgd lr=0.5 dropout=0.1 dtype=f64 eval-every=0 clip=%v micro-batch=", clip)
		whole := tiny(t, pairs+"32")
		mustRun(t, whole)
		for _, micro := range []string{"8", "5", "31"} {
			split := tiny(t, pairs+micro)
			mustRun(t, split)
			got := rows(t, *split.Out)
			for i, want := range rows(t, *whole.Out) {
				reference.Close(t, "loss", got[i].Metrics["loss"], want.Metrics["loss"], 1e-12)
				reference.Close(t, "grad_norm", got[i].Metrics["grad_norm"], want.Metrics["grad_norm"], 1e-12)
				if want.Metrics["grad_norm"] <= clip {
					t.Fatal("the clip does not act")
				}
			}
			reference.AllClose(t, "weights", storedWeights(t, *split.Out), storedWeights(t, *whole.Out), 1e-12)
		}
	}
}

func TestDropoutDiffersFromStepToStepAndSeedToSeed(t *testing.T) {
	device := autograd.NewInterpreter()
	network, err := train.NewNetwork(device, models.GPT{Layers: 1, Width: 8, Heads: 1, Context: 4, Vocab: 5, Dropout: 0.5})
	check(t, err)
	check(t, network.Initialize(0))
	seen := map[float64]bool{}
	for seed := range uint64(2) {
		sameBatch := func(int, int, []*tensor.Dense) error { return nil }
		learner, err := train.NewLearner(network, train.Batches{Size: 1, Micro: 1, Fill: sameBatch, Seed: seed}, optimizers.Settings{Rule: optimizers.SGD{}})
		check(t, err)
		for _, step := range []int{0, 1, 2, 0} {
			loss, _, err := learner.Measure(t.Context(), step)
			check(t, err)
			seen[loss] = true
		}
	}
	if len(seen) != 6 {
		t.Errorf("two seeds and three steps gave %d losses", len(seen))
	}
}

// The count covers the whole session: batches, the update, logging and the hooks.
func TestAStepAllocatesNothing(t *testing.T) {
	for _, opt := range []string{"adamw", "muon"} {
		s := tiny(t, "steps=1000 dropout=0.1 micro-batch=2 eval-every=0 threads=2 opt="+opt)
		session, err := train.Start(t.Context(), s, train.Options{Log: new(strings.Builder)})
		check(t, err)
		permit, done := make(chan struct{}), make(chan struct{})
		session.Hooks = []train.Hook{{Name: "gate", Run: func(_ context.Context, step *train.Step) error {
			step.Record("probe", math.Pi)
			if _, open := <-permit; !open {
				return context.Canceled
			}
			return nil
		}}}
		go func() {
			defer close(done)
			_, _ = session.Run(t.Context())
		}()
		step := func() { permit <- struct{}{} }
		for range 3 {
			step()
		}
		allocations := testing.AllocsPerRun(50, step)
		close(permit)
		<-done
		check(t, session.Close())
		if logged := len(rows(t, *s.Out)); allocations != 0 || logged != 54 {
			t.Errorf("%s: %v allocations a step, over %d steps", opt, allocations, logged)
		}
	}
}
