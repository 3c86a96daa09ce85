// Package optimizers holds the rules that turn gradients into new weights.
//
// A [Rule] is a struct of hyperparameters whose Update method states the
// method's equations in [autograd.Value]s. Nothing else is written for it: the
// device fuses those values into a pass over memory. Each rule has a file of its
// own, and a rule from another module works the same way.
//
//	SGD, Momentum, Nesterov, LARS      follow the gradient
//	AdaGrad, RMSProp                   divide it by its usual size
//	Adam, AMSGrad, AdamW               also average it
//	Muon                               orthogonalizes its average, matrix by matrix
//
// No field has a default: 0 means 0. Weight decay spares gains and biases.
//
// An [Optimizer] binds a rule to flat vectors of weights and gradients on a
// device. A step is two calls, so that a loop can stop on a gradient that is not
// finite before it touches the weights:
//
//	norm, err := optimizer.GradientNorm()
//	err = optimizer.Update(step, rate, norm)
//
// The weights, [Optimizer.State] and the step number are all that a resume needs.
//
// A [Solver] offers the same rules to code that runs on Gorgonia's own machines.
package optimizers
