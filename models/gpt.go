package models

import (
	"fmt"
	"math"
	"strings"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/autograd/named"
	"thalweg/internal/usage"
)

// GPT is the GPT-2 architecture (Radford et al., 2019), with the output layer
// tied to the embedding. Its tensors have the names and shapes that Hugging Face
// gives them, without the prefix "transformer.".
type GPT struct {
	Layers, Width, Heads, Context, Vocab int
	// Dropout is the rate for the embeddings, the attention weights and the residual branches.
	Dropout float64
}

// GPTEpsilon is what a GPT's layer norms add to the variance.
const GPTEpsilon = 1e-5

// TinyStories10M has 10,544,256 parameters.
func TinyStories10M() GPT { return GPT{Layers: 5, Width: 384, Heads: 6, Context: 256, Vocab: 4096} }

// TinyStories1M has 1,135,744 parameters, few enough for sweeps on a laptop.
func TinyStories1M() GPT { return GPT{Layers: 3, Width: 128, Heads: 2, Context: 128, Vocab: 4096} }

// Validate reports a size or a rate that makes no model, as a usage error.
func (m GPT) Validate() error {
	err := checkSizes(size{"layers", m.Layers, 1, 1 << 10}, size{"width", m.Width, 1, 1 << 16}, size{"heads", m.Heads, 1, 1 << 16},
		size{"context", m.Context, 1, 1 << 20}, size{"vocab", m.Vocab, 1, 1 << 22})
	if err != nil {
		return err
	}
	if m.Width%m.Heads != 0 {
		return usage.Errorf("width %d does not split into %d heads: make width a multiple of heads", m.Width, m.Heads)
	}
	if !(0 <= m.Dropout && m.Dropout < 1) {
		return usage.Errorf("dropout is %v, and must be at least 0 and below 1", m.Dropout)
	}
	return nil
}

// Parameters implements [Model].
func (m GPT) Parameters() []autograd.Parameter {
	var all []autograd.Parameter
	add := func(name string, role autograd.Role, shape ...int) {
		all = append(all, autograd.Parameter{Name: name, Shape: shape, Role: role})
	}
	norm := func(name string) {
		add(name+".weight", autograd.Gain, m.Width)
		add(name+".bias", autograd.Bias, m.Width)
	}
	linear := func(name string, in, out int) {
		add(name+".weight", autograd.Hidden, in, out)
		add(name+".bias", autograd.Bias, out)
	}
	add("wte.weight", autograd.Outer, m.Vocab, m.Width)
	add("wpe.weight", autograd.Outer, m.Context, m.Width)
	for layer := range m.Layers {
		block := blockName(layer)
		norm(block + "ln_1")
		linear(block+"attn.c_attn", m.Width, 3*m.Width)
		linear(block+"attn.c_proj", m.Width, m.Width)
		norm(block + "ln_2")
		linear(block+"mlp.c_fc", m.Width, 4*m.Width)
		linear(block+"mlp.c_proj", 4*m.Width, m.Width)
	}
	norm("ln_f")
	return all
}

func blockName(layer int) string { return fmt.Sprintf("h.%d.", layer) }

// Initialize implements [Model] as GPT-2 does. Matrices are normal with deviation
// 0.02, and smaller where they add to the residual stream, so that its variance
// does not grow with depth.
func (m GPT) Initialize(p autograd.Parameter, seed uint64, dst *tensor.Dense) {
	mean, deviation := 0.0, 0.02
	switch {
	case p.Role == autograd.Gain:
		mean, deviation = 1, 0
	case p.Role == autograd.Bias:
		deviation = 0
	case strings.HasSuffix(p.Name, ".c_proj.weight"):
		deviation /= math.Sqrt(2 * float64(m.Layers))
	}
	fillNormal(dst, mean, deviation, seed, p.Name)
}

// Graph implements [Model]. Its inputs are tokens and targets, each Int32
// [batch, context], and its logits are [batch*context, vocab]. A negative target
// is ignored: it counts as 0 in a mean over all positions.
func (m GPT) Graph(batch int, training bool) (*Graph, error) {
	if err := checkBatch(batch); err != nil {
		return nil, err
	}
	net, err := m.newNetwork()
	if err != nil {
		return nil, err
	}
	tokens := net.Input("tokens", autograd.Int, batch, m.Context)
	targets := net.Input("targets", autograd.Int, batch, m.Context)
	if training && m.Dropout > 0 {
		net.dropout, net.keys = m.Dropout, net.Input("keys", autograd.Int, batch)
	}
	logits := net.logits(tokens, net.weights["wpe.weight"], func(qkv *gorgonia.Node) *gorgonia.Node {
		return net.Attention(qkv, net.keys, named.Attention{Batch: batch, Heads: m.Heads, Dropout: net.dropout})
	})
	loss := net.CrossEntropy(logits, targets)
	if err := net.Err(); err != nil {
		return nil, err
	}
	return &Graph{Weights: net.weights, Inputs: []*gorgonia.Node{tokens, targets}, Keys: net.keys, Loss: loss, Logits: logits}, nil
}

// gptNetwork is a GPT's graph under construction.
type gptNetwork struct {
	*network
	blocks  int
	dropout float64
	keys    *gorgonia.Node
}

func (m GPT) newNetwork() (*gptNetwork, error) {
	if err := m.Validate(); err != nil {
		return nil, err
	}
	return &gptNetwork{network: newNetwork(m), blocks: m.Layers}, nil
}

// logits is the architecture. Positions holds the embeddings of the tokens' places.
func (n *gptNetwork) logits(tokens, positions *gorgonia.Node, attend func(qkv *gorgonia.Node) *gorgonia.Node) *gorgonia.Node {
	x := n.drop(n.AddPositions(n.Embedding(n.weights["wte.weight"], tokens), positions)) // [batch*time, width]
	for layer := range n.blocks {
		block := blockName(layer)
		mixed := attend(n.linear(block+"attn.c_attn", n.norm(block+"ln_1", x)))
		x = n.Add(x, n.drop(n.linear(block+"attn.c_proj", mixed)))
		hidden := n.GELU(n.linear(block+"mlp.c_fc", n.norm(block+"ln_2", x)))
		x = n.Add(x, n.drop(n.linear(block+"mlp.c_proj", hidden)))
	}
	return n.Unembedding(n.norm("ln_f", x), n.weights["wte.weight"])
}

func (n *gptNetwork) linear(name string, x *gorgonia.Node) *gorgonia.Node {
	return n.Linear(x, n.weights[name+".weight"], n.weights[name+".bias"])
}

func (n *gptNetwork) norm(name string, x *gorgonia.Node) *gorgonia.Node {
	return n.LayerNorm(x, n.weights[name+".weight"], n.weights[name+".bias"], GPTEpsilon)
}

func (n *gptNetwork) drop(x *gorgonia.Node) *gorgonia.Node { return n.Dropout(x, n.keys, n.dropout) }
