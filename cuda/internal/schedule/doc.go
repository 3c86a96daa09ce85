// Package schedule turns a program into CUDA C++ and a list of launches. It
// needs no GPU, so a program's launches, traffic and memory are known beforehand.
//
// Each step of the plan becomes a few parts. A part is a cuBLASLt product, or a
// device function that some number of blocks run:
//
//	formula, copy    generated from the step's terms (formula.go)
//	fold             the formula leaves a partial result for each block, and a
//	                 second formula folds those, so the order of a sum is fixed
//	matrix product   cuBLASLt, after copies of operands that it cannot read
//	convolution      tiles of a product whose operands are read in place
//	attention        flash attention, in 16-bit precisions
//	gather, scatter  one row of the table for each warp or block
//
// Small parts that do not depend on each other then share a launch (merge.go),
// and the arena is laid out for that final order. Sizes and strides are
// constants in the source, and addresses are arguments, so equal layers share
// their kernels. The hand-written templates are in the folder kernels.
package schedule
