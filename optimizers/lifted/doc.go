// Package lifted trains a multilayer perceptron without backpropagating through it.
//
// It makes the hidden activations a variables, tied to the layers f by constraints:
//
//	minimize loss(a, w)   subject to   h = a - f(a below, w) = 0
//
// The last layer counts as part of the loss. Each other layer then touches only
// the activations on its two sides, and learns from those alone.
//
//	Auxiliary          loss + rho/2 |h|², rho rising; Gauss-Newton in a, then in w
//	Lagrangian         loss + λ·h + rho/2 |h|²; descend in w and a, ascend in λ
//	BlockProp          the penalty between blocks of layers; gradient steps in a, then in w
//	Collocation        descend in a alone; w is a least-squares fit to a
//	MovingTargets      a fixed penalty, and any cost of a; descend in w and a together
//	DeepSupervision    a classifier on each hidden layer, fading over the run
//	TargetPropagation  learned inverses of the layers carry targets down
//	Frozen, Backprop   the baselines: only the last layer learns, or all by the chain rule
//
// A step of a [Trainer] has two halves:
//
//	loss, norm, err := trainer.Measure(ctx, step)
//	err = trainer.Update(step, rate)
//
// Measure starts the activations at a plain forward pass of the batch, whose loss
// it returns, and runs the method's rounds. That yields a direction for the
// weights, which Update hands to any rule of package optimizers. Nothing is kept
// for an example, so memory does not grow with the data, and the weights,
// [Trainer.State] and the step number are all that a resume needs.
//
// The rounds set their own step sizes from the weights' norms. The layers between
// the first and the last are one batched problem, and are solved in parallel.
//
// With the weights held, the constraints give back the two passes of
// backpropagation: see [Shoot] and [FindCostates].
package lifted
