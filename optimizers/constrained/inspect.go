package constrained

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"

	"gonum.org/v1/gonum/floats"

	"thalweg/autograd"
)

// Inspector judges the point that a device holds, and leaves it as it was. It
// works on the host in float64, and never calls the problem's Sample.
type Inspector struct {
	// Iterations bounds each of its own minimizations. It starts at 1,000.
	Iterations int

	device              autograd.Device
	problem             Problem
	multipliers, values *autograd.Variable // values has the objective, then the constraints
	read                autograd.Program
	lagrangian          *search
	violation           func() (*search, error)
}

// NewInspector compiles the measurements of a problem.
func NewInspector(device autograd.Device, problem Problem) (_ *Inspector, err error) {
	if err := problem.validate(); err != nil {
		return nil, err
	}
	l := newLagrangian(problem)
	values := autograd.Join(0, l.objective.Reshape(1), l.actual)
	i := &Inspector{Iterations: 1000, device: device, problem: problem, multipliers: l.newVector("multipliers"), values: autograd.NewVariable("values", autograd.Float, values.Size())}
	i.violation = sync.OnceValues(func() (*search, error) {
		return newSearch(device, problem, l, l.project(l.frozen()).Square().SumAll().Scale(0.5))
	})
	if i.read, err = device.Compile(i.values.Value().Assign(values)); err != nil {
		return nil, err
	}
	i.lagrangian, err = newSearch(device, problem, l, l.plain(l.frozen(), i.multipliers.Value()))
	return i, err
}

// Report holds a point and its multipliers to the conditions of Karush, Kuhn and Tucker.
type Report struct {
	Objective   float64
	Constraints []Standing
	// Violation is the most by which a constraint is missed.
	Violation float64
	// Stationarity is the largest element of the Lagrangian's projected gradient.
	Stationarity float64
	// Slackness is the largest of min(multiplier, room to spare) over the inequalities.
	Slackness float64
}

// Standing is a constraint's values, and the price of each.
type Standing struct {
	Name                string
	Values, Multipliers []float64
	Violation           float64
}

// Optimal reports whether all three conditions hold within a tolerance.
func (r Report) Optimal(tolerance float64) bool {
	return max(r.Violation, r.Stationarity, r.Slackness) <= tolerance
}

// Report measures the point with the given multipliers, which lie end to end.
func (i *Inspector) Report(multipliers []float64) (r Report, err error) {
	if err := i.setMultipliers(multipliers); err != nil {
		return r, err
	}
	if r, err = i.standings(multipliers); err != nil {
		return r, err
	}
	err = i.excursion(func() (err error) {
		r.Stationarity, err = i.lagrangian.stationarity()
		return err
	})
	return r, err
}

func (i *Inspector) setMultipliers(multipliers []float64) error {
	if want := i.multipliers.Value().Size(); len(multipliers) != want && len(i.problem.Constraints) > 0 {
		return fmt.Errorf("there are %d multipliers for %d constrained values", len(multipliers), want)
	}
	return autograd.WriteFloats(i.device, i.multipliers, multipliers)
}

func (i *Inspector) standings(multipliers []float64) (r Report, err error) {
	if err := i.read.Run(); err != nil {
		return r, err
	}
	values, err := autograd.ReadFloats(i.device, i.values)
	r.Objective, values = values[0], values[1:]
	for _, c := range i.problem.Constraints {
		n := c.Value.Size()
		s := Standing{Name: c.Name, Values: values[:n], Multipliers: multipliers[:n], Violation: floats.Norm(values[:n], math.Inf(1))}
		if !c.Equality {
			s.Violation = 0
			for j, value := range s.Values {
				s.Violation, r.Slackness = max(s.Violation, value), max(r.Slackness, min(s.Multipliers[j], -value))
			}
		}
		r.Constraints, r.Violation = append(r.Constraints, s), max(r.Violation, s.Violation)
		values, multipliers = values[n:], multipliers[n:]
	}
	return r, err
}

// Dual minimizes the Lagrangian at the given multipliers, starting from the point.
// If that minimum is global, no feasible point has a lower objective, so the
// objective minus this is the duality gap.
func (i *Inspector) Dual(ctx context.Context, multipliers []float64) (value float64, err error) {
	if err := i.setMultipliers(multipliers); err != nil {
		return 0, err
	}
	err = i.excursion(func() error {
		found, err := i.lagrangian.minimize(ctx, i.Iterations)
		value = found.value
		return err
	})
	return value, err
}

// Feasibility minimizes the violation alone, starting from the point, and returns
// what is left. If the search settles above both the tolerance and the device's
// rounding, the error matches [ErrInfeasible] and names the constraints.
func (i *Inspector) Feasibility(ctx context.Context, tolerance float64) (least float64, err error) {
	search, err := i.violation()
	if err != nil {
		return 0, err
	}
	limit := max(tolerance, math.Sqrt(rounding(i.device.Precision())))
	err = i.excursion(func() error {
		found, err := search.minimize(ctx, i.Iterations)
		if err != nil {
			return err
		}
		r, err := i.standings(make([]float64, i.multipliers.Value().Size()))
		// The search's own value leaves out what a true constraint has drifted from its surrogate.
		if least = r.Violation; err != nil || !found.settled || min(least, math.Sqrt(2*found.value)) <= limit {
			return err
		}
		var missed []string
		for _, c := range r.Constraints {
			if c.Violation > limit {
				missed = append(missed, fmt.Sprintf("%q by %.3g", c.Name, c.Violation))
			}
		}
		return fmt.Errorf("%w: the closest point found misses %s; allow more", ErrInfeasible, strings.Join(missed, " and "))
	})
	return least, err
}

// excursion puts the point back after a function that moves it.
func (i *Inspector) excursion(wander func() error) error {
	home, err := autograd.ReadFloats(i.device, i.problem.Point)
	if err != nil {
		return err
	}
	return errors.Join(wander(), autograd.WriteFloats(i.device, i.problem.Point, home))
}

// rounding is the relative error of a sum.
func rounding(precision autograd.Precision) float64 {
	switch precision {
	case autograd.F64:
		return 0x1p-52
	case autograd.F32:
		return 0x1p-23
	}
	return 0x1p-12
}
