package fairness

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	"thalweg/internal/usage"
	"thalweg/optimizers/constrained"
	"thalweg/train"
	"thalweg/train/console"
)

var methods = []string{string(constrained.Penalty), string(constrained.Uzawa), primalDual}

// The other runs of a study. The last two are primal-dual, on either side of the allowed gap.
const (
	primalDual    = string(constrained.PrimalDual)
	unconstrained = "unconstrained"
	tighter       = "tighter"
	looser        = "looser"
)

// study is all the runs on one data set.
type study struct {
	name            string
	base            train.Settings
	gap             float64
	seeds           int
	triesInfeasible bool

	data         string // as it is to be shown
	trials       map[string][]trial
	infeasibleBy float64 // 0 unless infeasibility was reported
}

// trial is how one run ended. Only a method's has a DualityGap.
type trial struct {
	TrainLoss    float64 `json:"train_loss"`
	TestAccuracy float64 `json:"test_accuracy"`
	TrainGap     float64 `json:"train_gap"`
	TestGap      float64 `json:"test_gap"`
	Multiplier   float64 `json:"multiplier"`
	DualityGap   float64 `json:"duality_gap,omitzero"`

	steps, gaps []float64 // in training
}

// step is half the width of the finite difference.
func (s *study) step() float64 { return s.gap / 2 }

func (s *study) perform(ctx context.Context, c *console.Console) error {
	s.trials = map[string][]trial{}
	for _, name := range slices.Concat([]string{unconstrained}, methods, []string{tighter, looser}) {
		c.Printf("%s: %s", s.name, name)
		settings := s.base
		if gap, other := map[string]float64{unconstrained: 1, tighter: s.gap - s.step(), looser: s.gap + s.step()}[name]; other {
			settings.FairGap = &gap
		} else {
			settings.FairGap, settings.FairMethod = &s.gap, &name
		}
		for seed := range s.seeds {
			// Only the first seed's curve is drawn, so the others are judged at their end.
			if settings.Seed, settings.EvalEvery = &seed, new(25); seed > 0 {
				settings.EvalEvery = new(math.MaxInt32)
			}
			t, err := s.run(ctx, settings)
			if err != nil {
				return fmt.Errorf("the %s, %s, seed %d: %w", s.name, name, seed, err)
			}
			s.trials[name] = append(s.trials[name], t)
		}
	}
	return nil
}

func (s *study) run(ctx context.Context, settings train.Settings) (t trial, err error) {
	dir, err := os.MkdirTemp("", "thalweg")
	if err != nil {
		return t, err
	}
	defer os.RemoveAll(dir)
	settings.Out = &dir
	session, err := train.Start(ctx, settings, train.Options{Brief: true})
	if err != nil {
		return t, err
	}
	defer session.Close()
	session.Hooks = append(session.Hooks, train.Hook{Name: "the gap's curve", Run: func(_ context.Context, step *train.Step) error {
		for _, m := range step.Metrics {
			if m.Name == "train_gap" {
				t.steps, t.gaps = append(t.steps, float64(step.Index)), append(t.gaps, m.Value)
			}
		}
		return nil
	}})
	summary, err := session.Run(ctx)
	if err != nil {
		return t, err
	}
	// Nothing is chosen here, so a validation split is as good as a test split.
	m, held := summary.Metrics, "test"
	if _, ok := m["test_gap"]; !ok {
		held = "val"
	}
	if _, ok := m[held+"_gap"]; !ok {
		return t, usage.Errorf("%s holds out no examples of two groups: give a folder with a test file", *settings.Data)
	}
	s.data = filepath.Base(fmt.Sprint(summary.Details["data"]))
	t.TrainLoss, t.TrainGap, t.Multiplier, t.TestAccuracy, t.TestGap = m["train_loss"], m["train_gap"], m["multiplier"], m[held+"_accuracy"], m[held+"_gap"]
	if settings.FairMethod == nil {
		return t, nil
	}
	problem, multipliers, err := session.FairProblem()
	if err != nil {
		return t, err
	}
	inspector, err := constrained.NewInspector(session.Network.Device, problem)
	if err != nil {
		return t, err
	}
	inspector.Iterations = dualIterations
	dual, err := inspector.Dual(ctx, multipliers)
	if t.DualityGap = t.TrainLoss - dual; err != nil || !s.triesInfeasible || *settings.FairMethod != primalDual || *settings.Seed > 0 {
		return t, err
	}
	return t, s.askTooMuch(ctx, session, problem, t.TrainLoss)
}

// dualIterations of L-BFGS look for the least Lagrangian, so the duality gap is a lower bound.
const dualIterations = 50

// askTooMuch adds a bound on the loss that parity rules out. Parity alone is
// never infeasible, since a constant prediction has it.
func (s *study) askTooMuch(ctx context.Context, session *train.Session, problem constrained.Problem, fairLoss float64) error {
	bound := (fairLoss + s.trials[unconstrained][0].TrainLoss) / 2
	problem.Constraints = append(problem.Constraints, constrained.AtMost("loss", problem.Objective, bound))
	inspector, err := constrained.NewInspector(session.Network.Device, problem)
	if err != nil {
		return err
	}
	least, err := inspector.Feasibility(ctx, 1e-3)
	if errors.Is(err, constrained.ErrInfeasible) {
		s.infeasibleBy, err = least, nil
	}
	return err
}
