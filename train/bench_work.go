package train

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"

	"gorgonia.org/tensor"

	"thalweg/data"
	"thalweg/internal/usage"
	"thalweg/models"
)

// workload is a model on random examples with the shape of its default data.
type workload struct {
	model           models.Model
	unit            string
	itemsPerExample int
	flopsPerItem    float64
	micro           int
	// classes bounds the integers in its inputs.
	classes int
}

func (s *Settings) workload(p preset) (workload, error) {
	m := p.labelled
	if m == nil && p.gpt == (models.GPT{}) || m != nil && m.task == data.Generate {
		return workload{}, usage.Errorf("bench does not time the step of --model %s: a short run of it reports items_per_s", p.name)
	}
	if s.lifts() {
		return workload{}, usage.Errorf("bench does not time the step of --method %s: a short run of it reports items_per_s", *s.Method)
	}
	if m == nil {
		gpt, err := s.resolveGPT(p)
		return workload{gpt, "tokens", gpt.Context, flopsPerToken(gpt), microBatch(gpt), gpt.Vocab}, err
	}
	fill(&s.Batch, p.batch)
	model := m.build(s, m.shape, m.classes)
	w := workload{model, "rows", 1, flopsPerExample(model, m.shape), labelledMicroBatch(m.shape), m.classes}
	if m.takes == data.Images {
		w.unit, w.micro = "images", *s.Batch
	}
	return w, model.Validate()
}

// whole reports whether splitting a batch would change the result.
func (w workload) whole() bool {
	_, batchNorm := w.model.(models.Stateful)
	return batchNorm
}

// flopsPerToken is two for each multiplication of the forward pass, and twice as many backward.
func flopsPerToken(m models.GPT) float64 {
	width := float64(m.Width)
	block := 12*width*width + float64(m.Context+1)*width // a query sees half the context on average, in two products
	return 6 * (float64(m.Layers)*block + width*float64(m.Vocab))
}

// flopsPerExample counts likewise. The first layer's input needs no gradient.
func flopsPerExample(m models.Model, shape []int) (flops float64) {
	layer := 0
	for _, p := range m.Parameters() {
		if len(p.Shape) < 2 {
			continue
		}
		uses := 1
		if len(p.Shape) == 4 { // A filter serves each pixel, and all layers but the first halve the image.
			poolings := max(layer-1, 0)
			uses = (shape[0] >> poolings) * (shape[1] >> poolings)
		}
		flops += float64((4 + 2*min(layer, 1)) * uses * p.Shape.Size())
		layer++
	}
	return flops
}

func (w workload) fill(step, first int, inputs []*tensor.Dense) error {
	var source rand.PCG
	source.Seed(uint64(step), uint64(first))
	for _, input := range inputs {
		for i, dtype := 0, input.Dtype(); i < input.Size(); i++ {
			switch x := float64(int32(source.Uint64())) * 0x1p-31; dtype {
			case tensor.Int32:
				input.SetI32(i, int32((x+1)/2*float64(w.classes)))
			case tensor.Float32:
				input.SetF32(i, float32(x))
			default:
				input.SetF64(i, x)
			}
		}
	}
	return nil
}

func (w workload) compileStep(ctx context.Context, n *Network, s *Settings) (func(index int) error, error) {
	batches := Batches{Size: *s.Batch, Micro: *s.MicroBatch, Fill: w.fill, Same: true}
	learner, err := NewLearner(n, batches, s.benchOptimizer())
	rate := *s.LR / 100 // So low that no model leaves the usual range of numbers.
	return func(index int) error {
		if q := learner.queue; q != nil { // As in a run, one step is queued while the one before it ends.
			_, _, err := q.measureAhead(ctx, index, rate, math.Inf(1))
			return cmp.Or(err, context.Cause(ctx))
		}
		if _, _, err := learner.Measure(ctx, index); err != nil {
			return err
		}
		return learner.Update(index, rate)
	}, err
}

// compileProduct leaves to the first call what all products at the same weights share.
func (w workload) compileProduct(ctx context.Context, n *Network, s *Settings) (func(index int) error, error) {
	p, err := newProber(n, s, *s.Batch, func(inputs []*tensor.Dense) error { return w.fill(0, 0, inputs) })
	if err != nil {
		return nil, err
	}
	prepare, multiply, in, out := p.Product()
	result := newNumbers("result", 1)
	return func(index int) error {
		if index == 0 {
			// The gradient serves as the vector.
			copyGradient, err := n.Device.Compile(in.Value().Assign(out.Value()))
			if err != nil {
				return err
			}
			if err := cmp.Or(prepare.Run(), copyGradient.Run()); err != nil {
				return err
			}
		}
		// A read waits for a device that works ahead.
		return cmp.Or(context.Cause(ctx), multiply.Run(), n.Device.Read(out, 0, result.tensor))
	}, nil
}
