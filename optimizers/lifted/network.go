package lifted

import (
	"errors"
	"fmt"
	"math"
	"reflect"

	"gorgonia.org/tensor"

	"thalweg/autograd"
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

// NewTanhNetwork is [NewNetwork] with tanh. Its weights have a variance of 1 over
// their layer's inputs, so that a signal survives many layers.
func NewTanhNetwork(device autograd.Device, model models.MLP, seed uint64) (Network, error) {
	n, err := NewNetwork(device, model, seed)
	if err != nil {
		return n, err
	}
	n.Activation = (*autograd.Value).Tanh
	widen, err := device.Compile(n.Weights.Value().Assign(n.Weights.Value().Scale(math.Sqrt(3))))
	if err != nil {
		return n, err
	}
	return n, widen.Run()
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
