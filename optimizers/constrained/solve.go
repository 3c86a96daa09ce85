package constrained

import (
	"context"
	"errors"

	"thalweg/autograd"
	"thalweg/optimizers"
)

// Result is where [Solver.Solve] stopped.
type Result struct {
	Report
	Steps int
	// Converged says that the report meets the tolerance.
	Converged bool
}

// stepsBetweenChecks keeps the checks cheap for a method without rounds.
const stepsBetweenChecks = 50

// Solve takes steps from step 0 until the optimality conditions hold within the
// tolerance, or the steps run out. If the constraints cannot be met, the result is
// whole and the error matches [ErrInfeasible].
//
// It judges on whatever batch the device holds. With minibatches, call
// [Solver.Step] in a loop, and judge with an [Inspector] on all the data.
func (s *Solver) Solve(ctx context.Context, steps int, tolerance float64) (result Result, err error) {
	if err := optimizers.NonNegative("the tolerance", tolerance); err != nil {
		return result, err
	}
	inspector, err := s.inspector()
	if err != nil {
		return result, err
	}
	interval := s.settings.stepsInRound()
	if interval == 0 {
		interval = stepsBetweenChecks
	}
	// Looking for a feasible point is costly, so it is done ever more rarely, and until one is found.
	feasible, nextLook := false, 4*interval
	for {
		for end := min(steps, result.Steps+interval); result.Steps < end; result.Steps++ {
			if err := s.Step(ctx, result.Steps, 1); err != nil {
				return result, err
			}
		}
		if result.Report, err = s.Report(); err != nil {
			return result, err
		}
		result.Converged = result.Optimal(tolerance)
		last := result.Converged || result.Steps >= steps
		if feasible = feasible || result.Violation <= tolerance; !feasible && (last || result.Steps >= nextLook) {
			least, err := inspector.Feasibility(ctx, tolerance)
			if err != nil {
				return result, err
			}
			feasible, nextLook = least <= tolerance, 4*nextLook
		}
		if last {
			return result, nil
		}
	}
}

// Report judges the point and the multipliers as they are now.
func (s *Solver) Report() (Report, error) {
	inspector, err := s.inspector()
	if err != nil {
		return Report{}, err
	}
	multipliers, err := autograd.ReadFloats(s.device, s.Multipliers)
	if err != nil {
		return Report{}, err
	}
	return inspector.Report(multipliers)
}

// ErrInfeasible says that the violation has a local minimum above the tolerance.
// For convex constraints, that means that no point meets them.
var ErrInfeasible = errors.New("the constraints are infeasible")
