package optimizers

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"gorgonia.org/tensor"

	"thalweg/autograd"
)

// Settings say how gradients become updates.
type Settings struct {
	Rule Rule
	// Clip is the largest norm that the whole gradient may have; 0 is no limit.
	Clip float64
	// Within, if not nil, is a set that the weights return to after each update.
	Within Projection
	// Prefix starts the name of each state, to tell several optimizers apart in one checkpoint.
	Prefix string
	// Gate, if not nil, clips and holds back updates without the host.
	Gate *Gate
}

// Validate refuses hyperparameters that are out of range.
func (s Settings) Validate() error {
	if s.Rule == nil {
		return errors.New("the optimizer's settings have no rule")
	}
	if s.Within != nil {
		if err := s.Within.Validate(); err != nil {
			return err
		}
	}
	return cmp.Or(s.Rule.Validate(), NonNegative("clip", s.Clip))
}

// Optimizer applies a rule to a flat vector of weights on a device.
type Optimizer struct {
	device autograd.Device
	clip   float64
	norm   *normProgram
	update autograd.Program
	states []*autograd.Variable

	scalars  []func(step) float64
	onHost   *tensor.Dense // this step's scalars
	onDevice *autograd.Variable

	rule           Rule
	preconditioner *preconditioner // nil if the rule has none
}

// New compiles an optimizer. Weights and gradient are flat vectors of the layout.
func New(device autograd.Device, layout *autograd.Layout, weights, gradient *autograd.Variable, settings Settings) (*Optimizer, error) {
	if err := settings.Validate(); err != nil {
		return nil, err
	}
	for _, v := range []*autograd.Variable{weights, gradient} {
		if !v.Value().Shape().Equal(autograd.Shape{layout.Size()}) {
			return nil, fmt.Errorf("optimizer: %v is not a flat vector of the layout's %d weights", v.Value(), layout.Size())
		}
	}
	b := buildUpdate(settings, layout, weights.Value(), gradient.Value())
	o := &Optimizer{
		device: device, clip: settings.Clip, states: b.states, scalars: b.scalars,
		onHost:   tensor.New(tensor.WithBacking(make([]float64, len(b.scalars)))),
		onDevice: autograd.NewVariable("optimizer scalars", autograd.Float, len(b.scalars)),
	}
	o.rule, o.preconditioner = settings.Rule, b.preconditioner()
	var err error
	if o.update, err = device.Compile(b.assignments(o.onDevice.Value(), settings.Gate)...); err != nil {
		return nil, fmt.Errorf("compile the update of %T: %w", settings.Rule, err)
	}
	if o.norm, err = compileNorm(device, gradient.Value()); err != nil {
		return nil, fmt.Errorf("compile the gradient's norm: %w", err)
	}
	return o, nil
}

// State lists what the rule remembers between steps, for a checkpoint to save
// and restore. Each is a vector with a name of its own, such as "hidden.m".
func (o *Optimizer) State() []*autograd.Variable { return slices.Clone(o.states) }

// GradientNorm is the Euclidean norm of the gradient, before clipping. Squares
// that overflow do not spoil it, and a NaN comes through. It allocates nothing.
func (o *Optimizer) GradientNorm() (float64, error) { return o.norm.measure() }

// Update changes the weights and the state, and leaves the gradient as it is.
// Steps count from 0. Norm is what GradientNorm returned; without clipping, or
// with a gate, it is not used. Update allocates nothing.
func (o *Optimizer) Update(number int, rate, norm float64) error {
	if err := o.send(step{number, rate, clipFactor(o.clip, norm)}); err != nil {
		return err
	}
	return o.update.Run()
}

// Prepare is Update for an optimizer with a gate, but leaves it to the caller to run [Optimizer.Program].
func (o *Optimizer) Prepare(number int, rate float64) error { return o.send(step{number, rate, 1}) }

// Program is the update, for a caller to chain with others.
func (o *Optimizer) Program() autograd.Program { return o.update }

// send writes a step's scalars to the device.
func (o *Optimizer) send(now step) error {
	if now.number < 0 {
		return fmt.Errorf("optimizer: step %d is before the first, which is 0", now.number)
	}
	if err := NonNegative("the learning rate", now.rate); err != nil {
		return err
	}
	numbers := o.onHost.Float64s()
	for i, scalar := range o.scalars {
		numbers[i] = scalar(now)
	}
	return o.device.Write(o.onDevice, 0, o.onHost)
}
