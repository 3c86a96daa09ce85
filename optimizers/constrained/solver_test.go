package constrained_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"thalweg/autograd"
	"thalweg/cpu"
	"thalweg/internal/reference"
	"thalweg/optimizers"
	"thalweg/optimizers/constrained"
	"thalweg/optimizers/saddle"
)

func open(t testing.TB, precision autograd.Precision) autograd.Device {
	device := must(cpu.Open(cpu.Options{InstructionSet: must(cpu.Best()), Precision: precision, Threads: 1}))
	t.Cleanup(func() { device.Close() })
	return device
}

type course struct {
	Exercises struct {
		Constraints struct {
			A           [][]float64
			B           []float64
			NormSquared float64     `json:"A_norm_squared"`
			X           []float64   `json:"x_star"`
			Lambda      []float64   `json:"lambda_star"`
			Uzawa       [][]float64 `json:"uzawa_multipliers"`
			Penalty     []struct {
				Rho, Violation, Condition float64
				X                         []float64
			}
		}
	}
}

func TestCourseValues(t *testing.T) {
	want := reference.JSON[course](t, "course").Exercises.Constraints
	point := autograd.NewVariable("x", autograd.Float, 7)
	ax := autograd.NewTable(autograd.Float, slices.Concat(want.A...), 3, 7).MatMul(point.Value().Reshape(7, 1)).Reshape(3)
	problem := constrained.Problem{
		Point: point, Objective: point.Value().Square().SumAll().Scale(0.5),
		Constraints: []constrained.Constraint{constrained.Equal("Ax = b", ax, table(want.B...))},
	}
	if len(want.Uzawa) != 21 || len(want.Penalty) != 3 {
		t.Fatalf("the reference has %+v", want)
	}

	// One step of size 1 minimizes this Lagrangian.
	device := open(t, autograd.F64)
	solver := must(constrained.New(device, problem, constrained.Settings{Method: constrained.Uzawa, Rate: 1, Inner: 1, DualRate: 1 / want.NormSquared}))
	for round, multipliers := range want.Uzawa {
		reference.AllClose(t, fmt.Sprint("Uzawa's round ", round), must(autograd.ReadFloats(device, solver.Multipliers)), multipliers, 1e-10)
		check(solver.Step(t.Context(), round, 1))
	}
	result := must(solver.Solve(t.Context(), 1000, 1e-12))
	reference.AllClose(t, "x*", must(autograd.ReadFloats(device, point)), want.X, 1e-10)
	reference.AllClose(t, "λ*", result.Constraints[0].Multipliers, want.Lambda, 1e-10)

	for _, p := range want.Penalty {
		root := math.Sqrt(p.Condition)
		device := open(t, autograd.F64)
		result := must(must(constrained.New(device, problem, constrained.Settings{
			Method: constrained.Penalty, Penalty: p.Rho, Inner: int(30 * root), Rate: 1 / p.Condition, Rule: optimizers.Nesterov{Momentum: (root - 1) / (root + 1)},
		})).Solve(t.Context(), int(30*root), 1e-9))
		reference.AllClose(t, fmt.Sprint("x at ρ = ", p.Rho), must(autograd.ReadFloats(device, point)), p.X, 1e-10)
		v := result.Constraints[0].Values
		reference.Close(t, "violation", math.Sqrt(v[0]*v[0]+v[1]*v[1]+v[2]*v[2]), p.Violation, 1e-10)
		if result.Converged {
			t.Errorf("a penalty of %v met the constraints", p.Rho)
		}
	}
}

// mixed has an equality, an active inequality, an idle one and a binding box.
// Its solution is (1.5, 0.5, 2), at prices 1, 2 and 0.
func mixed(ceiling float64) constrained.Problem {
	point := autograd.NewVariable("x", autograd.Float, 3)
	x := point.Value()
	return constrained.Problem{
		Point: point, Objective: x.Sub(table(4.5, 1.5, 7)).Square().SumAll().Scale(0.5), Within: optimizers.Box{Low: -2, High: 2},
		Constraints: []constrained.Constraint{
			constrained.Equal("sum", x.Slice(0, 0, 2).SumAll(), autograd.Const(2)),
			constrained.AtMost("ceilings", x.Slice(0, 0, 2).Sub(table(ceiling, 1)), 0),
		},
	}
}

func everyMethod() map[string]constrained.Settings {
	all := map[string]constrained.Settings{
		"uzawa in steps":     {Method: constrained.Uzawa, Rate: 0.5, Inner: 5, DualRate: 0.3},
		"augmented in steps": {Method: constrained.AugmentedLagrangian, Rate: 0.1, Rule: optimizers.Momentum{Momentum: 0.3}, Inner: 5, Penalty: 1, Growth: 1.5, MaxPenalty: 3},
		"damped primal-dual": {Method: constrained.PrimalDual, Rate: 0.1, DualRate: 0.1, Penalty: 1, Saddle: saddle.Settings{Method: saddle.Optimistic, Average: 1}},
	}
	for _, method := range constrained.Methods()[1:] {
		all[string(method)] = constrained.Defaults(method)
	}
	return all
}

func TestEveryMethodFindsThePointAndItsPrices(t *testing.T) {
	for name, settings := range everyMethod() {
		for _, boxed := range []bool{true, false} {
			device, problem, want := open(t, autograd.F64), mixed(1.5), []float64{1.5, 0.5, 2}
			if !boxed {
				problem.Within, want[2] = nil, 7
			}
			result := must(must(constrained.New(device, problem, settings)).Solve(t.Context(), 5000, 1e-4))
			if !result.Converged {
				t.Errorf("%s, boxed %v: %+v", name, boxed, result)
			}
			prices := slices.Concat(result.Constraints[0].Multipliers, result.Constraints[1].Multipliers)
			reference.AllClose(t, name+": prices", prices, []float64{1, 2, 0}, 1e-3)
			dual := must(must(constrained.NewInspector(device, problem)).Dual(t.Context(), prices))
			reference.Close(t, name+": dual value", dual, result.Objective, 1e-4)
			reference.AllClose(t, name, must(autograd.ReadFloats(device, problem.Point)), want, 1e-3)
		}
	}
}

func TestEveryMethodReportsInfeasibility(t *testing.T) {
	for name, settings := range everyMethod() {
		for _, precision := range []autograd.Precision{autograd.F64, autograd.F32} {
			for ceiling, infeasible := range map[float64]bool{0.99: true, 1: false} {
				problem := mixed(ceiling)
				if precision == autograd.F32 {
					problem.Within = nil
				}
				_, err := must(constrained.New(open(t, precision), problem, settings)).Solve(t.Context(), 20, 1e-9)
				if errors.Is(err, constrained.ErrInfeasible) != infeasible || err != nil && !strings.Contains(err.Error(), `"sum" by 0.00333`) {
					t.Errorf("%s in %s, ceiling %v: got %v", name, precision, ceiling, err)
				}
			}
		}
	}
}

func TestProjectedGradient(t *testing.T) {
	for _, settings := range []constrained.Settings{constrained.Defaults(constrained.ProjectedGradient), {Method: constrained.ProjectedGradient, Rate: 0.3}} {
		for _, set := range []saddle.Set{saddle.Simplex{}, saddle.EntropicSimplex{}} {
			device, point := open(t, autograd.F64), autograd.NewVariable("x", autograd.Float, 3)
			problem := constrained.Problem{Point: point, Objective: point.Value().Sub(table(1, 0.5, -1)).Square().SumAll(), Within: set}
			if result := must(must(constrained.New(device, problem, settings)).Solve(t.Context(), 1000, 1e-8)); !result.Converged {
				t.Errorf("%T: %+v", set, result)
			}
			reference.AllClose(t, "x", must(autograd.ReadFloats(device, point)), []float64{0.75, 0.25, 0}, 1e-7)
		}
	}
}

// Problem 71 of Hock and Schittkowski is not convex.
func TestHockSchittkowski71(t *testing.T) {
	device, point := open(t, autograd.F64), autograd.NewVariable("x", autograd.Float, 4)
	check(autograd.WriteFloats(device, point, []float64{1, 5, 5, 1}))
	x := func(i int) *autograd.Value { return point.Value().Slice(0, i-1, i) }
	result := must(must(constrained.New(device, constrained.Problem{
		Point: point, Objective: x(1).Mul(x(4)).Mul(x(1).Add(x(2)).Add(x(3))).Add(x(3)), Within: optimizers.Box{Low: 1, High: 5},
		Constraints: []constrained.Constraint{
			constrained.AtLeast("product", x(1).Mul(x(2)).Mul(x(3)).Mul(x(4)), 25),
			constrained.Equal("sphere", point.Value().Square().SumAll(), autograd.Const(40)),
		},
	}, constrained.Defaults(constrained.AugmentedLagrangian))).Solve(t.Context(), 100, 1e-6))
	if reference.Close(t, "objective", result.Objective, 17.0140173, 1e-6); !result.Converged {
		t.Errorf("%+v", result)
	}
}

func TestTheTrueConstraintIsMetAndNotItsSurrogate(t *testing.T) {
	for name, settings := range everyMethod() {
		device, point := open(t, autograd.F64), autograd.NewVariable("x", autograd.Float, 1)
		floor := constrained.AtLeast("floor", point.Value(), 1)
		floor.True = floor.Value.Shift(0.5)
		problem := constrained.Problem{Point: point, Objective: point.Value().Square(), Constraints: []constrained.Constraint{floor}}
		must(must(constrained.New(device, problem, settings)).Solve(t.Context(), 5000, 1e-4))
		reference.AllClose(t, name, must(autograd.ReadFloats(device, point)), []float64{1.5}, 1e-3)
	}
}

func TestResumeIsExact(t *testing.T) {
	for name, settings := range everyMethod() {
		problem, first, second := mixed(1.5), open(t, autograd.F32), open(t, autograd.F32)
		whole, resumed := must(constrained.New(first, problem, settings)), must(constrained.New(second, problem, settings))
		run := func(s *constrained.Solver, step, end int) {
			for ; step < end; step++ {
				check(s.Step(context.Background(), step, 1))
			}
		}
		run(whole, 0, 7)
		from, to := append(whole.State(), problem.Point), append(resumed.State(), problem.Point)
		for i, v := range from {
			check(autograd.WriteFloats(second, to[i], must(autograd.ReadFloats(first, v))))
		}
		run(whole, 7, 14)
		run(resumed, 7, 14)
		for i, v := range from {
			reference.AllClose(t, name+": "+v.Name(), must(autograd.ReadFloats(second, to[i])), must(autograd.ReadFloats(first, v)), 0)
		}
		if n := testing.AllocsPerRun(1, func() { run(whole, 14, 20) }); n > 0 && !settings.Exact {
			t.Errorf("%s: %v allocations", name, n)
		}
	}
}

func TestUzawaDivergesAboveItsLimit(t *testing.T) {
	point := autograd.NewVariable("x", autograd.Float, 1)
	problem := constrained.Problem{
		Point: point, Objective: point.Value().Square().Scale(0.5),
		Constraints: []constrained.Constraint{constrained.Equal("one", point.Value(), autograd.Const(1))},
	}
	solver := must(constrained.New(open(t, autograd.F64), problem, constrained.Settings{Method: constrained.Uzawa, Rate: 1, Inner: 1, DualRate: 4}))
	if _, err := solver.Solve(t.Context(), 1000, 1e-6); !errors.Is(err, saddle.ErrDiverged) {
		t.Errorf("got %v", err)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	type (
		problem  = constrained.Problem
		settings = constrained.Settings
	)
	for want, spoil := range map[string]func(*problem, *settings){
		"one of [projected-gradient": func(_ *problem, s *settings) { s.Method = "lagrange" },
		"simple set only":            func(_ *problem, s *settings) { s.Method = constrained.ProjectedGradient },
		"cannot be exact":            func(_ *problem, s *settings) { s.Method = constrained.PrimalDual },
		"give no rate":               func(_ *problem, s *settings) { s.Rate = 1 },
		"a round has 0":              func(_ *problem, s *settings) { s.Inner = 0 },
		"the penalty is 0":           func(_ *problem, s *settings) { s.Penalty = 0 },
		"grows by 0.5":               func(_ *problem, s *settings) { s.Growth = 0.5 },
		`"multipliers": the rate`:    func(_ *problem, s *settings) { s.Method = constrained.Uzawa },
		"a single number":            func(p *problem, _ *settings) { p.Objective = p.Point.Value() },
		`"sum" has no value`:         func(p *problem, _ *settings) { p.Constraints[0].Value = nil },
		"its surrogate":              func(p *problem, _ *settings) { p.Constraints[0].True = p.Point.Value() },
	} {
		p, s := mixed(1), constrained.Defaults(constrained.AugmentedLagrangian)
		spoil(&p, &s)
		if _, err := constrained.New(autograd.NewInterpreter(), p, s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
