// Package fairness is the lab that trains under demographic parity, on a table
// and on a graph, by a penalty, by Uzawa's method and by primal-dual steps. It
// measures what each leaves of the constraint and of the duality gap, and checks
// the multiplier as a price against a finite difference in the allowed gap.
package fairness
