package train

import (
	"context"
	"math"
	"time"

	"thalweg/data"
	"thalweg/models"
	"thalweg/train/console"
	"thalweg/train/run"
)

// Evaluation is a language model's loss on a text.
type Evaluation struct {
	// Loss is in nats a token. Only BitsPerByte compares across tokenizers.
	Loss        run.Float `json:"loss"`
	BitsPerByte run.Float `json:"bpb"`
	Tokens      int64     `json:"tokens"`
	Bytes       int64     `json:"bytes"`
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
	meter, start := c.Meter("evaluating window", count), time.Now()
	defer meter.Close()
	inputs, targets := e.inputs[0].Int32s(), e.inputs[1].Int32s()
	var nats float64
	for first := 0; first < count; first += e.size {
		if ctx.Err() != nil {
			return Evaluation{}, context.Cause(ctx)
		}
		if time.Since(start) > time.Second && meter.Due() {
			meter.Show(first, "")
		}
		windows.Fill(first, inputs, targets)
		for i := min(count-first, e.size) * len(targets) / e.size; i < len(targets); i++ {
			targets[i] = data.Padding
		}
		if err := e.run(); err != nil {
			return Evaluation{}, err
		}
		if err := e.sum.read(e.device); err != nil {
			return Evaluation{}, err
		}
		nats += e.sum.host[0]
	}
	tokens, bytes := windows.Tokens(count), windows.Bytes(count)
	return Evaluation{run.Float(nats / float64(tokens)), run.Float(nats / math.Ln2 / float64(bytes)), tokens, bytes}, nil
}
