package lifted

import (
	"errors"
	"fmt"
	"reflect"

	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/autograd/named"
	"thalweg/models"
)

// Network is a multilayer perceptron whose weights are on a device.
type Network struct {
	Device autograd.Device
	Model  models.MLP
	// Layout is that of the model's parameters, and Weights a flat vector of it.
	Layout  *autograd.Layout
	Weights *autograd.Variable
	// Activation, if not nil, replaces ReLU. Its slope must be at most 1.
	Activation func(*autograd.Value) *autograd.Value
}

// NewNetwork puts a model on a device, with the initial weights of a seed.
func NewNetwork(device autograd.Device, model models.MLP, seed uint64) (n Network, err error) {
	if err := model.Validate(); err != nil {
		return n, err
	}
	n = Network{Device: device, Model: model}
	if n.Layout, err = autograd.NewLayout(model.Parameters()); err != nil {
		return n, err
	}
	n.Weights = n.Layout.NewVariable("weights")
	for _, slot := range n.Layout.Slots() {
		values := n.onHost(autograd.Float, slot.Shape...)
		model.Initialize(slot.Parameter, seed, values)
		if err := device.Write(n.Weights, slot.Offset, values); err != nil {
			return n, err
		}
	}
	return n, nil
}

func (n Network) onHost(kind autograd.Kind, shape ...int) *tensor.Dense {
	return tensor.New(tensor.Of(n.Device.Precision().Dtype(kind)), tensor.WithShape(shape...))
}

func (n Network) validate() error {
	if n.Device == nil || n.Layout == nil || n.Weights == nil {
		return errors.New("a network needs a device, a layout and weights")
	}
	if err := n.Model.Validate(); err != nil {
		return err
	}
	own, err := autograd.NewLayout(n.Model.Parameters())
	if err == nil && !reflect.DeepEqual(own.Slots(), n.Layout.Slots()) {
		return fmt.Errorf("the layout is not that of the model %+v", n.Model)
	}
	return err
}

// Logits is the plain forward pass of rows [batch, features].
func (n Network) Logits(rows *autograd.Value) *autograd.Value {
	_, logits := n.forward(rows.Reshape(1, rows.Dim(0), rows.Dim(1)), 0)
	return logits.Reshape(rows.Dim(0), n.Model.Classes)
}

// forward gives each hidden layer's activations. Unless block is 0, no gradient
// passes between blocks of so many layers.
func (n Network) forward(x *autograd.Value, block int) (hidden []*autograd.Value, logits *autograd.Value) {
	layers := n.layers(n.Weights.Value())
	for i, layer := range layers[:n.Model.Layers] {
		x = n.activate(layer.affine(x))
		if hidden = append(hidden, x); block > 0 && (i+1)%block == 0 {
			x = x.Detach()
		}
	}
	return hidden, last(layers).affine(x)
}

func (n Network) activate(z *autograd.Value) *autograd.Value {
	if n.Activation == nil {
		return z.ReLU()
	}
	return n.Activation(z)
}

// stack is dense layers of one shape, side by side. They are computed in one
// batched product, whose parts the device shares out among its threads.
type stack struct {
	w *autograd.Value // [layers, out, in]
	b *autograd.Value // [layers, 1, out]
}

// stackAt finds a stack in a flat vector, by the offsets of its weights and its biases.
func stackAt(flat *autograd.Value, w, b, layers, out, in int) stack {
	return stack{flat.Slice(0, w, w+layers*out*in).Reshape(layers, out, in), flat.Slice(0, b, b+layers*out).Reshape(layers, 1, out)}
}

// affine maps x [layers, batch, in] to [layers, batch, out].
func (s stack) affine(x *autograd.Value) *autograd.Value { return x.MatMul(s.w.T()).Add(s.b) }

func (s stack) plus(t stack) stack { return stack{s.w.Add(t.w), s.b.Add(t.b)} }

func (s stack) assign(t stack, factor *autograd.Value) []autograd.Assignment {
	return []autograd.Assignment{s.w.Assign(t.w.Mul(factor)), s.b.Assign(t.b.Mul(factor))}
}

// gain estimates the square of each layer's spectral norm, by power iteration: [layers, 1, 1].
func (s stack) gain() (gain *autograd.Value) {
	const iterations = 5
	v := s.w.Slice(1, 0, 1).Shift(1e-3)
	for range iterations {
		v = v.Div(v.Square().Sum(2).Sqrt().Shift(tiny)).MatMul(s.w.T()).MatMul(s.w)
	}
	return v.Square().Sum(2).Sqrt()
}

// tiny keeps 0/0 at 0.
const tiny = 1e-30

// span is count layers of one shape in a flat vector, from the first on. A layout
// has all the matrices in order, then all the biases.
func (n Network) span(flat *autograd.Value, first, count int) stack {
	slots := n.Layout.Slots()
	w, b := slots[first], slots[n.Model.Layers+1+first]
	return stackAt(flat, w.Offset, b.Offset, count, w.Shape[0], w.Shape[1])
}

// layers cuts a flat vector into stacks of one layer.
func (n Network) layers(flat *autograd.Value) (all []stack) {
	for i := range n.Model.Layers + 1 {
		all = append(all, n.span(flat, i, 1))
	}
	return all
}

// stacks cuts a flat vector into the first layer, any middle ones, and the last.
func (n Network) stacks(flat *autograd.Value) []stack {
	hidden := n.Model.Layers
	if hidden == 1 {
		return n.layers(flat)
	}
	return []stack{n.span(flat, 0, 1), n.span(flat, 1, hidden-1), n.span(flat, hidden, 1)}
}

func last[T any](list []T) T { return list[len(list)-1] }

// problem is a network and a batch. Activations are one value [hidden layers, batch, width].
type problem struct {
	Network
	x      *autograd.Value // [1, batch, features]
	labels *autograd.Value
	batch  int
}

// inputs is what each stack reads.
func (p problem) inputs(a *autograd.Value) []*autograd.Value {
	hidden := p.Model.Layers
	if hidden == 1 {
		return []*autograd.Value{p.x, a}
	}
	return []*autograd.Value{p.x, a.Slice(0, 0, hidden-1), a.Slice(0, hidden-1, hidden)}
}

// outputs is what each stack but the last should give.
func (p problem) outputs(a *autograd.Value) []*autograd.Value {
	if p.Model.Layers == 1 {
		return []*autograd.Value{a}
	}
	return []*autograd.Value{a.Slice(0, 0, 1), a.Slice(0, 1, p.Model.Layers)}
}

// affine applies every layer to the activations below it, all at once.
func (p problem) affine(w []stack, a *autograd.Value) (hidden, logits *autograd.Value) {
	var all []*autograd.Value
	for i, x := range p.inputs(a) {
		all = append(all, w[i].affine(x))
	}
	return autograd.Join(0, all[:len(all)-1]...), last(all)
}

// gaps is the constraints h = a - f(a, w), and the logits of the top activations.
func (p problem) gaps(w []stack, a *autograd.Value) (h, logits *autograd.Value) {
	z, logits := p.affine(w, a)
	return a.Sub(p.activate(z)), logits
}

func (p problem) meanLoss(logits *autograd.Value) *autograd.Value {
	return p.loss(logits).Scale(1 / float64(p.batch))
}

// loss is summed, so that an example's activations move alike in any batch.
func (p problem) loss(logits *autograd.Value) *autograd.Value {
	return named.CrossEntropy(logits.Reshape(p.batch, p.Model.Classes), p.labels).SumAll()
}

// lossCurvature bounds the second derivative of the cross-entropy by the logits.
const lossCurvature = 0.5

// stiffness is the curvature of loss + rho/2 |h|² by each layer's activations,
// [hidden layers, 1, 1]. Steps of its inverse stay stable as the weights grow.
// The layer above the top activations has the curvature top by its outputs.
func (p problem) stiffness(rho, top float64) *autograd.Value {
	var above []*autograd.Value
	w := p.stacks(p.Weights.Value())
	for _, middle := range w[1 : len(w)-1] {
		above = append(above, middle.gain().Scale(rho))
	}
	return autograd.Join(0, append(above, last(w).gain().Scale(top))...).Shift(rho)
}

func halfSquare(x *autograd.Value) *autograd.Value { return x.Square().SumAll().Scale(0.5) }

func rootMeanSquare(x *autograd.Value) *autograd.Value { return x.Square().MeanAll().Sqrt() }
