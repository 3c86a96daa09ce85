// Package constrained minimizes an objective f(x) subject to constraints
// c(x) <= 0 or c(x) = 0, all stated in [autograd.Value]s.
//
// Each method is a game of package saddle between the point x and the
// multipliers λ, on the Lagrangian f + λ·c. With v the part of c that is
// violated, and P the projection that keeps an inequality's multiplier above 0:
//
//	ProjectedGradient     descend f within a simple set; no multipliers
//	Penalty               minimize f + ρ/2 |v|²;                 λ = ρ v
//	Uzawa                 minimize f + λ·c;                      λ = P(λ + rate c)
//	AugmentedLagrangian   minimize f + |P(λ + ρc)|² / 2ρ;        λ = P(λ + ρ c)
//	PrimalDual            one step in x and one in λ, by any saddle-point method
//
// A minimization and the update of λ after it are a round. A round is either a
// number of steps of any rule of package optimizers, on minibatches if wanted,
// or with [Settings].Exact a line-search method that needs no rate.
//
// [Solver.Solve] runs until the optimality conditions hold, and reports a problem
// that has no feasible point with [ErrInfeasible]. A loop of one's own calls
// [Solver.Step], or [Solver.Measure] and [Solver.Update]; the point,
// [Solver.State] and the step number are all that a resume needs. An [Inspector]
// judges a point by itself, for instance on all the data after training on batches.
//
// A multiplier is a price: if a constraint is relaxed to c <= ε, the least
// objective falls by about λε.
package constrained
