package saddle

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"gorgonia.org/tensor"

	"thalweg/autograd"
)

// Solver plays a game on a device. Steps count from 0.
type Solver struct {
	device   autograd.Device
	settings Settings
	sample   func(step, draw int) error

	players       []*player
	first, second turn // only Alternating has a second

	readings, share     *autograd.Variable
	onHost, shareOnHost *tensor.Dense
	averaging           autograd.Program
}

// Measurement describes the gradient that a step starts with. That is taken at
// the players' points, except that [Optimistic] has it from the step before.
type Measurement struct {
	Value float64
	// Norm is over the players who move first: all, or for [Alternating] the minimizers.
	Norm float64
	// Watched is the game's Watch. The next Measure overwrites it.
	Watched []float64
}

// ErrDiverged says that the value or the gradient is no longer finite.
var ErrDiverged = errors.New("the game has diverged")

// Finite reports whether the value and the gradient are.
func (m Measurement) Finite() bool { return m.Value*0+m.Norm*0 == 0 }

// Measure begins a step, and moves no point.
func (s *Solver) Measure(step int) (m Measurement, err error) {
	if err := s.begin(step); err != nil {
		return m, err
	}
	for _, p := range s.first.players {
		norm, err := p.optimizer.GradientNorm()
		if err != nil {
			return m, err
		}
		m.Norm = math.Hypot(m.Norm, norm)
	}
	err = s.device.Read(s.readings, 0, s.onHost)
	m.Value, m.Watched = s.onHost.Float64s()[0], s.onHost.Float64s()[1:]
	return m, err
}

func (s *Solver) begin(step int) error {
	if s.settings.Method == Optimistic && step > 0 {
		return nil
	}
	return s.evaluate(s.first, step, 0)
}

// Update ends the step that Measure began. Scale multiplies every player's rate,
// as a schedule would.
func (s *Solver) Update(step int, scale float64) error {
	number := step // of the rules' update
	if s.settings.Method.extrapolates() {
		draw := 1
		if s.settings.Method == Optimistic {
			draw = 0
		}
		if err := s.first.move(2*step, scale); err != nil {
			return err
		}
		if err := s.evaluate(s.first, step, draw); err != nil {
			return err
		}
		number = 2*step + 1
	}
	if err := s.average(step); err != nil {
		return err
	}
	if err := s.first.move(number, scale); err != nil || len(s.second.players) == 0 {
		return err
	}
	if err := s.evaluate(s.second, step, 1); err != nil {
		return err
	}
	return s.second.move(number, scale)
}

// Step is Measure and Update. Unless a player clips, it reads nothing back from the device.
func (s *Solver) Step(step int, scale float64) error {
	if err := s.begin(step); err != nil {
		return err
	}
	return s.Update(step, scale)
}

// Run takes the steps from first up to but not including end, at the players'
// rates. It stops with [ErrDiverged] before a step whose gradient is not finite.
func (s *Solver) Run(ctx context.Context, first, end int) error {
	for step := first; step < end; step++ {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		m, err := s.Measure(step)
		if err != nil {
			return err
		}
		if !m.Finite() {
			return fmt.Errorf("%w at step %d: try lower rates, or the method %s", ErrDiverged, step, Extragradient)
		}
		if err := s.Update(step, 1); err != nil {
			return err
		}
	}
	return nil
}

func (s *Solver) evaluate(t turn, step, draw int) error {
	if s.sample != nil {
		if err := s.sample(step, draw); err != nil {
			return fmt.Errorf("the batch of step %d: %w", step, err)
		}
	}
	return t.gradients.Run()
}

func (t turn) move(number int, scale float64) (err error) {
	for _, p := range t.players {
		norm := 0.0
		if p.Clip > 0 {
			if norm, err = p.optimizer.GradientNorm(); err != nil {
				return err
			}
		}
		if err := p.optimizer.Update(number, scale*p.Rate, norm); err != nil {
			return err
		}
	}
	return nil
}

func (s *Solver) average(step int) error {
	if s.averaging == nil {
		return nil
	}
	s.shareOnHost.Float64s()[0] = max(1/float64(step+1), 1-s.settings.Average)
	if err := s.device.Write(s.share, 0, s.shareOnHost); err != nil {
		return err
	}
	return s.averaging.Run()
}

// Average holds a player's averaged iterate, or is nil if none is kept. It
// averages the points whose gradients made the steps, as the proofs do: each
// step's starting point, or for an extrapolating method its h.
func (s *Solver) Average(point *autograd.Variable) *autograd.Variable {
	return s.player(point).average
}

// Gradient holds the last gradient by a player's point: of the game's value, or
// of the player's own Loss. It is nil for a variable that no player has.
func (s *Solver) Gradient(point *autograd.Variable) *autograd.Variable {
	return s.player(point).gradient
}

func (s *Solver) player(point *autograd.Variable) *player {
	for _, p := range s.players {
		if p.Point == point {
			return p
		}
	}
	return &player{}
}

// State is what the solver remembers between steps, for a checkpoint to save and
// restore. Each is a vector, with its own name, such as "x.hidden.m" or "x.average".
func (s *Solver) State() (state []*autograd.Variable) {
	for _, p := range s.players {
		state = append(state, slices.DeleteFunc(p.optimizer.State(), func(v *autograd.Variable) bool {
			return strings.HasSuffix(v.Name(), "."+anchor) // It does not outlast a step.
		})...)
		if p.average != nil {
			state = append(state, p.average)
		}
		if s.settings.Method == Optimistic {
			state = append(state, p.gradient)
		}
	}
	if s.settings.Method == Optimistic {
		state = append(state, s.readings)
	}
	return state
}
