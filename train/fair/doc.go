// Package fair trains a classifier of two classes under demographic parity: the
// share of examples that it puts in the second class may differ between any two
// groups by a given gap at most.
//
// A share of predictions has no useful gradient. So [Parity] is a constraint of
// package constrained whose multipliers follow the true shares, and whose
// gradients come from a steep sigmoid of the logits. A [Trainer] applies any of
// that package's methods with multipliers, on minibatches. [Rates] and [Gap]
// judge predictions on the host.
package fair
