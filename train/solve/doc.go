// Package solve fits a convex model to a file, as the command "train solve"
// does: it reads the table, calls package convex, scores the held-out rows, and
// keeps the weights and the trace.
package solve
