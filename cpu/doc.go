// Package cpu runs plans on the processor.
//
// Compiling turns each step of a plan into jobs, and each job into tasks: calls
// of kernels that are generated for the step's exact shapes. A job's tasks are
// fixed by its shapes alone, and sums across tasks are taken in their order, so
// results do not depend on the number of threads.
//
//	formula.go    a fused formula, in runs of rows
//	product.go    a product with its epilogue, in blocks and panels
//	matrices.go   a matrix product as such a product
//	convolution.go  a convolution and its filter gradient as such products
//	pack.go       a product's factors, reordered for its register tiles
//	fold.go       sums over all rows, from each task's partial sums
//	attention.go  the fast path for causal attention
//	movement.go   copies, gathers and scatters
//	pool.go       the threads
package cpu
