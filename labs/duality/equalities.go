package duality

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"thalweg/autograd"
	"thalweg/internal/page"
	"thalweg/internal/plot"
	"thalweg/labs/lab"
	"thalweg/optimizers/constrained"
)

const equations, unknowns = 3, 7

// system is the problem of the least |x|²/2 with Ax = b.
type system struct {
	constrained.Problem
	normSquared float64 // of A
	multipliers []float64
}

func randomSystem() (system, error) {
	random := rand.New(rand.NewPCG(0, 0))
	numbers := make([]float64, equations*unknowns+equations)
	for i := range numbers {
		numbers[i] = random.NormFloat64()
	}
	return newSystem(numbers[equations:], numbers[:equations])
}

func newSystem(a, b []float64) (s system, err error) {
	s.Point = autograd.NewVariable("x", autograd.Float, unknowns)
	x := s.Point.Value()
	ax := autograd.NewTable(autograd.Float, a, equations, unknowns).Mul(x).Sum(1)
	s.Objective = x.Square().SumAll().Scale(0.5)
	s.Constraints = []constrained.Constraint{constrained.Equal("Ax = b", ax, autograd.NewTable(autograd.Float, b, equations, 1))}

	var gram mat.SymDense
	var solution mat.VecDense
	gram.SymOuterK(1, mat.NewDense(equations, unknowns, a))
	err = solution.SolveVec(&gram, mat.NewVecDense(equations, b))
	solution.ScaleVec(-1, &solution)
	s.multipliers, s.normSquared = solution.RawVector().Data, floats.Max(eigenvalues(&gram))
	return s, err
}

func eigenvalues(m mat.Symmetric) []float64 {
	var eigen mat.EigenSym
	eigen.Factorize(m, false)
	return eigen.Values(nil)
}

// condition differentiates the penalized objective twice.
func (s system) condition(rho float64) (float64, error) {
	x, hessian := s.Point.Value(), mat.NewSymDense(unknowns, nil)
	gradient := autograd.Grad(s.Objective.Add(s.Constraints[0].Value.Square().SumAll().Scale(rho/2)), x)[0]
	for i := range unknowns {
		row, err := autograd.NewInterpreter().Eval(autograd.Grad(gradient.Slice(0, i, i+1), x)[0])
		if err != nil {
			return 0, err
		}
		for j, h := range row {
			hessian.SetSym(i, j, h)
		}
	}
	values := eigenvalues(hessian)
	return floats.Max(values) / floats.Min(values), nil
}

func violation(r constrained.Report) float64 { return floats.Norm(r.Constraints[0].Values, 2) }

func leastNorm(ctx context.Context, n *lab.Notebook) error {
	s, err := randomSystem()
	if err != nil {
		return err
	}
	n.Section("Penalty against Uzawa", fmt.Sprintf("The least |x|²/2 with Ax = b, for %d random equations in %d unknowns. |A|² is %.4g.", equations, unknowns, s.normSquared))
	if err := s.penalties(ctx, n); err != nil {
		return err
	}
	return s.rounds(ctx, n)
}

func (s system) penalties(ctx context.Context, n *lab.Notebook) error {
	const count = 6
	settings := constrained.Defaults(constrained.Penalty)
	reports, err := follow(ctx, s.Problem, nil, settings, count, 1)
	if err != nil {
		return err
	}
	table := page.Table{Header: []string{"Penalty ρ", "|Ax - b|", "Condition number", "1 + ρ|A|²"}}
	var results []map[string]float64
	worst := 0.0
	for round, r := range reports {
		rho := settings.PenaltyAt(round)
		condition, err := s.condition(rho)
		if err != nil {
			return err
		}
		theory := 1 + rho*s.normSquared
		worst = max(worst, math.Abs(condition/theory-1))
		results = append(results, map[string]float64{"rho": rho, "violation": violation(r), "condition": condition})
		table.Rows = append(table.Rows, page.Cells(plot.Number(rho, 3), plot.Number(violation(r), 3), plot.Number(condition, 5), plot.Number(theory, 5)))
	}
	n.Table(table)
	n.Result("penalty", results)
	n.Claim("A penalty's violation falls as 1/ρ: ten times the penalty leaves this share", lab.Near(0.1, 0.01), violation(reports[count-1])/violation(reports[count-2]))
	n.Claim("Its condition number is 1 + ρ|A|²: the largest relative error", lab.Below(1e-6), worst)
	return nil
}

func (s system) rounds(ctx context.Context, n *lab.Notebook) error {
	const count = 300
	// One step of size 1 minimizes this Lagrangian.
	uzawa := func(step float64) constrained.Settings {
		return constrained.Settings{Method: constrained.Uzawa, Rate: 1, Inner: 1, DualRate: step / s.normSquared}
	}
	chart := plot.Chart{Title: "Ax = b: the violation after each round", X: plot.Axis{Label: "round"}, Y: plot.Axis{Label: "|Ax - b|", Scale: plot.Log, Min: new(1e-12), Max: new(1e3)}}
	var last []constrained.Report
	for i, m := range []struct {
		name     string
		settings constrained.Settings
	}{
		{"Uzawa, step 1/|A|²", uzawa(1)}, {"Uzawa, 1.9/|A|²", uzawa(1.9)}, {"Uzawa, 2.1/|A|²", uzawa(2.1)},
		{"penalty, ρ = 1", constrained.Settings{Method: constrained.Penalty, Exact: true, Inner: 100, Penalty: 1}},
		{"augmented, ρ = 1", constrained.Settings{Method: constrained.AugmentedLagrangian, Exact: true, Inner: 100, Penalty: 1}},
	} {
		reports, err := follow(ctx, s.Problem, nil, m.settings, count, 1)
		if err != nil {
			return err
		}
		series := plot.Series{Name: m.name, Color: plot.Color(i)}
		for round, r := range reports {
			series.X, series.Y = append(series.X, float64(round+1)), append(series.Y, violation(r))
		}
		chart.Series, last = append(chart.Series, series), append(last, reports[count-1])
	}
	n.Plot("uzawa", chart)
	n.Claim("Uzawa meets the constraint with steps just below 2/|A|²: its violation", lab.Below(1e-9), violation(last[1]))
	n.Claim("It diverges just above: its violation", lab.Above(1e3), violation(last[2]))
	n.Claim("Its multipliers are -(AA')⁻¹b: their distance", lab.Below(1e-9), floats.Distance(last[1].Constraints[0].Multipliers, s.multipliers, 2))
	n.Claim("Multipliers make a fixed penalty exact: the augmented Lagrangian's violation over the penalty's", lab.Below(1e-6), violation(last[4])/violation(last[3]))
	return nil
}
