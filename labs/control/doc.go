// Package control is the lab that solves one optimal control problem by single
// shooting, multiple shooting and orthogonal collocation, and then treats a
// network's layers as the intervals of multiple shooting.
//
// The problem is the least integral of (x² + u²)/2 over 0 <= t <= 2, where the
// unstable state follows x' = x + u from x(0) = 1.
package control
