// Package layers builds networks as Gorgonia graphs, from ops that are defined
// in autograd's primitives.
//
// A layer is a few lines: a formula handed to [Builder.Define]. Its derivatives
// and its code for each device follow from that formula, and it also runs on
// Gorgonia's own machines, beside Gorgonia's own ops.
//
// Activations are matrices with a row for each token, [batch*time, width], which
// is the shape that the compiler fuses best. Images are [count, height, width,
// channels]. Layers run in the order in which they are added.
package layers
