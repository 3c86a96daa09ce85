// Package conformance holds an [autograd.Device] to the float64 interpreter.
//
// [Run] tries a device on every function, on seeded random graphs and their
// derivatives, and on the cases that compilers get wrong: ragged tails, spilled
// registers, assignments in place, stale caches. [Agree] checks that two devices
// give the same bits. Each case is a subtest with its own device and seed, so
//
//	go test -run 'TestConformance/graphs/seed=17$'
//
// repeats one alone. A failure prints the program.
//
// # Tolerance
//
// There is no single tolerance. Beside each element of each value the suite
// carries a bound on its error, from the precision and from the sizes of the
// terms that went into it. Copies, comparisons, hashes, and sums and products of
// small whole numbers must be exact. Where a rounding could flip a comparison,
// both outcomes pass.
//
// With u the unit roundoff, a device may be off by
//
//	2 u                       in Add, Sub and Mul, and may fuse them
//	4 u                       in Div and Sqrt
//	16 u                      in Exp, Log and Tanh
//	min(n+1, 8 sqrt(n)) u     of the sum of magnitudes, in a sum of n terms
//
// It may flush denormals to zero and lose the sign of a zero. In bf16 and f16 it
// may or may not round each narrowed value and each operand of a matrix product.
package conformance
