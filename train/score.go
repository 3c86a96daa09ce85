package train

import (
	"cmp"
	"context"
	"math"

	"thalweg/autograd"
	"thalweg/data"
	"thalweg/train/console"
	"thalweg/train/run"
)

// scorer is a model's forward pass in evaluation mode.
type scorer struct {
	*pass
	sum    numbers // of the pass's losses
	logits numbers // empty for regression
}

// scorerSize depends on the data alone, so that a run's validation and a later
// evaluation agree to the last bit. The passes are as even as they can be.
func scorerSize(shape []int, examples *data.Examples) int {
	const inputsInCache = 1 << 17
	most := min(max(inputsInCache/features(shape), 1), 1024)
	return ceilDiv(examples.Len(), ceilDiv(examples.Len(), most))
}

func newScorer(n *Network, size int) (*scorer, error) {
	p, err := n.newPass(size, false)
	if err != nil {
		return nil, err
	}
	s := &scorer{pass: p, sum: newNumbers("summed loss", 1)}
	assignments := []autograd.Assignment{s.sum.at(0).Assign(p.Loss.Scale(float64(size)))}
	if p.Logits != nil {
		s.logits = newNumbers("logits", p.Logits.Size())
		assignments = append(assignments, s.logits.variable.Value().Reshape(p.Logits.Shape()...).Assign(p.Logits))
	}
	return s, p.compile(assignments...)
}

func (s *scorer) score(ctx context.Context, examples *data.Examples, c *console.Console) (Evaluation, error) {
	var loss, correct float64
	total, labels := examples.Len(), examples.Labels()
	err := inPasses(ctx, c, "evaluating example", total, s.size, func(first int) error {
		filled := fillExamples(examples.InOrder(), first, s.inputs)
		if err := cmp.Or(s.run(), s.sum.read(s.device)); err != nil {
			return err
		}
		if loss += s.sum.host[0]; labels == nil {
			return nil
		}
		err, classes := s.logits.read(s.device), len(s.logits.host)/s.size
		for i, label := range labels[first:][:filled] {
			if predicted(s.logits.host[i*classes:][:classes]) == int(label) {
				correct++
			}
		}
		return err
	})
	result := Evaluation{Loss: run.Float(loss / float64(total)), Examples: total}
	if labels != nil {
		result.Accuracy = new(run.Float(correct / float64(total)))
	}
	return result, err
}

// predicted is the first class with the highest score, or -1 if no score is a number.
func predicted(logits []float64) int {
	class, best := -1, math.Inf(-1)
	for i, logit := range logits {
		if logit > best {
			class, best = i, logit
		}
	}
	return class
}
