package models

import (
	"cmp"
	"fmt"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"thalweg/autograd"
)

// CNN classifies images of the given size. It has four 3x3 convolutions, each
// with batch norm and ReLU and all but the first with 2x2 max pooling, then a
// mean over the pixels and a linear layer. Its tensors have the names and shapes
// of PyTorch modules conv1 to conv4, bn1 to bn4 and fc.
type CNN struct{ Height, Width, Channels, Classes int }

var cnnChannels = []int{32, 64, 128, 128}

const batchNormEpsilon = 1e-5

// CIFAR10 is the CNN for CIFAR-10. It has 242,474 parameters.
func CIFAR10() CNN { return CNN{Height: 32, Width: 32, Channels: 3, Classes: 10} }

// Validate reports a size that makes no model, as a usage error.
func (m CNN) Validate() error {
	const smallest = 8 // Three poolings leave one pixel.
	return checkSizes(size{"the images' height", m.Height, smallest, 1 << 12}, size{"the images' width", m.Width, smallest, 1 << 12},
		size{"the number of channels", m.Channels, 1, 1 << 10}, classCount(m.Classes))
}

func cnnNames(layer int) (convolution, norm string) {
	return fmt.Sprint("conv", layer+1), fmt.Sprint("bn", layer+1)
}

// Parameters implements [Model].
func (m CNN) Parameters() (all []autograd.Parameter) {
	in := m.Channels
	for layer, out := range cnnChannels {
		convolution, norm := cnnNames(layer)
		all = append(all,
			autograd.Parameter{Name: convolution + ".weight", Shape: autograd.Shape{out, in, 3, 3}, Role: autograd.Hidden},
			autograd.Parameter{Name: norm + ".weight", Shape: autograd.Shape{out}, Role: autograd.Gain},
			autograd.Parameter{Name: norm + ".bias", Shape: autograd.Shape{out}, Role: autograd.Bias})
		in = out
	}
	return append(all, denseParameters("fc", autograd.Outer, in, m.Classes)...)
}

// State implements [Stateful].
func (CNN) State() (all []Statistic) {
	for layer, channels := range cnnChannels {
		_, norm := cnnNames(layer)
		all = append(all, Statistic{norm + ".running_mean", channels, 0}, Statistic{norm + ".running_var", channels, 1})
	}
	return all
}

// Initialize implements [Model] with PyTorch's defaults.
func (CNN) Initialize(p autograd.Parameter, seed uint64, dst *tensor.Dense) {
	switch {
	case p.Name == "fc.bias":
		fillLikePyTorch(dst, cnnChannels[len(cnnChannels)-1], seed, p.Name)
	case p.Role == autograd.Bias:
		fillNormal(dst, 0, 0, seed, p.Name)
	case p.Role == autograd.Gain:
		fillNormal(dst, 1, 0, seed, p.Name)
	default:
		fillLikePyTorch(dst, p.Shape[1:].Size(), seed, p.Name)
	}
}

// Graph implements [Model]. Its inputs are images [batch, height, width,
// channels] and labels, Int32 [batch].
func (m CNN) Graph(batch int, training bool) (*Graph, error) {
	if err := cmp.Or(m.Validate(), checkBatch(batch)); err != nil {
		return nil, err
	}
	net := newNetwork(m)
	images := net.Input("images", autograd.Float, batch, m.Height, m.Width, m.Channels)
	norms := newBatchNorms(net, m, training)
	x := images
	for layer := range cnnChannels {
		convolution, norm := cnnNames(layer)
		x = norms.apply(norm, net.Convolution(x, net.weights[convolution+".weight"], 1, 1))
		if layer > 0 {
			x = net.MaxPool(x, 2) // It commutes with ReLU, which then has a quarter of the work.
		}
		x = net.ReLU(x)
	}
	logits, measured := net.dense("fc", net.SpatialMean(x)), norms.measurements()
	graph, err := net.classify(images, logits, batch)
	if err != nil {
		return nil, err
	}
	graph.Measured, graph.State = measured, norms.state
	return graph, nil
}

// batchNorms applies a model's batch norms, in the order of its statistics.
type batchNorms struct {
	*network
	state    *gorgonia.Node // nil in training
	read     int            // how much of it earlier layers have used
	measured []*gorgonia.Node
}

func newBatchNorms(net *network, m Stateful, training bool) *batchNorms {
	if training {
		return &batchNorms{network: net}
	}
	return &batchNorms{network: net, state: net.Input("state", autograd.Float, StateSize(m))}
}

func (b *batchNorms) apply(name string, x *gorgonia.Node) *gorgonia.Node {
	gain, bias := b.weights[name+".weight"], b.weights[name+".bias"]
	if b.state == nil {
		y, measured := b.BatchNorm(x, gain, bias, batchNormEpsilon)
		b.measured = append(b.measured, measured)
		return y
	}
	start, end := b.read, b.read+2*gain.Shape()[0]
	b.read = end
	statistics := b.Define("statistics", func(in []*autograd.Value) *autograd.Value { return in[0].Slice(0, start, end) }, b.state)
	return b.FrozenBatchNorm(x, gain, bias, statistics, batchNormEpsilon)
}

func (b *batchNorms) measurements() *gorgonia.Node {
	if b.state != nil {
		return nil
	}
	return b.Define("measurements", func(in []*autograd.Value) *autograd.Value { return autograd.Join(0, in...) }, b.measured...)
}

// StateSize is the length of the vector that holds a model's statistics.
func StateSize(m Stateful) (n int) {
	for _, s := range m.State() {
		n += s.Size
	}
	return n
}
