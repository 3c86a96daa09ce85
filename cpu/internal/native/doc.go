// Package native generates machine code for kernels, for AVX-512, AVX2 and NEON
// and for both float types, from one description.
//
// Code is generated when a plan is compiled, so shapes, strides and tails are
// constants in it, and any formula runs in registers from its loads to its
// stores. It has three levels:
//
//   - A block (block.go) is straight-line vector code in single-assignment form,
//     written with the operations of ops.go and math.go. It is emitted for
//     several vectors at once, interleaved, to hide latency.
//   - A formula (formula.go) is blocks inside loops over rows and columns. A tile
//     (tile.go) puts a matrix product in front of it.
//   - A pack (pack.go) reorders a factor for the tiles.
package native
