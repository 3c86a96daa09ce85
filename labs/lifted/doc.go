// Package lifted is the lab that finds backpropagation's gradients as Lagrange
// multipliers, and then trains two networks by each method that does without them.
package lifted
