package adversarial

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/data"
	"thalweg/optimizers"
	"thalweg/optimizers/saddle"
	"thalweg/train"
)

// signed is steepest descent in the maximum norm.
type signed struct{}

func (signed) Validate() error { return nil }

func (signed) Update(group *optimizers.Group, x, gradient *autograd.Value) *autograd.Value {
	return group.Descend(x, gradient.Sign())
}

// attack raises a network's loss on a batch, by changing each input by a radius at most.
type attack struct {
	device                        autograd.Device
	solver                        *saddle.Solver
	classes                       int
	clean, labels, change, radius *autograd.Variable
	attacked, logits              *autograd.Variable
	show                          autograd.Program // fills the last two
	start                         *tensor.Dense
}

func newAttack(n *train.Network, e *data.Encoding, batch int) (*attack, error) {
	graph, err := n.Model.Graph(batch, false)
	if err != nil {
		return nil, err
	}
	size := batch * e.Features()
	a := &attack{
		device: n.Device, classes: len(e.Classes), clean: autograd.VariableFor(graph.Inputs[0]), labels: autograd.VariableFor(graph.Inputs[1]),
		change: autograd.NewVariable("change", autograd.Float, size), radius: autograd.NewVariable("radius", autograd.Float, 1),
		attacked: autograd.VariableFor(graph.Inputs[0]), logits: autograd.VariableFor(graph.Logits),
		start: tensor.New(tensor.WithBacking(make([]float32, size))),
	}
	clean, radius := a.clean.Value(), a.radius.Value()
	unit, low, high := autograd.Const(1), radius.Neg(), radius
	// A radius is in the data's own units. Those of an image run from 0 to 1, and it stays within them.
	if e.Kind == data.Images {
		byFeature := func(channels []float64) *autograd.Value {
			return autograd.NewTable(autograd.Float, slices.Repeat(channels, e.Features()/len(channels)), e.Features())
		}
		unit = byFeature(e.Deviation)
		pixels := clean.Mul(unit).Add(byFeature(e.Mean)).Reshape(size)
		low, high = low.Max(pixels.Neg()), high.Min(pixels.Neg().Shift(1))
	}
	input := clean.Add(a.change.Value().Reshape(clean.Shape()...).Div(unit))
	bound := map[*gorgonia.Node]*autograd.Value{graph.Inputs[0]: input, graph.Inputs[1]: a.labels.Value()}
	for _, slot := range n.Layout.Slots() {
		bound[graph.Weights[slot.Name]] = slot.In(n.Weights.Value())
	}
	outputs, err := autograd.Lower(bound, graph.Loss, graph.Logits)
	if err != nil {
		return nil, err
	}
	if a.show, err = n.Device.Compile(a.logits.Value().Assign(outputs[1]), a.attacked.Value().Assign(input)); err != nil {
		return nil, err
	}
	box := saddle.SetFunc(func(change *autograd.Value) *autograd.Value { return change.Max(low).Min(high) })
	game := saddle.Game{Value: outputs[0], Max: []saddle.Player{{Point: a.change, Rate: 1, Rule: signed{}, Within: box}}}
	a.solver, err = saddle.New(n.Device, game, saddle.Settings{Method: saddle.Simultaneous})
	return a, err
}

// strength is how far an attack may go, and in how many steps. With no steps it changes nothing.
type strength struct {
	radius float64
	steps  int
}

// run starts from a random point of the box. Its steps together can cross the box with room to spare.
func (a *attack) run(rows, labels *tensor.Dense, s strength, random *rand.Rand) error {
	start := a.start.Float32s()
	for i := range start {
		start[i] = float32(s.radius) * (2*random.Float32() - 1) * float32(min(s.steps, 1))
	}
	err := cmp.Or(a.device.Write(a.clean, 0, rows), a.device.Write(a.labels, 0, labels), a.device.Write(a.change, 0, a.start),
		autograd.WriteFloats(a.device, a.radius, []float64{s.radius}))
	for step := 0; step < s.steps && err == nil; step++ {
		err = a.solver.Step(step, 2.5*s.radius/float64(s.steps))
	}
	return cmp.Or(err, a.show.Run())
}

// accuracy is the share of a batch of examples that is classified rightly both as it is and under attack.
func (a *attack) accuracy(ctx context.Context, examples data.Batch, count int, s strength) (float64, error) {
	shape, random, right := a.clean.Value().Shape(), rand.New(rand.NewPCG(0, 0)), 0
	rows, labels := tensor.New(tensor.Of(tensor.Float32), tensor.WithShape(shape...)), tensor.New(tensor.WithBacking(make([]int32, shape[0])))
	for first := 0; first < count; first += shape[0] {
		if ctx.Err() != nil {
			return 0, context.Cause(ctx)
		}
		fooled := make([]bool, data.Fill(examples, first, rows.Float32s(), labels.Int32s()))
		for _, s := range []strength{{}, s} {
			if err := a.run(rows, labels, s, random); err != nil {
				return 0, err
			}
			logits, err := autograd.ReadFloats(a.device, a.logits)
			if err != nil {
				return 0, err
			}
			for i := range fooled {
				fooled[i] = fooled[i] || floats.MaxIdx(logits[i*a.classes:][:a.classes]) != int(labels.Int32s()[i])
			}
		}
		for _, is := range fooled {
			if !is {
				right++
			}
		}
	}
	return float64(right) / float64(count), nil
}
