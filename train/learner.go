package train

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/models"
	"thalweg/optimizers"
)

// Batches says what a [Learner] trains on.
type Batches struct {
	// Size is the number of examples in a step, and Micro the number computed at once.
	Size, Micro int
	// Fill writes a step's examples, from the first on, until the model's inputs
	// are full. It is a pure function of step and first.
	Fill func(step, first int, inputs []*tensor.Dense) error
	// Same says that every step has the same examples, so that a batch which is not split is sent once.
	Same bool
	// Seed decides what is random in the model, such as dropout.
	Seed uint64
}

// Learner is the [Stepper] that trains a network. Its steps allocate nothing.
type Learner struct {
	*Network
	// Gradient holds the gradient of the last Measure, laid out like the weights.
	Gradient  *autograd.Variable
	Optimizer *optimizers.Optimizer

	batches Batches
	// A batch is whole passes, then one of the rest if it does not divide evenly.
	whole, rest *pass
	loss, adds  numbers // adds is 0 in a step's first pass, which overwrites, and then 1
	gradNorm    float64
	sent        bool // the device has the inputs of every step

	// Measure leaves a batch's statistics in measured, and Update takes them into the running averages.
	measured *autograd.Variable
	average  autograd.Program

	queue  *queue      // nil unless the device works while the host goes on
	scaler *lossScaler // nil except in f16
}

// NewLearner compiles a network's training step.
func NewLearner(network *Network, batches Batches, optimizer optimizers.Settings) (_ *Learner, err error) {
	if batches.Micro < 1 || batches.Micro > batches.Size {
		return nil, fmt.Errorf("a batch of %d cannot be split into micro-batches of %d", batches.Size, batches.Micro)
	}
	l := &Learner{
		Network: network, Gradient: network.Layout.NewVariable("gradient"),
		batches: batches, loss: newNumbers("loss", 1), adds: newNumbers("adds", 1), scaler: newLossScaler(network.Device.Precision()),
	}
	if l.queue = newQueue(l); l.queue != nil {
		optimizer.Gate = l.queue.gate()
	}
	var averages []autograd.Assignment
	if running := network.Statistics; running != nil {
		l.measured = autograd.NewVariable("measured statistics", autograd.Float, running.Value().Size())
		average := running.Value().Scale(1 - models.StatisticShare).Add(l.measured.Value().Scale(models.StatisticShare))
		averages = append(averages, running.Value().Assign(average))
	}
	if l.whole, err = l.compile(batches.Micro); err != nil {
		return nil, err
	}
	if rest := batches.Size % batches.Micro; rest > 0 {
		if l.rest, err = l.compile(rest); err != nil {
			return nil, err
		}
	}
	if l.Optimizer, err = optimizers.New(l.Device, l.Layout, l.Weights, l.Gradient, optimizer); err != nil {
		return nil, err
	}
	if l.queue != nil {
		err = l.queue.compile(averages)
	} else if averages != nil {
		l.average, err = l.Device.Compile(averages...)
	}
	return l, err
}

// compile builds the pass that adds a micro-batch's share to the loss and the gradient.
func (l *Learner) compile(size int) (*pass, error) {
	p, err := l.newPass(size, true)
	if err != nil {
		return nil, err
	}
	accumulate := func(sum, term *autograd.Value) autograd.Assignment {
		if size == l.batches.Size {
			return sum.Assign(term)
		}
		return sum.Assign(l.adds.at(0).Select(sum, autograd.Const(0)).Add(term))
	}
	share := float64(size) / float64(l.batches.Size)
	assignments := []autograd.Assignment{accumulate(l.loss.at(0), p.Loss.Scale(share))}
	for i, gradient := range autograd.PullBack(p.Loss, l.scaler.scale().Scale(share), p.Weights...) {
		assignments = append(assignments, accumulate(l.Layout.Slots()[i].In(l.Gradient.Value()), gradient))
	}
	if l.measured != nil {
		assignments = append(assignments, accumulate(l.measured.Value(), p.Measured.Scale(share)))
	}
	return p, p.compile(assignments...)
}

// Measure implements [Stepper].
func (l *Learner) Measure(ctx context.Context, step int) (loss, gradNorm float64, err error) {
	if l.queue != nil {
		if err := l.queue.enqueue(ctx, step); err != nil {
			return 0, 0, err
		}
		return l.queue.await(step)
	}
	if err := l.accumulate(ctx, step); err != nil {
		return 0, 0, err
	}
	if gradNorm, err = l.Optimizer.GradientNorm(); err != nil {
		return 0, 0, err
	}
	l.gradNorm = gradNorm
	err = l.loss.read(l.Device)
	return l.loss.host[0], gradNorm, err
}

// accumulate runs the passes of a step.
func (l *Learner) accumulate(ctx context.Context, step int) error {
	for first := 0; first < l.batches.Size; first += l.batches.Micro {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		p, err := l.send(step, first)
		if err != nil {
			return err
		}
		if err := p.program.Run(); err != nil {
			return err
		}
	}
	return nil
}

// send gives the device a step's examples from first on, and returns the pass that takes them.
func (l *Learner) send(step, first int) (*pass, error) {
	p := l.whole
	if l.sent {
		return p, nil
	}
	if first+p.size > l.batches.Size {
		p = l.rest
	}
	if err := l.batches.Fill(step, first, p.inputs); err != nil {
		return nil, fmt.Errorf("the batch of step %d: %w", step, err)
	}
	if p.keys != nil {
		for i := range p.size {
			p.keys.Int32s()[i] = randomKey(l.batches.Seed, step, first+i)
		}
	}
	if p.size == l.batches.Size {
		err := p.send()
		l.sent = err == nil && l.batches.Same && p.keys == nil
		return p, err
	}
	l.adds.host[0] = float64(min(first, 1))
	if err := l.adds.write(l.Device); err != nil {
		return nil, err
	}
	return p, p.send()
}

// randomKey belongs to an example's place in its batch, so micro-batches do not change it.
func randomKey(seed uint64, step, example int) int32 {
	var source rand.PCG
	source.Seed(seed, uint64(step))
	source.Seed(source.Uint64(), uint64(example))
	return int32(source.Uint64() >> (64 - autograd.HashBits))
}

// Update implements [Stepper].
func (l *Learner) Update(step int, rate float64) error {
	if l.queue != nil {
		return l.queue.apply(step, rate)
	}
	if err := l.Optimizer.Update(step, rate, l.gradNorm); err != nil || l.average == nil {
		return err
	}
	return l.average.Run()
}

func (l *Learner) state() []*autograd.Variable {
	if l.scaler != nil {
		return append(l.Optimizer.State(), l.scaler.state.variable)
	}
	return l.Optimizer.State()
}

// overflowed is the loss scale at which the last Measure overflowed, or 0. Update then skips the step.
func (l *Learner) overflowed() float64 {
	if l.queue == nil {
		return 0
	}
	return l.queue.report.host[overflowedScale]
}

// learner is how a session finds the Learner in a method that embeds one.
func (l *Learner) learner() *Learner { return l }

// blame names the first parameter, from the input on, whose weights are not
// finite; or else the first whose gradient is not; or else the one with the
// largest gradient. The flat vectors are the weights and, if there is one, the gradient.
func (n *Network) blame(flats ...*autograd.Variable) (name, trouble string, err error) {
	var host buffer
	largest := -1.0
	for _, flat := range flats {
		for _, slot := range n.slots() {
			values := host.tensor(tensor.Float64, slot.Shape...)
			if err := n.Device.Read(flat, slot.Offset, values); err != nil {
				return "", "", err
			}
			size := floats.Norm(values.Float64s(), math.Inf(1))
			switch bad := !finite(size) || floats.HasNaN(values.Float64s()); {
			case bad && flat == n.Weights:
				return slot.Name, weightsNotFinite, nil
			case bad:
				return slot.Name, "whose gradient is not finite", nil
			case flat != n.Weights && size > largest:
				name, largest = slot.Name, size
			}
		}
	}
	return name, "whose gradient is the largest", nil
}

const weightsNotFinite = "whose weights are not finite"
