package train

import (
	"cmp"
	"context"
	"math"
	"time"

	"thalweg/data"
	"thalweg/models"
	"thalweg/train/console"
	"thalweg/train/run"
)

// Evaluation is how well a model predicts some data.
type Evaluation struct {
	// Loss is the mean over tokens or examples. Only BitsPerByte compares across tokenizers.
	Loss run.Float `json:"loss"`

	// These are for text.
	BitsPerByte run.Float `json:"bpb,omitzero"`
	Tokens      int64     `json:"tokens,omitzero"`
	Bytes       int64     `json:"bytes,omitzero"`

	// These are for images and tables. Accuracy, from 0 to 1, is nil for regression.
	Accuracy *run.Float `json:"accuracy,omitzero"`
	Examples int        `json:"examples,omitzero"`

	// Energy is for a GAN, which has no Loss: the energy distance between its rows and the Examples.
	Energy *run.Float `json:"energy,omitzero"`
}

// inPasses works through total items, size at a time, and shows progress if that takes long.
func inPasses(ctx context.Context, c *console.Console, unit string, total, size int, work func(first int) error) error {
	meter, start := c.Meter(unit, total), time.Now()
	defer meter.Close()
	for first := 0; first < total; first += size {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if time.Since(start) > time.Second && meter.Due() {
			meter.Show(first, "")
		}
		if err := work(first); err != nil {
			return err
		}
	}
	return nil
}

// evaluator is a GPT's forward pass, without dropout.
type evaluator struct {
	*pass
	sum numbers // of the pass's losses
}

// newEvaluator sizes its pass by the model and the text alone, so that a run's
// validation and a later evaluation agree to the last bit.
func newEvaluator(n *Network, gpt models.GPT, windows data.Windows) (*evaluator, error) {
	p, err := n.newPass(max(min(microBatch(gpt), windows.Len()), 1), false)
	if err != nil {
		return nil, err
	}
	e := &evaluator{p, newNumbers("summed loss", 1)}
	return e, p.compile(e.sum.at(0).Assign(p.Loss.Scale(float64(p.size * gpt.Context))))
}

// evaluate reads the first count windows, or all if there are fewer.
func (e *evaluator) evaluate(ctx context.Context, windows data.Windows, count int, c *console.Console) (Evaluation, error) {
	count = min(count, windows.Len())
	inputs, targets := e.inputs[0].Int32s(), e.inputs[1].Int32s()
	var nats float64
	err := inPasses(ctx, c, "evaluating window", count, e.size, func(first int) error {
		windows.Fill(first, inputs, targets)
		for i := min(count-first, e.size) * len(targets) / e.size; i < len(targets); i++ {
			targets[i] = data.Padding
		}
		err := cmp.Or(e.run(), e.sum.read(e.device))
		nats += e.sum.host[0]
		return err
	})
	tokens, bytes := windows.Tokens(count), windows.Bytes(count)
	return Evaluation{Loss: run.Float(nats / float64(tokens)), BitsPerByte: run.Float(nats / math.Ln2 / float64(bytes)), Tokens: tokens, Bytes: bytes}, err
}
