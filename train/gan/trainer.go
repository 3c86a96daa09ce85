package gan

import (
	"context"
	"strings"

	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/models"
	"thalweg/optimizers"
	"thalweg/optimizers/saddle"
)

// Network is a GAN whose weights are a flat vector on a device.
type Network struct {
	Device  autograd.Device
	Model   models.GAN
	Layout  *autograd.Layout
	Weights *autograd.Variable
}

// Settings say how a GAN is trained.
type Settings struct {
	// Saddle is the method. With an Average, the network's generator is the averaged iterate.
	Saddle saddle.Settings
	// Rule and Clip serve both networks.
	Rule optimizers.Rule
	Clip float64
	// Batch is the number of real rows, and of generated ones, in a step.
	Batch int
	// Fill writes a step's real rows. It is a pure function of the step.
	Fill func(step int, rows *tensor.Dense) error
	// Seed decides the noise.
	Seed uint64
}

// Trainer plays the two networks against each other. It keeps their iterates
// apart, takes them from the network's weights at step 0, and writes the weights
// after every update. Its steps allocate nothing.
type Trainer struct {
	solver         *saddle.Solver
	players        []saddle.Player // the discriminator, who moves first, and the generator
	adopt, publish autograd.Program
}

// generatorRate is relative to the discriminator's. A generator that is no faster
// loses the modes that the discriminator has learned to call real.
const generatorRate = 2

// NewTrainer compiles a training step.
func NewTrainer(n Network, s Settings) (*Trainer, error) {
	t := &Trainer{}
	parts := map[string]*autograd.Value{}
	for _, name := range []string{models.Discriminator, models.Generator} {
		layout, err := autograd.NewLayout(n.Model.ParametersOf(name))
		if err != nil {
			return nil, err
		}
		point := layout.NewVariable(strings.TrimSuffix(name, "."))
		t.players = append(t.players, saddle.Player{Point: point, Layout: layout, Rate: 1, Rule: s.Rule, Clip: s.Clip})
		for _, slot := range layout.Slots() {
			parts[slot.Name] = slot.In(point.Value())
		}
	}
	p, err := newPass(n, s.Batch, parts)
	if err != nil {
		return nil, err
	}
	t.players[1].Loss, t.players[1].Rate = p.generatorLoss, generatorRate
	game := saddle.Game{Value: p.loss, Min: t.players[:1], Max: t.players[1:], Sample: func(step, draw int) error {
		if draw > 0 { // One batch serves the whole step.
			return nil
		}
		if err := s.Fill(step, p.rows.host); err != nil {
			return err
		}
		if err := p.rows.write(n.Device); err != nil {
			return err
		}
		return p.drawKeys(n.Device, s.Seed, uint64(step))
	}}
	if t.solver, err = saddle.New(n.Device, game, s.Saddle); err != nil {
		return nil, err
	}
	return t, t.compileCopies(n)
}

func (t *Trainer) compileCopies(n Network) (err error) {
	weights := n.parts()
	var adopt, publish []autograd.Assignment
	for i, player := range t.players {
		result := player.Point
		if average := t.solver.Average(player.Point); average != nil && i == 1 {
			result = average
		}
		for _, slot := range player.Layout.Slots() {
			adopt = append(adopt, slot.In(player.Point.Value()).Assign(weights[slot.Name]))
			publish = append(publish, weights[slot.Name].Assign(slot.In(result.Value())))
		}
	}
	if t.adopt, err = n.Device.Compile(adopt...); err != nil {
		return err
	}
	t.publish, err = n.Device.Compile(publish...)
	return err
}

// Measure begins a step. It returns the discriminator's loss, and the norm of
// the gradient that the step starts with: see [saddle.Measurement].
func (t *Trainer) Measure(ctx context.Context, step int) (loss, gradNorm float64, err error) {
	if ctx.Err() != nil {
		return 0, 0, context.Cause(ctx)
	}
	if step == 0 {
		if err := t.adopt.Run(); err != nil {
			return 0, 0, err
		}
	}
	m, err := t.solver.Measure(step)
	return m.Value, m.Norm, err
}

// Update ends the step that Measure began. Rate is the discriminator's.
func (t *Trainer) Update(step int, rate float64) error {
	if err := t.solver.Update(step, rate); err != nil {
		return err
	}
	return t.publish.Run()
}

// State is all that a resume needs beside the step number.
func (t *Trainer) State() []*autograd.Variable {
	return append(t.solver.State(), t.players[0].Point, t.players[1].Point)
}
