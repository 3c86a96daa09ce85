package models

import (
	"cmp"
	"math"
	"strings"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"thalweg/autograd"
)

// GAN is a generative adversarial network for rows of numbers (Goodfellow et al.
// 2014). The generator turns uniform noise into a row, and the discriminator
// gives a row the logit of being real. Each has Layers hidden layers of Width
// leaky ReLUs, with tensors named like an [MLP]'s after "generator." and
// "discriminator.".
type GAN struct{ Features, Layers, Width int }

// The prefixes of the two networks' tensors.
const (
	Generator     = "generator."
	Discriminator = "discriminator."
)

// Validate reports a size that makes no model, as a usage error.
func (m GAN) Validate() error { return MLP{m.Features, m.Layers, m.Width, 2}.Validate() }

// latent is the number of random inputs. Fewer than the features could fill no
// volume, and many more make the generator drop modes.
func (m GAN) latent() int { return m.Features + 2 }

func (m GAN) networks() map[string]MLP {
	return map[string]MLP{Generator: {m.latent(), m.Layers, m.Width, m.Features}, Discriminator: {m.Features, m.Layers, m.Width, 1}}
}

// ParametersOf lists the tensors of the [Generator] or the [Discriminator].
func (m GAN) ParametersOf(network string) []autograd.Parameter {
	all := m.networks()[network].Parameters()
	for i := range all {
		all[i].Name = network + all[i].Name
	}
	return all
}

// Parameters implements [Model].
func (m GAN) Parameters() []autograd.Parameter {
	return append(m.ParametersOf(Generator), m.ParametersOf(Discriminator)...)
}

// Initialize implements [Model] with PyTorch's defaults.
func (m GAN) Initialize(p autograd.Parameter, seed uint64, dst *tensor.Dense) {
	inputs := m.Width
	for name, network := range m.networks() {
		if strings.HasPrefix(p.Name, name+mlpName(0)+".") {
			inputs = network.Features
		}
	}
	fillLikePyTorch(dst, inputs, seed, p.Name)
}

// Graph implements [Model]. Its input is real rows [batch, features], and it
// always takes keys, for the noise. Its Logits are the generated rows. Its Loss is
// the discriminator's: the mean cross-entropy on the real rows plus that on the
// generated ones, which is 2 log 2 when they cannot be told apart.
func (m GAN) Graph(batch int, _ bool) (*Graph, error) {
	graph, _, err := m.Game(batch)
	return graph, err
}

// Game is Graph with the generator's loss: the cross-entropy of its rows against
// the label "real". Unlike minus the discriminator's loss, that keeps its
// gradient while the discriminator is winning.
func (m GAN) Game(batch int) (graph *Graph, generatorLoss *gorgonia.Node, err error) {
	if err := cmp.Or(m.Validate(), checkBatch(batch)); err != nil {
		return nil, nil, err
	}
	net := newNetwork(m)
	rows, keys := net.Input("rows", autograd.Float, batch, m.Features), net.Input("keys", autograd.Int, batch)
	pass := func(network string, x *gorgonia.Node) *gorgonia.Node {
		for layer := range m.Layers {
			x = net.Define("leaky relu", leakyReLU, net.dense(network+mlpName(layer), x))
		}
		return net.dense(network+mlpName(m.Layers), x)
	}
	generated := pass(Generator, net.Define("noise", m.noise, keys))
	onReal, onGenerated := pass(Discriminator, rows), pass(Discriminator, generated)
	loss := net.Add(net.Define("real", asReal, onReal), net.Define("generated", asGenerated, onGenerated))
	generatorLoss = net.Define("fooled", asReal, onGenerated)
	if err := net.Err(); err != nil {
		return nil, nil, err
	}
	return &Graph{Weights: net.weights, Inputs: []*gorgonia.Node{rows}, Keys: keys, Loss: loss, Logits: generated}, generatorLoss, nil
}

// noise is uniform, with mean 0 and variance 1.
func (m GAN) noise(keys []*autograd.Value) *autograd.Value {
	return keys[0].Split(m.latent()).Scale(1.0 / (1 << autograd.HashBits)).Shift(-0.5).Scale(math.Sqrt(12))
}

func leakyReLU(in []*autograd.Value) *autograd.Value { return in[0].Max(in[0].Scale(0.2)) }

// asReal and asGenerated are the mean cross-entropy of logits against each label.
func asReal(logits []*autograd.Value) *autograd.Value      { return logits[0].Neg().Softplus().MeanAll() }
func asGenerated(logits []*autograd.Value) *autograd.Value { return logits[0].Softplus().MeanAll() }
