// Package saddle finds saddle points: the least over x of the greatest over y of
// a function L(x, y), stated in [autograd.Value]s.
//
// A [Game] names L and its players. Let z be all their points, F their gradients
// with the maximizers' negated, and P the projection onto their sets:
//
//	Simultaneous    z' = P(z - rate F(z))
//	Alternating     the same, but the maximizers see the minimizers' new points
//	Extragradient   h = P(z - rate F(z));       z' = P(z - rate F(h))
//	Optimistic      h = P(z - rate F(last h));  z' = P(z - rate F(h))
//
// Each [Player] says for itself what "P(z - rate F)" means. Its Rule may be any
// of package optimizers, such as Adam; its set may be a box, a [Ball] or a
// [Simplex]; and a set that is a [Mirror], such as [EntropicSimplex], makes the
// first method mirror descent and the third mirror-prox.
//
// A [Solver] runs on any device, and its steps allocate nothing. [Solver.Run]
// takes many; a loop of one's own calls
//
//	err := solver.Step(step, scale)
//
// or, to look at the gradient before it moves the points,
//
//	measured, err := solver.Measure(step)
//	err = solver.Update(step, scale)
//
// The last iterate is in the players' own variables, and the averaged one in
// [Solver.Average]. The points, [Solver.State] and the step number are all that a
// resume needs.
package saddle
