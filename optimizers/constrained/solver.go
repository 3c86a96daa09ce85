package constrained

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/internal/usage"
	"thalweg/optimizers/saddle"
)

// Solver applies a method to a problem on a device. Steps count from 0.
type Solver struct {
	// Multipliers holds those of all constraints, end to end. They start from
	// what the device holds. A penalty's are its estimate after the last round.
	Multipliers *autograd.Variable

	device    autograd.Device
	problem   Problem
	settings  Settings
	inspector func() (*Inspector, error)

	primal *saddle.Solver // moves the point, and under PrimalDual the multipliers too
	search *search        // moves the point instead, if the rounds are exact
	dual   *saddle.Solver // moves the multipliers after a round, or is nil
	forget autograd.Program

	rho       *autograd.Variable
	rhoOnHost *tensor.Dense
}

// New compiles a method for a problem.
func New(device autograd.Device, problem Problem, settings Settings) (_ *Solver, err error) {
	if err := cmp.Or(settings.Validate(), problem.validate()); err != nil {
		return nil, err
	}
	method := settings.Method
	if method == ProjectedGradient && len(problem.Constraints) > 0 {
		return nil, usage.Errorf("%s keeps to a simple set only, and cannot meet the constraint %q: choose %s", method, problem.Constraints[0].Name, AugmentedLagrangian)
	}
	l := newLagrangian(problem)
	s := &Solver{
		Multipliers: l.newVector("multipliers"), device: device, problem: problem, settings: settings,
		rho: autograd.NewVariable("penalty", autograd.Float, 1), rhoOnHost: tensor.New(tensor.WithBacking([]float64{0})),
	}
	s.inspector = sync.OnceValues(func() (*Inspector, error) { return NewInspector(device, problem) })
	prices := []saddle.Player{{Point: s.Multipliers, Rate: settings.DualRate, Rule: settings.DualRule, Within: saddle.SetFunc(l.project)}}
	game := saddle.Game{
		Value:  s.merit(l, l.live()),
		Min:    []saddle.Player{{Point: problem.Point, Layout: problem.Layout, Rate: settings.Rate, Rule: settings.Rule, Clip: settings.Clip, Within: problem.Within}},
		Watch:  []*autograd.Value{l.objective, l.project(l.actual).Abs().MaxAll()},
		Sample: problem.Sample,
	}
	play := saddle.Settings{Method: saddle.Simultaneous, Average: settings.Saddle.Average}
	switch {
	case method == PrimalDual:
		game.Max, play = prices, settings.Saddle
	case settings.Exact:
		game.Min[0].Rate = 1 // this solver only measures
		if s.search, err = newSearch(device, problem, l, s.merit(l, l.frozen())); err != nil {
			return nil, err
		}
	}
	if s.primal, err = saddle.New(device, game, play); err != nil {
		return nil, err
	}
	return s, s.compileDual(l, prices)
}

// merit is what the point minimizes.
func (s *Solver) merit(l lagrangian, c *autograd.Value) *autograd.Value {
	switch method := s.settings.Method; {
	case method == ProjectedGradient:
		return l.objective
	case method == Penalty:
		return l.augmented(c, autograd.Const(0), s.rho.Value())
	case method == Uzawa || s.settings.Penalty == 0:
		return l.plain(c, s.Multipliers.Value())
	}
	return l.augmented(c, s.Multipliers.Value(), s.rho.Value())
}

// compileDual prepares the ascent that ends a round. A penalty's estimate is the
// augmented Lagrangian's ascent, from multipliers of 0.
func (s *Solver) compileDual(l lagrangian, prices []saddle.Player) (err error) {
	switch s.settings.Method {
	case ProjectedGradient, PrimalDual:
		return nil
	case Penalty:
		if s.forget, err = s.device.Compile(s.Multipliers.Value().Assign(autograd.Const(0))); err != nil {
			return err
		}
		fallthrough
	case AugmentedLagrangian:
		prices[0].Rate, prices[0].Rule = 1, nil // times ρ
	}
	game := saddle.Game{Value: s.Multipliers.Value().Mul(l.actual).SumAll(), Max: prices}
	s.dual, err = saddle.New(s.device, game, saddle.Settings{Method: saddle.Simultaneous})
	return err
}

// Measurement describes the start of a step, on its batch.
type Measurement struct {
	Objective float64
	// Violation is the most by which a constraint is missed.
	Violation float64
	// Merit is the function that the point minimizes, with its gradient's norm.
	Merit saddle.Measurement
}

// Measure begins a step, and moves nothing.
func (s *Solver) Measure(step int) (Measurement, error) {
	if err := s.setPenalty(step); err != nil {
		return Measurement{}, err
	}
	m, err := s.primal.Measure(step)
	if err != nil {
		return Measurement{}, err
	}
	return Measurement{Objective: m.Watched[0], Violation: m.Watched[1], Merit: m}, nil
}

func (s *Solver) setPenalty(step int) error {
	if rho := s.settings.PenaltyAt(step); rho != s.rhoOnHost.Float64s()[0] {
		s.rhoOnHost.Float64s()[0] = rho
		return s.device.Write(s.rho, 0, s.rhoOnHost)
	}
	return nil
}

// Update ends the step that Measure began, and at a round's end moves the
// multipliers. Scale multiplies Rate, and for PrimalDual also DualRate.
func (s *Solver) Update(ctx context.Context, step int, scale float64) (err error) {
	if s.search != nil {
		_, err = s.search.minimize(ctx, s.settings.Inner)
	} else {
		err = s.primal.Update(step, scale)
	}
	if err != nil || s.dual == nil {
		return err
	}
	length := s.settings.stepsInRound()
	switch {
	case (step+1)%length != 0:
		return nil
	case s.settings.Method == Uzawa:
		return s.dual.Step(step/length, 1)
	case s.forget != nil:
		if err := s.forget.Run(); err != nil {
			return err
		}
	}
	return s.dual.Step(step/length, s.settings.PenaltyAt(step))
}

// Step is Measure and Update. It fails with [saddle.ErrDiverged], and moves
// nothing, if the gradient is not finite. Unless exact, it allocates nothing.
func (s *Solver) Step(ctx context.Context, step int, scale float64) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	m, err := s.Measure(step)
	if err != nil {
		return err
	}
	if !m.Merit.Finite() {
		return fmt.Errorf("%w at step %d: lower the rates, or see that the problem has a least value", saddle.ErrDiverged, step)
	}
	return s.Update(ctx, step, scale)
}

// Average holds the averaged iterate of the point, or under PrimalDual of the
// multipliers. It is nil if none is kept.
func (s *Solver) Average(of *autograd.Variable) *autograd.Variable { return s.primal.Average(of) }

// State is what the solver remembers between steps, the multipliers included,
// for a checkpoint to save and restore.
func (s *Solver) State() []*autograd.Variable {
	state := append(s.primal.State(), s.Multipliers)
	if s.dual != nil {
		state = append(state, s.dual.State()...)
	}
	return state
}
