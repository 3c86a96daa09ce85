package lifted

import (
	"thalweg/autograd"
	"thalweg/autograd/named"
	"thalweg/optimizers/saddle"
)

// deepSupervision is Lee et al. 2015: a linear classifier on each hidden layer,
// whose loss counts fully at first and not at all at the end.
func (t *Trainer) deepSupervision() (formulas, error) {
	count := t.Model.Layers
	heads, headsGradient, err := t.addHelpers("heads", count, t.Model.Classes, t.Model.Width)
	if err != nil {
		return formulas{}, err
	}
	hidden, logits := t.forward(t.x, t.settings.Block)
	guesses := heads.affine(autograd.Join(0, hidden...)).Reshape(count*t.batch, t.Model.Classes)
	companions := named.CrossEntropy(guesses, t.labels.BroadcastTo(count, t.batch).Reshape(count*t.batch)).SumAll().Scale(1 / float64(t.batch))
	objective := t.meanLoss(logits).Add(companions.Mul(t.progress().Neg().Shift(1)))
	gradients := saddle.Gradients(objective, []*autograd.Variable{t.Weights, t.helpers}, []*autograd.Variable{t.Direction, headsGradient})
	return formulas{logits: logits, assignments: gradients}, nil
}
