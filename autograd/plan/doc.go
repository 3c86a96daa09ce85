// Package plan compiles assignments of autograd values into a short list of
// steps over one arena. It knows no hardware: a back end runs the steps.
//
// [Build] works in five stages.
//
//  1. Canonical form. Named operations without a fast path are expanded,
//     operands of matrix products are narrowed, each reduction is brought to
//     rows, columns or a total, and equal values are merged.
//  2. Roots. A root is a value computed once. Any other pointwise value is
//     written into each formula that uses it, which is how a backward pass
//     comes to compute a cheap activation again instead of saving it.
//  3. Groups. Roots over the same rows and columns join one [Fused] step, behind
//     a matrix product if they follow one. A root that only its own group reads
//     never reaches memory.
//  4. Assignments. A result is written straight into its variable, unless a
//     later step still needs the old content; then it is copied there at the end.
//  5. Memory. Buffers whose lives do not overlap share a place in the arena.
//
// Views cost nothing: they become the strides of a [View].
package plan
