package lifted

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/optimizers"
	"thalweg/optimizers/saddle"
)

// Batches are the examples of each step.
type Batches struct {
	Size int
	// Fill writes a step's rows [size, features], in the device's precision, and
	// its labels, Int32 [size]. It must depend on the step alone.
	Fill func(step int, inputs []*tensor.Dense) error
}

// Trainer trains a network by one method. Steps count from 0, and allocate nothing.
type Trainer struct {
	// Direction is what the last Measure found, in the place of the gradient.
	Direction *autograd.Variable

	problem
	settings Settings
	fill     func(int, []*tensor.Dense) error
	onDevice []*autograd.Variable
	onHost   []*tensor.Dense

	// clock holds the share of the run that is done, and the step's random key.
	clock, readings             *autograd.Variable
	clockOnHost, readingsOnHost *tensor.Dense

	program   autograd.Program
	game      *game // nil unless the method plays one
	optimizer *optimizers.Optimizer
	// helpers are a method's own weights, such as heads or inverses. They may be nil.
	helpers          *autograd.Variable
	helpersOptimizer *optimizers.Optimizer
	norm             float64

	comparison *comparison // compiled at first use
}

// formulas are what a method computes on a batch.
type formulas struct {
	// logits are those of the plain forward pass. Residual is nil if there is none.
	logits, residual *autograd.Value
	assignments      []autograd.Assignment
}

// New compiles a method for a network.
func New(n Network, batches Batches, s Settings) (t *Trainer, err error) {
	if err := n.validate(); err != nil {
		return nil, err
	}
	if err := cmp.Or(s.Validate(n.Model.Layers), optimizers.Settings{Rule: s.Rule, Clip: s.Clip}.Validate()); err != nil {
		return nil, err
	}
	if batches.Size < 1 || batches.Fill == nil {
		return nil, errors.New("batches need a size of at least 1, and a function that fills them")
	}
	rows, labels := autograd.NewVariable("rows", autograd.Float, 1, batches.Size, n.Model.Features), autograd.NewVariable("labels", autograd.Int, batches.Size)
	t = &Trainer{
		Direction: n.Layout.NewVariable("direction"), problem: problem{n, rows.Value(), labels.Value(), batches.Size},
		settings: s, fill: batches.Fill, onDevice: []*autograd.Variable{rows, labels},
		clock: autograd.NewVariable("clock", autograd.Float, 2), clockOnHost: tensor.New(tensor.WithBacking(make([]float64, 2))),
		readings: autograd.NewVariable("readings", autograd.Float, 2), readingsOnHost: tensor.New(tensor.WithBacking(make([]float64, 2))),
	}
	f, err := t.formulas()
	if err != nil {
		return nil, err
	}
	all := append(f.assignments, element(t.readings, 0).Assign(t.meanLoss(f.logits)))
	if f.residual != nil {
		all = append(all, element(t.readings, 1).Assign(f.residual))
	}
	if t.program, err = n.Device.Compile(all...); err != nil {
		return nil, fmt.Errorf("compile %s: %w", s.Method, err)
	}
	if s.Method == Frozen {
		s.Rule = sparingHidden{s.Rule}
	}
	t.optimizer, err = optimizers.New(n.Device, n.Layout, n.Weights, t.Direction, optimizers.Settings{Rule: s.Rule, Clip: s.Clip})
	t.onHost = []*tensor.Dense{n.onHost(autograd.Float, batches.Size, n.Model.Features), n.onHost(autograd.Int, batches.Size)}
	return t, err
}

func (t *Trainer) formulas() (formulas, error) {
	switch t.settings.Method {
	case Auxiliary:
		return t.auxiliary(), nil
	case Lagrangian, MovingTargets:
		return t.descentAscent()
	case BlockProp:
		return t.blockProp(), nil
	case Collocation:
		return t.collocation(), nil
	case DeepSupervision:
		return t.deepSupervision()
	case TargetPropagation:
		return t.targetPropagation()
	}
	return t.baseline(), nil
}

func element(v *autograd.Variable, i int) *autograd.Value {
	return v.Value().Slice(0, i, i+1).Reshape()
}

func (t *Trainer) progress() *autograd.Value { return element(t.clock, 0) }

// gradient makes the gradient of an objective the direction.
func (t *Trainer) gradient(objective *autograd.Value) []autograd.Assignment {
	return saddle.Gradients(objective, []*autograd.Variable{t.Weights}, []*autograd.Variable{t.Direction})
}

// addHelpers declares a stack of the method's own layers, which start at zero and
// learn by the same rule. The result has their gradient's place.
func (t *Trainer) addHelpers(name string, layers, out, in int) (helpers stack, gradient *autograd.Variable, err error) {
	// As outer matrices, they are not orthogonalized as one.
	layout, err := autograd.NewLayout([]autograd.Parameter{
		{Name: "weight", Shape: autograd.Shape{layers * out, in}, Role: autograd.Outer},
		{Name: "bias", Shape: autograd.Shape{layers * out}, Role: autograd.Bias},
	})
	if err != nil {
		return helpers, nil, err
	}
	t.helpers, gradient = layout.NewVariable(name), layout.NewVariable(name+".gradient")
	t.helpersOptimizer, err = optimizers.New(t.Device, layout, t.helpers, gradient, optimizers.Settings{Rule: t.settings.Rule, Prefix: name + "."})
	return stackAt(t.helpers.Value(), 0, layers*out*in, layers, out, in), gradient, err
}

// Measure finds the direction on a step's batch, and moves no weight. It returns
// the loss of a plain forward pass, and the direction's norm.
func (t *Trainer) Measure(ctx context.Context, step int) (loss, norm float64, err error) {
	if err := t.send(step); err != nil {
		return 0, 0, err
	}
	if err := t.program.Run(); err != nil {
		return 0, 0, err
	}
	if t.game != nil {
		if err := t.game.play(ctx, t.settings.Inner); err != nil {
			return 0, 0, err
		}
	}
	if t.norm, err = t.optimizer.GradientNorm(); err != nil {
		return 0, 0, err
	}
	err = t.Device.Read(t.readings, 0, t.readingsOnHost)
	return t.readingsOnHost.Float64s()[0], t.norm, err
}

func (t *Trainer) send(step int) error {
	if err := t.fill(step, t.onHost); err != nil {
		return fmt.Errorf("the batch of step %d: %w", step, err)
	}
	for i, input := range t.onDevice {
		if err := t.Device.Write(input, 0, t.onHost[i]); err != nil {
			return err
		}
	}
	clock := t.clockOnHost.Float64s()
	if t.settings.Steps > 0 {
		clock[0] = math.Min(float64(step)/float64(t.settings.Steps), 1)
	}
	clock[1] = float64(rand.NewPCG(t.settings.Seed, uint64(step)).Uint64() >> (64 - autograd.HashBits))
	return t.Device.Write(t.clock, 0, t.clockOnHost)
}

// Residual is the root mean square of the constraints h, as the last Measure left
// the activations or targets. It is 0 for a method that has neither.
func (t *Trainer) Residual() float64 { return t.readingsOnHost.Float64s()[1] }

// Update moves the weights along the direction of the last Measure.
func (t *Trainer) Update(step int, rate float64) error {
	if err := t.optimizer.Update(step, rate, t.norm); err != nil || t.helpers == nil {
		return err
	}
	return t.helpersOptimizer.Update(step, rate, 0)
}

// State is what the trainer remembers between steps, for a checkpoint to save and
// restore. Each is a vector that starts at zero, with a name of its own.
func (t *Trainer) State() []*autograd.Variable {
	if t.helpers == nil {
		return t.optimizer.State()
	}
	return append(append(t.optimizer.State(), t.helpers), t.helpersOptimizer.State()...)
}
