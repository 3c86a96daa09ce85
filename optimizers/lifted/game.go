package lifted

import (
	"cmp"
	"context"
	"fmt"

	"thalweg/autograd"
	"thalweg/optimizers"
	"thalweg/optimizers/saddle"
)

// game is a few rounds of package saddle on one batch.
type game struct {
	solver  *saddle.Solver
	outcome autograd.Program
}

func (g *game) play(ctx context.Context, rounds int) error {
	for round := range rounds {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := g.solver.Step(round, 1); err != nil {
			return err
		}
	}
	return g.outcome.Run()
}

// paceShare is each player's step, over the inverse of its own curvature. Three
// players pull on each constraint, and an optimistic method needs the margin.
const paceShare = 1.0 / 3

// mover is a player whose tensor has a step size for each layer.
type mover struct {
	point, pace *autograd.Variable
	shape       autograd.Shape
}

func newMover(name string, shape autograd.Shape) mover {
	return mover{autograd.NewVariable(name, autograd.Float, shape.Size()), autograd.NewVariable(name+".pace", autograd.Float, shape[0], 1, 1), shape}
}

func (m mover) value() *autograd.Value { return m.point.Value().Reshape(m.shape...) }

// start puts the player at a point, where it meets a curvature.
func (m mover) start(at, curvature *autograd.Value) []autograd.Assignment {
	return []autograd.Assignment{m.value().Assign(at), m.pace.Value().Assign(autograd.Const(paceShare).Div(curvature))}
}

func (m mover) player() saddle.Player { return saddle.Player{Point: m.point, Rate: 1, Rule: m} }

// Validate implements [optimizers.Rule].
func (mover) Validate() error { return nil }

// Update implements [optimizers.Rule].
func (m mover) Update(group *optimizers.Group, z, g *autograd.Value) *autograd.Value {
	return group.Descend(z, g.Reshape(m.shape...).Mul(m.pace.Value()).Reshape(z.Shape()...))
}

// lifting is the activations and the multipliers as players.
type lifting struct {
	problem
	a, multipliers mover
	rho            float64
	// scale is the penalty that the step sizes are set for, also if there is none.
	scale float64
}

func (p problem) lift(rho float64) lifting {
	shape := autograd.Shape{p.Model.Layers, p.batch, p.Model.Width}
	return lifting{p, newMover("activations", shape), newMover("multipliers", shape), rho, max(rho, 1)}
}

// start has the multipliers at zero.
func (l lifting) start(a *autograd.Value) []autograd.Assignment {
	return append(l.a.start(a, l.stiffness(l.scale, lossCurvature)), l.multipliers.start(autograd.Const(0), autograd.Const(1/l.scale))...)
}

// penalized is loss + rho/2 |h|², and h.
func (l lifting) penalized(w []stack) (value, h *autograd.Value) {
	h, logits := l.gaps(w, l.a.value())
	return l.loss(logits).Add(halfSquare(h).Scale(l.rho)), h
}

// lagrangian is the game on loss + λ·h + rho/2 |h|², and h.
func (l lifting) lagrangian(w []stack) (saddle.Game, *autograd.Value) {
	value, h := l.penalized(w)
	return saddle.Game{
		Value: value.Add(l.multipliers.value().Mul(h).SumAll()), Min: []saddle.Player{l.a.player()}, Max: []saddle.Player{l.multipliers.player()},
	}, h
}

// descentAscent is Betti et al. 2018, and without multipliers Rohwer's moving
// targets. Weights and activations move together, from the forward pass. The
// weights play through their changes, which leaves them in place until Update.
func (t *Trainer) descentAscent() (f formulas, err error) {
	s := t.settings
	hidden, logits := t.forward(t.x, 0)
	a, l := autograd.Join(0, hidden...), t.lift(s.Penalty)
	f = formulas{logits: logits, assignments: l.start(a)}

	var players []saddle.Player
	var outcome []autograd.Assignment
	w, directions := t.stacks(t.Weights.Value()), t.stacks(t.Direction.Value())
	for i, x := range t.inputs(a) {
		weight, bias := newMover(fmt.Sprint("weight", i), w[i].w.Shape()), newMover(fmt.Sprint("bias", i), w[i].b.Shape())
		// The trace of the inputs' second moments bounds their largest eigenvalue.
		curvature := x.Square().Sum(1, 2).Shift(float64(t.batch)).Scale(l.scale)
		for _, m := range []mover{weight, bias} {
			players, f.assignments = append(players, m.player()), append(f.assignments, m.start(autograd.Const(0), curvature)...)
		}
		change := stack{weight.value(), bias.value()}
		// The direction is the mean gradient that made the change.
		outcome = append(outcome, directions[i].assign(change, autograd.Const(-1/float64(s.Inner*t.batch)).Div(weight.pace.Value()))...)
		w[i] = w[i].plus(change)
	}

	played, h := l.lagrangian(w)
	if s.Method == MovingTargets {
		played.Max, s.Saddle = nil, saddle.Simultaneous
		if played.Value, h = l.penalized(w); s.HiddenCost != nil {
			played.Value = played.Value.Add(s.HiddenCost(l.a.value()).SumAll())
		}
	}
	played.Min, t.game = append(played.Min, players...), new(game)
	if t.game.solver, err = saddle.New(t.Device, played, saddle.Settings{Method: cmp.Or(s.Saddle, saddle.Extragradient)}); err != nil {
		return f, err
	}
	t.game.outcome, err = t.Device.Compile(append(outcome, element(t.readings, 1).Assign(rootMeanSquare(h)))...)
	return f, err
}
