package saddle

import (
	"cmp"
	"fmt"
	"slices"

	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/optimizers"
)

// player is a [Player] on a device. Its Loss is never nil.
type player struct {
	Player
	gradient, average *autograd.Variable
	optimizer         *optimizers.Optimizer
}

// turn is the players who move together, and the program for their gradients.
type turn struct {
	players   []*player
	gradients autograd.Program
}

// New compiles a method for a game.
func New(device autograd.Device, game Game, settings Settings) (*Solver, error) {
	if err := cmp.Or(settings.Validate(), game.validate()); err != nil {
		return nil, err
	}
	watched := append([]*autograd.Value{game.Value}, game.Watch...)
	s := &Solver{
		device: device, settings: settings, sample: game.Sample,
		readings: autograd.NewVariable("readings", autograd.Float, len(watched)),
		onHost:   tensor.New(tensor.WithBacking(make([]float64, len(watched)))),
	}
	// Both sides differentiate the one Value, so that they share a backward pass.
	for i, p := range slices.Concat(game.Min, game.Max) {
		ascends := i >= len(game.Min) && p.Loss == nil
		p.Loss = cmp.Or(p.Loss, game.Value)
		compiled, err := s.newPlayer(p, ascends)
		if err != nil {
			return nil, fmt.Errorf("player %q: %w", p.Point.Name(), err)
		}
		s.players = append(s.players, compiled)
	}
	s.first.players = s.players
	if settings.Method == Alternating && len(game.Min) > 0 {
		s.first.players, s.second.players = s.players[:len(game.Min)], s.players[len(game.Min):]
	}
	var readings []autograd.Assignment
	for i, v := range watched {
		readings = append(readings, s.readings.Value().Slice(0, i, i+1).Assign(v.Reshape(1)))
	}
	if err := s.first.compile(device, readings); err != nil {
		return nil, err
	}
	if err := s.second.compile(device, nil); err != nil {
		return nil, err
	}
	return s, s.compileAverage()
}

func (s *Solver) newPlayer(p Player, ascends bool) (_ *player, err error) {
	name, shape := p.Point.Name(), p.Point.Value().Shape()
	if p.Layout == nil {
		if p.Layout, err = autograd.NewLayout([]autograd.Parameter{{Name: name, Shape: shape, Role: autograd.Outer}}); err != nil {
			return nil, err
		}
	}
	if p.Rule == nil {
		p.Rule = optimizers.SGD{}
	}
	compiled := &player{Player: p, gradient: p.Layout.NewVariable(name + ".gradient")}
	rule := move{Rule: p.Rule, within: p.Within, ascends: ascends, paired: s.settings.Method.extrapolates()}
	compiled.optimizer, err = optimizers.New(s.device, p.Layout, p.Point, compiled.gradient, optimizers.Settings{Rule: rule, Clip: p.Clip, Prefix: name + "."})
	return compiled, err
}

func (t *turn) compile(device autograd.Device, assignments []autograd.Assignment) (err error) {
	if len(t.players) == 0 {
		return nil
	}
	var done []*autograd.Value
	for _, p := range t.players {
		if slices.Contains(done, p.Loss) {
			continue
		}
		var points, gradients []*autograd.Variable
		for _, q := range t.players {
			if q.Loss == p.Loss {
				points, gradients = append(points, q.Point), append(gradients, q.gradient)
			}
		}
		assignments, done = append(assignments, Gradients(p.Loss, points, gradients)...), append(done, p.Loss)
	}
	if t.gradients, err = device.Compile(assignments...); err != nil {
		return fmt.Errorf("compile the game's gradients: %w", err)
	}
	return nil
}

func (s *Solver) compileAverage() (err error) {
	if s.settings.Average == 0 {
		return nil
	}
	s.share, s.shareOnHost = autograd.NewVariable("share", autograd.Float, 1), tensor.New(tensor.WithBacking([]float64{0}))
	var assignments []autograd.Assignment
	for _, p := range s.players {
		p.average = p.Layout.NewVariable(p.Point.Name() + ".average")
		mean := p.average.Value()
		assignments = append(assignments, mean.Assign(mean.Add(p.Point.Value().Sub(mean).Mul(s.share.Value()))))
	}
	s.averaging, err = s.device.Compile(assignments...)
	return err
}
