package train

import (
	"cmp"
	"context"
	"math"

	"gorgonia.org/tensor"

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

// split is examples that are scored together.
type split struct {
	name string
	// count is the number of examples, and size the number in a pass.
	count, size int
	// labels is nil for regression, and groups unless the run has some.
	labels, groups []int32
	// fill writes examples from first on, and returns how many are real.
	fill func(first int, inputs []*tensor.Dense) int
}

func splitOf(name string, shape []int, examples *data.Examples) split {
	return split{
		name: name, count: examples.Len(), size: scorerSize(shape, examples), labels: examples.Labels(),
		fill: func(first int, inputs []*tensor.Dense) int { return fillExamples(examples.InOrder(), first, inputs) },
	}
}

// scorers has one network's scorers by their size, compiled at first use.
type scorers map[int]*scorer

// record adds a split's loss and accuracy to a step's row.
func (all scorers) record(ctx context.Context, n *Network, of split, s *Step, predictions []int32, c *console.Console) error {
	result, err := all.score(ctx, n, of, predictions, c)
	if err != nil {
		return err
	}
	if s.Record(of.name+"_loss", float64(result.Loss)); result.Accuracy != nil {
		s.Record(of.name+"_accuracy", float64(*result.Accuracy))
	}
	return nil
}

// score also writes each example's class into predictions, unless that is nil.
func (all scorers) score(ctx context.Context, n *Network, of split, predictions []int32, c *console.Console) (_ Evaluation, err error) {
	s := all[of.size]
	if s == nil {
		if s, err = newScorer(n, of.size); err != nil {
			return Evaluation{}, err
		}
		all[of.size] = s
	}
	var loss, correct float64
	total, labels := of.count, of.labels
	err = inPasses(ctx, c, "evaluating example", total, s.size, func(first int) error {
		filled := of.fill(first, s.inputs)
		if err := cmp.Or(s.run(), s.sum.read(s.device)); err != nil {
			return err
		}
		if loss += s.sum.host[0]; labels == nil {
			return nil
		}
		err, classes := s.logits.read(s.device), len(s.logits.host)/s.size
		for i, label := range labels[first:][:filled] {
			class := int32(predicted(s.logits.host[i*classes:][:classes]))
			if class == label {
				correct++
			}
			if predictions != nil {
				predictions[first+i] = class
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
