package sample

import (
	"container/heap"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"thalweg/internal/usage"
)

// Options say how much to write, and how to draw each token. The temperature
// applies first, then TopK, then TopP.
type Options struct {
	// Tokens is the most new tokens to write.
	Tokens int
	// Temperature divides the logits. At 0 the likeliest token is always taken.
	Temperature float64
	// TopK keeps that many of the likeliest tokens. At 0 it is off.
	TopK int
	// TopP keeps the fewest of the likeliest tokens whose probabilities reach it. At 1 it is off.
	TopP float64
	// Seed decides the draws.
	Seed uint64
}

// Validate reports an option that is out of range, as a usage error.
func (o Options) Validate() error {
	switch {
	case o.Tokens < 0:
		return usage.Errorf("tokens is %d, and must be at least 0", o.Tokens)
	case !(0 <= o.Temperature && o.Temperature < math.Inf(1)):
		return usage.Errorf("temperature is %v, and must be finite and at least 0 (0 takes the likeliest token)", o.Temperature)
	case o.TopK < 0:
		return usage.Errorf("top-k is %d, and must be at least 0 (0 keeps every token)", o.TopK)
	case !(0 < o.TopP && o.TopP <= 1):
		return usage.Errorf("top-p is %v, and must be above 0 and at most 1 (1 keeps every token)", o.TopP)
	}
	return nil
}

// chooser draws tokens from logits.
type chooser struct {
	Options
	random *rand.Rand
	all    candidates
}

func newChooser(o Options) *chooser {
	return &chooser{Options: o, random: rand.New(rand.NewPCG(o.Seed, 0))}
}

func (c *chooser) choose(logits []float64) (int32, error) {
	top := slices.Max(logits)
	if math.IsNaN(top) || math.IsInf(top, 0) {
		return 0, errors.New("the model's logits are not finite, so its weights have diverged: sample from an earlier checkpoint")
	}
	if c.Temperature == 0 {
		return int32(slices.Index(logits, top)), nil
	}
	c.all = c.all[:0]
	for token, logit := range logits {
		if weight := math.Exp((logit - top) / c.Temperature); weight > 0 {
			c.all = append(c.all, candidate{int32(token), weight})
		}
	}
	kept := c.all
	if 0 < c.TopK && c.TopK < len(kept) {
		kept = kept.likeliest(c.TopK, math.Inf(1))
	}
	if c.TopP < 1 {
		kept = kept.likeliest(len(kept), c.TopP*kept.weight())
	}
	rest := c.random.Float64() * kept.weight()
	for _, option := range kept {
		if rest -= option.weight; rest < 0 {
			return option.token, nil
		}
	}
	return kept[len(kept)-1].token, nil // rounding left a little over
}

type candidate struct {
	token  int32
	weight float64 // proportional to the probability
}

// candidates is a heap.Interface with the likeliest on top.
type candidates []candidate

func (c candidates) weight() (sum float64) {
	for _, option := range c {
		sum += option.weight
	}
	return sum
}

// likeliest reorders c, and returns its likeliest until they reach a count or a
// weight. It sorts only those.
func (c candidates) likeliest(count int, weight float64) candidates {
	rest := c
	heap.Init(&rest)
	for ; count > 0 && weight > 0; count-- {
		weight -= rest[0].weight
		heap.Pop(&rest)
	}
	return c[len(rest):]
}

func (c candidates) Len() int           { return len(c) }
func (c candidates) Less(i, j int) bool { return c[i].weight > c[j].weight }
func (c candidates) Swap(i, j int)      { c[i], c[j] = c[j], c[i] }
func (c *candidates) Push(x any)        { *c = append(*c, x.(candidate)) }

// Pop leaves the candidate just past the end of the heap.
func (c *candidates) Pop() any {
	*c = (*c)[:len(*c)-1]
	return nil
}
