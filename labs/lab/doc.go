// Package lab is the frame of every lab.
//
// A [Lab] writes into a [Notebook]: claims, each with what was expected and
// what was measured; plots and tables; and results for programs to read. [Run]
// does the rest. It keeps the folder, judges the claims, and writes the page,
// the results, and each plot as PDF, PNG and CSV.
package lab
