package train

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/data"
	"thalweg/models"
	"thalweg/train/console"
	"thalweg/train/run"
)

// labelledModel describes a model of images or table rows, whose sizes follow the data.
type labelledModel struct {
	takes data.Kind
	task  data.Task
	// build gives s the sizes that it lacks. Shape is that of one example.
	build func(s *Settings, shape []int, classes int) sizedModel
	// shape and classes are those of its default data, for a benchmark.
	shape   []int
	classes int

	fullBatch bool
	// The default budget is the longer of these.
	epochs, fewestSteps int
}

type sizedModel interface {
	models.Model
	Validate() error
}

func features(shape []int) int { return autograd.Shape(shape).Size() }

// encodingFile is where a checkpoint keeps the data's columns, classes and scales.
const encodingFile = "encoding.json"

// labelledTask is a model that learns to predict a class or a number.
type labelledTask struct {
	known   facts
	set     *data.Dataset
	batches *data.ExampleBatches
	seed    uint64
	init    string // the path of the initial weights, if any
	console *console.Console
	scorers scorers
}

func openLabelled(o *opening) (task, error) {
	s, m := o.settings, o.preset.labelled
	fill(&s.Data, o.preset.data)
	encoding, err := o.inheritEncoding()
	if err != nil {
		return nil, err
	}
	t := &labelledTask{seed: uint64(*s.Seed), init: valueOr(s.Init, ""), console: o.console, scorers: scorers{}}
	t.set, err = data.OpenExamples(o.ctx, data.ExampleOptions{
		Data: *s.Data, Val: valueOr(s.Val, ""), Takes: m.takes, Task: m.task,
		Target: valueOr(s.Target, ""), Standardize: valueOr(s.Standardize, false), Raw: valueOr(s.Fair, ""), Encoding: encoding,
		Tuning: valueOr(s.Holdout, 0) > 0, Holdout: valueOr(s.Holdout, 0), Offline: valueOr(s.Offline, false), Log: o.log,
	})
	if err != nil {
		return nil, err
	}
	if err := t.settle(s, o.preset); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

// settle gives s the defaults that follow from the data.
func (t *labelledTask) settle(s *Settings, p preset) error {
	m, examples := p.labelled, t.set.Train.Len()
	model := m.build(s, t.set.Shape, len(t.set.Classes))
	if err := model.Validate(); err != nil {
		return fmt.Errorf("%s on %s: %w", p.name, t.set.Name, err)
	}
	if m.fullBatch {
		fill(&s.Batch, examples)
	}
	fill(&s.Batch, min(p.batch, examples))
	if s.Epochs == nil && t.set.Generated {
		fill(&s.Steps, p.demoSteps)
	} else if s.Epochs == nil {
		fill(&s.Steps, max(ceilDiv(m.epochs*examples, *s.Batch), m.fewestSteps))
	}
	augment := valueOr(s.Augment, false)
	var err error
	if t.batches, err = t.set.Train.Batches(*s.Batch, t.seed, augment); err != nil {
		return err
	}
	encoding, err := json.Marshal(t.set.Encoding)
	_, batchNorm := model.(models.Stateful)
	t.known = facts{
		model: model, unit: "rows", itemsPerExample: 1, examples: examples,
		microBatch: labelledMicroBatch(t.set.Shape), whole: batchNorm, sameBatch: *s.Batch == examples && !augment,
		// A forward pass costs a third of a training pass, so validation takes a ninth of the time at most.
		validationGap: 3 * cmp.Or(t.set.Val, t.set.Train).Len(),
		description:   t.set.Describe(), hash: t.set.Hash, files: map[string][]byte{encodingFile: encoding},
	}
	if t.set.Kind == data.Images {
		t.known.unit = "images"
	}
	if t.set.Val == nil && t.known.sameBatch && m.task == data.Regress {
		fill(&s.EvalEvery, 0) // It would repeat the loss.
	}
	return err
}

// labelledMicroBatch bounds the memory of the inputs.
func labelledMicroBatch(shape []int) int {
	const mostInputs = 1 << 22
	return min(max(mostInputs/features(shape), 1), 1<<16)
}

func (t *labelledTask) facts() facts            { return t.known }
func (t *labelledTask) dataset() *data.Dataset  { return t.set }
func (t *labelledTask) handOver(*Network) error { return nil }
func (t *labelledTask) Close() error            { return t.set.Close() }

// initialize gives the tanh network on its demo the weights that come with it, at seed 0.
func (t *labelledTask) initialize(n *Network) error {
	if t.init != "" {
		return n.Import(t.init)
	}
	if _, tanh := n.Model.(models.TanhNet); !tanh || !t.set.Generated || t.seed != 0 {
		return n.Initialize(t.seed)
	}
	weights, err := data.DemoWeights()
	for _, slot := range n.Layout.Slots() {
		if err == nil && len(weights[slot.Name]) != slot.Shape.Size() {
			return n.Initialize(t.seed)
		} else if err == nil {
			err = n.Device.Write(n.Weights, slot.Offset, tensor.New(tensor.WithBacking(weights[slot.Name])))
		}
	}
	return err
}

func (t *labelledTask) fill(step, first int, inputs []*tensor.Dense) error {
	fillExamples(t.batches.At(step), first, inputs)
	return nil
}

func (t *labelledTask) sample(inputs []*tensor.Dense) error {
	batches, err := t.set.Train.Batches(inputs[1].Size(), t.seed, false)
	if err == nil {
		fillExamples(batches.At(0), 0, inputs)
	}
	return err
}

// fillExamples fills a model's two inputs, whatever their types, and returns how many examples are real.
func fillExamples(b data.Batch, first int, inputs []*tensor.Dense) int {
	x, y := inputs[0], inputs[1]
	switch wide, labels := x.Dtype() == tensor.Float64, y.Dtype() == tensor.Int32; {
	case wide && labels:
		return data.Fill(b, first, x.Float64s(), y.Int32s())
	case wide:
		return data.Fill(b, first, x.Float64s(), y.Float64s())
	case labels:
		return data.Fill(b, first, x.Float32s(), y.Int32s())
	}
	return data.Fill(b, first, x.Float32s(), y.Float32s())
}

// validate reads a whole split, since its first examples may all be of one class.
// With nothing held out, it says how well the training data is fitted.
func (t *labelledTask) validate(ctx context.Context, n *Network, _ int, s *Step) error {
	if t.set.Val == nil {
		return t.record(ctx, n, "train", t.set.Train, s)
	}
	if err := t.record(ctx, n, "val", t.set.Val, s); err != nil || !s.Last || t.set.Test == nil {
		return err
	}
	return t.record(ctx, n, "test", t.set.Test, s)
}

func (t *labelledTask) record(ctx context.Context, n *Network, name string, examples *data.Examples, s *Step) error {
	return t.score(ctx, n, splitOf(name, t.set.Shape, examples), s, nil)
}

func (t *labelledTask) conclude(_ context.Context, _ *Network, summary *run.Summary) error {
	summary.Details["data"] = t.set.Name
	return nil
}
