package models

import (
	"gorgonia.org/gorgonia"

	"thalweg/autograd"
	"thalweg/autograd/layers"
)

// Decoder is a GPT that reads one token at a time, and keeps the keys and values
// of the earlier ones in a cache.
type Decoder struct {
	// Token and Position are Int [1]. Positions count up from 0 after each Forget,
	// and stay below the model's context.
	Token, Position *autograd.Variable
	// Logits, [1, vocab], scores the token that follows.
	Logits *autograd.Value
	// Remember enters the token in the cache. It belongs in the program that computes Logits.
	Remember []autograd.Assignment
	// Forget empties the cache.
	Forget []autograd.Assignment
}

// Decoder builds the network for decoding, on a flat vector of weights.
func (m GPT) Decoder(layout *autograd.Layout, weights *autograd.Value) (*Decoder, error) {
	net, err := m.newNetwork()
	if err != nil {
		return nil, err
	}
	token, position := net.Input("token", autograd.Int, 1), net.Input("position", autograd.Int, 1)
	var before, after []*gorgonia.Node
	logits := net.logits(token, net.Embedding(net.weights["wpe.weight"], position), func(qkv *gorgonia.Node) *gorgonia.Node {
		block := blockName(len(before) / 2)
		cache := layers.Cache{
			Keys:   net.Input(block+"attn.keys", autograd.Float, m.Context, m.Width),
			Values: net.Input(block+"attn.values", autograd.Float, m.Context, m.Width),
		}
		mixed, entered := net.CachedAttention(qkv, position, cache, m.Heads)
		before, after = append(before, cache.Keys, cache.Values), append(after, entered.Keys, entered.Values)
		return mixed
	})
	if err := net.Err(); err != nil {
		return nil, err
	}

	bound, _, err := bindWeights(net.weights, layout, weights)
	if err != nil {
		return nil, err
	}
	decoder := &Decoder{Token: bound.declare(token), Position: bound.declare(position)}
	for _, cache := range before {
		decoder.Forget = append(decoder.Forget, bound.declare(cache).Value().Assign(autograd.Const(0)))
	}
	values, err := autograd.Lower(bound, append(after, logits)...)
	if err != nil {
		return nil, err
	}
	for i, cache := range before {
		decoder.Remember = append(decoder.Remember, bound[cache].Assign(values[i]))
	}
	decoder.Logits = values[len(after)]
	return decoder, nil
}
