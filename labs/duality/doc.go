// Package duality is the lab about multipliers. It sets a penalty against Uzawa's
// method on Ax = b, closes the duality gap of a support vector machine, and
// solves a constrained Markov decision process by primal-dual and as a linear program.
package duality
