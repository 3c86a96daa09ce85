package cuda_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/cpu"
	"thalweg/cuda"
	"thalweg/cuda/internal/nvrtc/nvrtctest"
	"thalweg/cuda/internal/schedule"
	"thalweg/models"
	"thalweg/optimizers"
	"thalweg/optimizers/saddle"
	"thalweg/train"
	"thalweg/train/gan"
	"thalweg/train/sharpness"
)

// workload is a model at the size that users train it.
type workload struct {
	model models.Model
	batch int
}

var workloads = []workload{
	{models.TinyStories10M(), 16},
	{models.TinyStories1M(), 16},
	{models.CIFAR10(), 128},
	{models.TanhNet{Features: 10, Width: 32}, 256},
	{models.MLP{Features: 784, Layers: 2, Width: 256, Classes: 10}, 128},
	{models.LogisticRegression{Features: 123, Classes: 2}, 128},
	{ringGCN(1000), 500},
}

// ringGCN is a GCN on nodes that each have two neighbours.
func ringGCN(nodes int) models.GCN {
	const features = 16
	starts, neighbours := []int{0}, []int32{}
	for node := range nodes {
		neighbours = append(neighbours, int32((node+nodes-1)%nodes), int32((node+1)%nodes))
		starts = append(starts, len(neighbours))
	}
	return models.GCN{
		Features: features, Layers: 1, Width: 32, Classes: 2,
		Adjacency: models.NewAdjacency(starts, neighbours), Smoothed: make([]float64, nodes*features),
	}
}

var adamW = optimizers.AdamW{Beta1: 0.9, Beta2: 0.95, Eps: 1e-8, WeightDecay: 0.1}

var rules = []optimizers.Rule{
	optimizers.SGD{},
	optimizers.Momentum{Momentum: 0.9},
	optimizers.Nesterov{Momentum: 0.9},
	optimizers.AdaGrad{Eps: 1e-10},
	optimizers.RMSProp{Beta2: 0.99, Eps: 1e-8},
	optimizers.Adam{Beta1: 0.9, Beta2: 0.95, Eps: 1e-8},
	optimizers.AMSGrad{Beta1: 0.9, Beta2: 0.95, Eps: 1e-8},
	adamW,
	optimizers.LARS{Momentum: 0.9, Trust: 0.001},
	optimizers.Muon{Momentum: 0.95, Nesterov: true, Scaling: optimizers.MatchAdamW, AdamW: adamW},
}

func (w workload) learner(device autograd.Device, rule optimizers.Rule) *train.Learner {
	batches := train.Batches{Size: w.batch, Micro: w.batch, Fill: func(int, int, []*tensor.Dense) error { return nil }}
	return must(train.NewLearner(must(train.NewNetwork(device, w.model)), batches, optimizers.Settings{Rule: rule, Clip: 1}))
}

// problem is the loss of a model, for a probe.
func (w workload) problem(device autograd.Device, training bool) (sharpness.Problem, *models.Lowered) {
	layout := must(autograd.NewLayout(w.model.Parameters()))
	weights := layout.NewVariable("weights")
	var state *autograd.Value
	if stateful, ok := w.model.(models.Stateful); ok {
		state = autograd.NewVariable("state", autograd.Float, models.StateSize(stateful)).Value()
	}
	lowered := must(must(w.model.Graph(w.batch, training)).LowerWithState(layout, weights.Value(), state))
	return sharpness.Problem{Device: device, Source: device, Layout: layout, Weights: weights, Slots: lowered.Weights, Loss: lowered.Loss}, lowered
}

// planTraining plans each model's step and evaluation, each optimizer, and the writing of text.
func planTraining(planner *cuda.Planner) {
	for _, w := range workloads {
		w.learner(planner, adamW)
		p, _ := w.problem(planner, false)
		must(planner.Compile(store(p.Loss)...))
	}
	gpt := models.TinyStories10M()
	l := workload{gpt, 16}.learner(planner, adamW)
	for _, rule := range rules {
		o := must(optimizers.New(planner, l.Layout, l.Weights, l.Gradient, optimizers.Settings{Rule: rule, Clip: 1}))
		if o.Preconditioned() {
			must(o.Preconditioner(1))
		}
	}
	decoder := must(gpt.Decoder(l.Layout, l.Weights.Value()))
	must(planner.Compile(append(decoder.Remember, store(decoder.Logits)...)...))
	game := gan.Network{Device: planner, Model: models.GAN{Features: 2, Layers: 2, Width: 64}}
	game.Layout = must(autograd.NewLayout(game.Model.Parameters()))
	game.Weights = game.Layout.NewVariable("weights")
	must(gan.NewSampler(game))
	must(gan.NewTrainer(game, gan.Settings{Saddle: saddle.Settings{Method: saddle.Extragradient}, Rule: adamW, Batch: 128}))
	gpt.Dropout = 0.1
	workload{gpt, 16}.learner(planner, adamW)
}

// planned runs programs on another device, and also shows them to a planner.
type planned struct {
	autograd.Device
	planner *cuda.Planner
}

func (d planned) Compile(assignments ...autograd.Assignment) (autograd.Program, error) {
	must(d.planner.Compile(assignments...))
	return d.Device.Compile(assignments...)
}

// planProbes plans each model's Hessian product. The programs of a search depend
// on its numbers, so one is run on the CPU, until it has restarted.
func planProbes(t *testing.T, planner *cuda.Planner) {
	for _, w := range workloads {
		w.batch = min(w.batch, 8)
		p, _ := w.problem(planner, true)
		must(sharpness.New(p))
	}
	host := must(cpu.Open(cpu.Options{InstructionSet: must(cpu.Best()), Precision: planner.Precision(), Threads: 1}))
	defer host.Close()
	const size = 1 << 15
	layout := must(autograd.NewLayout([]autograd.Parameter{{Name: "w", Shape: autograd.Shape{size}}}))
	p := sharpness.Problem{Device: planned{host, planner}, Layout: layout, Weights: layout.NewVariable("weights")}
	p.Source, p.Slots = p.Device, []*autograd.Value{layout.Slots()[0].In(p.Weights.Value())}
	p.Loss = p.Slots[0].Square().Mul(autograd.Range(size)).SumAll()
	check(t, must(host.Compile(p.Weights.Value().Assign(autograd.Const(1)))).Run())
	options := sharpness.Options{Method: sharpness.Lanczos, Top: 1, Products: 30, PreconditionedProducts: 2}
	must(must(sharpness.New(p)).Measure(t.Context(), options, p.Weights))
}

// TestCompilesWithoutSpills has NVIDIA's compilers check every kernel, in the
// precision that each card trains in, and in the probe's.
func TestCompilesWithoutSpills(t *testing.T) {
	nvrtctest.Compiler(t)
	planners := map[autograd.Precision]*cuda.Planner{}
	for _, precision := range []autograd.Precision{autograd.BF16, autograd.F16, autograd.F32} {
		planners[precision] = cuda.NewPlanner(precision)
		planTraining(planners[precision])
	}
	planProbes(t, planners[autograd.F32])
	for _, capability := range []int{75, 80, 90} {
		t.Run(fmt.Sprint("sm_", capability), func(t *testing.T) {
			t.Parallel()
			kernels := distinct(planners[cuda.Card{Capability: capability}.Precisions()[0]], planners[autograd.F32])
			t.Logf("%d kernels", len(kernels))
			for batch := range slices.Chunk(kernels, 100) {
				nvrtctest.NoSpills(t, schedule.Source(batch...), capability)
			}
		})
	}
}

func distinct(planners ...*cuda.Planner) (kernels []*schedule.Kernel) {
	byName := map[string]*schedule.Kernel{}
	for _, planner := range planners {
		for _, k := range planner.Kernels() {
			byName[k.Name] = k
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		kernels = append(kernels, byName[name])
	}
	return kernels
}
