package fair

import (
	"cmp"
	"context"
	"math"

	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/optimizers"
	"thalweg/optimizers/constrained"
	"thalweg/optimizers/saddle"
)

// Classifier is a network on a device, with its graph for one batch size.
type Classifier struct {
	Device  autograd.Device
	Layout  *autograd.Layout
	Weights *autograd.Variable
	// Loss is the batch's mean, and Logits is [batch, 2].
	Loss, Logits *autograd.Value
	// Send gives the device a step's batch, and writes the index of each of its
	// examples. A batch of all examples has them in order, and is sent once.
	Send func(step int, examples []int32) error
}

// Settings say how a classifier is trained.
type Settings struct {
	Parity
	// Method is one of [Methods], and Rate its multipliers' step or its penalty: see [DefaultRate].
	Method constrained.Method
	Rate   float64
	// Optimizer moves the weights, for so many Steps at a learning rate of up to Peak.
	Optimizer optimizers.Settings
	Steps     int
	Peak      float64
}

// Methods lists those that can hold a network to parity. The first is the one to try first.
func Methods() []constrained.Method {
	return []constrained.Method{constrained.PrimalDual, constrained.AugmentedLagrangian, constrained.Uzawa, constrained.Penalty}
}

// DefaultRate suits a cross-entropy. It is the multipliers' step for PrimalDual
// and Uzawa, ρ for AugmentedLagrangian, and the last ρ for Penalty.
func DefaultRate(method constrained.Method) float64 {
	return map[constrained.Method]float64{
		constrained.PrimalDual: 0.1, constrained.AugmentedLagrangian: 3, constrained.Uzawa: 1, constrained.Penalty: 300,
	}[method]
}

const (
	// rounds divide a run. A penalty rises a hundredfold over the first three quarters of them.
	rounds, risingRounds, penaltyRise = 40, 30, 100
	// damping is PrimalDual's ρ over its rate: about the steps that the weights take to answer a multiplier.
	damping = 40
)

func (s Settings) solver() constrained.Settings {
	c := constrained.Settings{Method: s.Method, Rate: 1, Rule: s.Optimizer.Rule, Clip: s.Optimizer.Clip, Inner: max(s.Steps/rounds, 1)}
	switch s.Method {
	case constrained.PrimalDual: // Its multipliers follow the schedule.
		c.DualRate, c.Penalty, c.Saddle.Method = s.Rate/cmp.Or(s.Peak, 1), damping*s.Rate, saddle.Simultaneous
	case constrained.Uzawa:
		c.DualRate = s.Rate
	case constrained.AugmentedLagrangian:
		c.Penalty = s.Rate
	case constrained.Penalty:
		c.Penalty, c.Growth, c.MaxPenalty = s.Rate/penaltyRise, math.Pow(penaltyRise, 1.0/risingRounds), s.Rate
	}
	return c
}

// Trainer takes the steps of a constrained run.
//
// A batch shows the groups' shares with an error larger than a usual gap. So it
// remembers each example's last prediction, as SAGA does its gradient, and a
// batch only estimates what has changed since. That error dies with the learning rate.
type Trainer struct {
	classifier Classifier
	parity     Parity
	weights    []float64 // of the constraints
	solver     *constrained.Solver
	pull       *meanPull // nil except for a penalty

	examples, groups             *autograd.Variable // of the batch
	examplesOnHost, groupsOnHost *tensor.Dense
	sent                         bool // the device has the batch of every step

	memory   []*autograd.Variable // the last predictions, and their sums by group
	remember autograd.Program     // nil if a batch has all examples
}

// NewTrainer compiles a training step.
func NewTrainer(c Classifier, s Settings) (_ *Trainer, err error) {
	batch := c.Logits.Dim(0)
	t := &Trainer{
		classifier: c, parity: s.Parity, weights: s.weights(),
		examples: autograd.NewVariable("examples", autograd.Int, batch), examplesOnHost: tensor.New(tensor.WithBacking(make([]int32, batch))),
		groups: autograd.NewVariable("groups", autograd.Int, batch), groupsOnHost: tensor.New(tensor.WithBacking(make([]int32, batch))),
	}
	var constraint constrained.Constraint
	if batch == len(s.Groups) {
		constraint = s.Constraint(c.Logits)
	} else if constraint, err = t.estimate(); err != nil {
		return nil, err
	}
	if s.Method == constrained.Penalty {
		if t.pull, err = newMeanPull(c.Device, constraint, s); err != nil {
			return nil, err
		}
	}
	problem := constrained.Problem{Point: c.Weights, Layout: c.Layout, Objective: c.Loss, Constraints: []constrained.Constraint{constraint}, Sample: t.send}
	t.solver, err = constrained.New(c.Device, problem, s.solver())
	return t, err
}

// estimate is the constraint as a batch and the memory show it.
func (t *Trainer) estimate() (_ constrained.Constraint, err error) {
	c, all := t.parity.census(t.groups.Value()), len(t.parity.Groups)
	t.memory = []*autograd.Variable{autograd.NewVariable("predictions", autograd.Float, all), autograd.NewVariable("counts", autograd.Float, len(c.sizes))}
	last, counts, examples := t.memory[0].Value(), t.memory[1].Value(), t.examples.Value()

	hard, soft := t.parity.decisions(t.classifier.Logits)
	change := hard.Sub(last.Reshape(all, 1).Gather(examples))
	t.remember, err = t.classifier.Device.Compile(
		last.Assign(last.ScatterAdd(examples, change.Reshape(examples.Size()))), counts.Assign(counts.Add(c.sum(change))))
	scale := float64(all) / float64(examples.Size())
	return t.parity.constraint(c, counts.Add(c.sum(change).Scale(scale)), c.sum(soft).Scale(scale)), err
}

func (t *Trainer) send(step, _ int) error {
	if t.sent {
		return nil
	}
	examples, groups, device := t.examplesOnHost.Int32s(), t.groupsOnHost.Int32s(), t.classifier.Device
	if err := t.classifier.Send(step, examples); err != nil || t.remember == nil {
		t.sent = err == nil
		return err
	}
	for i, example := range examples {
		groups[i] = t.parity.Groups[example]
	}
	return cmp.Or(device.Write(t.examples, 0, t.examplesOnHost), device.Write(t.groups, 0, t.groupsOnHost))
}

// Measure begins a step. It returns the loss alone, and the norm of the Lagrangian's gradient.
func (t *Trainer) Measure(ctx context.Context, step int) (loss, gradNorm float64, err error) {
	if ctx.Err() != nil {
		return 0, 0, context.Cause(ctx)
	}
	m, err := t.solver.Measure(step)
	return m.Objective, m.Merit.Norm, err
}

// Update ends the step that Measure began.
func (t *Trainer) Update(step int, rate float64) error {
	if t.pull != nil {
		if err := t.pull.add(step, rate); err != nil {
			return err
		}
	}
	// Only exact rounds take long enough to need a context.
	if err := t.solver.Update(context.Background(), step, rate); err != nil || t.remember == nil {
		return err
	}
	return t.remember.Run()
}

// Multipliers returns those of [Parity.Constraint]. A penalty's are an estimate.
func (t *Trainer) Multipliers() ([]float64, error) {
	if t.pull != nil {
		return autograd.ReadFloats(t.classifier.Device, t.pull.mean)
	}
	return autograd.ReadFloats(t.classifier.Device, t.solver.Multipliers)
}

// Price is the multiplier of the gap itself: allowing ε more would lower the loss by about ε times this.
func (t *Trainer) Price() (float64, error) {
	multipliers, err := t.Multipliers()
	// Near a gap of 0 both constraints of a pair may pull, and only their difference acts.
	price, groups := 0.0, int(math.Sqrt(float64(len(multipliers))))
	for i := range groups {
		for j := range i {
			price += t.weights[i*groups+j] * math.Abs(multipliers[i*groups+j]-multipliers[j*groups+i])
		}
	}
	return price, err
}

// State is all that a resume needs beside the weights and the step number.
func (t *Trainer) State() []*autograd.Variable {
	state := append(t.solver.State(), t.memory...)
	if t.pull != nil {
		state = append(state, t.pull.mean)
	}
	return state
}
