package named

import "thalweg/autograd"

// SoftmaxCrossEntropy takes logits [rows, classes] and targets [rows, 1].
type SoftmaxCrossEntropy struct{}

// CrossEntropy is the loss of each row of logits [..., classes] against its
// target [...], in nats. A row whose target is negative has loss 0.
func CrossEntropy(logits, targets *autograd.Value) *autograd.Value {
	rows := targets.Size()
	losses := autograd.Call(SoftmaxCrossEntropy{}, logits.Reshape(rows, logits.Dim(-1)), targets.Reshape(rows, 1))[0]
	return losses.Reshape(targets.Shape()...)
}

// Forward returns each row's loss, and the logarithm of its softmax's denominator.
func (SoftmaxCrossEntropy) Forward(in []*autograd.Value) []*autograd.Value {
	logits, targets := in[0], in[1]
	normalizer := logits.LogSumExp(-1)
	picked := oneHot(logits, targets).Select(logits, autograd.Const(0)).Sum(-1)
	return []*autograd.Value{unlessIgnored(targets, normalizer.Sub(picked)), normalizer}
}

// Backward is the softmax minus the one-hot target.
func (SoftmaxCrossEntropy) Backward(in, out []*autograd.Value, grad *autograd.Value) []*autograd.Value {
	logits, targets := in[0], in[1]
	residual := logits.Sub(out[1]).Exp().Sub(oneHot(logits, targets))
	return []*autograd.Value{residual.Mul(unlessIgnored(targets, grad)), nil}
}

func oneHot(logits, targets *autograd.Value) *autograd.Value {
	return autograd.Range(logits.Dim(-1)).Equal(targets)
}

func unlessIgnored(targets, x *autograd.Value) *autograd.Value {
	return targets.Less(autograd.Const(0)).Select(autograd.Const(0), x)
}
