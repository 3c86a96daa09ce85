// Package autograd turns a Gorgonia graph into primitives, differentiates
// them, and defines what a device must do to run them.
//
// # Values
//
// A [Value] is a node in an immutable graph of tensor operations. It holds no
// numbers. Numbers live in a [Variable], which is storage on a [Device], or in a
// constant. Values are built by methods that read like the formula:
//
//	loss := x.MatMul(w).Tanh().Sub(y).Square().MeanAll()
//
// A mistake such as a mismatch of shapes does not panic. It gives an invalid
// value, which spreads to whatever is built on it; [Value.Err] and
// [Device.Compile] report the first cause.
//
// # Primitives
//
// Each value is the result of one [Op]:
//
//	leaves     Load, Fill, Table
//	formulas   Pointwise, Reduce
//	products   MatMul, Convolution, FilterGradient
//	views      Reshape, Transpose, Broadcast, Slice
//	movement   Concat, Gather, ScatterAdd
//
// A primitive carries its meaning in float64 and its two derivative rules.
// [Grad] and [Tangents] apply those rules and return more values, so they
// compose: a Hessian-vector product is the tangent of a gradient.
//
// A [Named] value stands for a [Definition] in primitives. It keeps its name
// through differentiation so that a back end can give it a fast path.
//
// Floating-point values have no precision of their own; the device's
// [Precision] decides it. [Value.Narrow] marks the values that may be kept in
// 16 bits.
//
// # Programs
//
// A program is a list of assignments to variables. They happen at once: each
// right-hand side sees the variables as they were before the run. An
// optimizer's step is a program, and so are a gradient and an evaluation.
// Package plan fuses a program into steps and lays out its memory, and a back
// end runs those steps. The [Interpreter] runs the primitives one by one in
// float64, and package conformance holds every back end to it.
package autograd
