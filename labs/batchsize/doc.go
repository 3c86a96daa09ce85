// Package batchsize is the lab that asks how large a transformer's batch can be
// before it wastes data.
//
// One sweep tunes a constant rate at the base batch. A second trains at other
// batches with that rate unscaled, scaled by the square root of the batch, and
// scaled linearly. The fewest steps that reach a target loss at batch B are fitted by
//
//	steps = fewest (1 + critical/B)
//
// and the critical batch is set beside its prediction, the gradient noise scale
// (McCandlish et al. 2018, "An Empirical Model of Large-Batch Training").
package batchsize
