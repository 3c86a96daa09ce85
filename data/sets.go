package data

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"thalweg/data/internal/cache"
	"thalweg/data/internal/source"
	"thalweg/data/internal/stories"
)

// A set is a named corpus.
type set struct {
	name, about string
	generated   bool
	shards      []cache.Part // of the training text, in order
	val         []cache.Part // empty if a share is held out
}

func sets() []set {
	const tinyStories = "https://huggingface.co/datasets/roneneldan/TinyStories/resolve/f54c09fd23315a6f9c86f9dc80f725de7d8f9c64/"
	return []set{
		{name: Demo, about: "generated stories, built in", generated: true},
		{
			name:  "tinystories",
			about: "TinyStories V2, by Ronen Eldan and Yuanzhi Li (CDLA-Sharing-1.0)",
			shards: cache.Remote{
				URL:    tinyStories + "TinyStoriesV2-GPT4-train.txt",
				Size:   2_227_753_162,
				SHA256: "6418d412de72888f52b5142c761ac21a582f7d1166f0bfbdb5f03ccfdec90443",
			}.Shards(16 << 20),
			val: []cache.Part{cache.Remote{
				URL:    tinyStories + "TinyStoriesV2-GPT4-valid.txt",
				Size:   22_502_601,
				SHA256: "6874bae9a4c1a4e7edcf0e53b86c17817e9cf881fc75ff2368da457b80c0585d",
			}.Head(2 << 20)},
		},
		{
			name:  "tinyshakespeare",
			about: "Tiny Shakespeare, compiled by Andrej Karpathy (public domain)",
			shards: cache.Remote{
				URL:    "https://raw.githubusercontent.com/karpathy/char-rnn/6f9487a6fe5b420b7ca9afb0d7c078e37c1d1b4e/data/tinyshakespeare/input.txt",
				Size:   1_115_394,
				SHA256: "86c4e6aa9db7c042ec79f339dcb96d42b0075e16b8fc2e86bf0ca57e2dc565ed",
			}.Shards(16 << 20),
		},
	}
}

func findSet(name string) *set {
	for _, s := range sets() {
		if s.name == name {
			return &s
		}
	}
	return nil
}

// IsNamed reports whether Options.Data would be taken as a name and not as a path.
func IsNamed(data string) bool { return findSet(data) != nil }

func setNames() string {
	var names []string
	for _, s := range sets() {
		names = append(names, s.name)
	}
	return strings.Join(names, ", ")
}

// openSet prepares the fewest shards that hold the budget. The first shard
// alone teaches the tokenizer, and tells how many tokens to expect of the others.
func (r *request) openSet(ctx context.Context, val []source.File) (*Corpus, error) {
	for shards := 1; ; {
		o, err := r.withFiles(ctx, r.setOrigin(ctx, shards), val, true)
		if err != nil {
			return nil, err
		}
		corpus, err := r.prepared(ctx, o)
		if err != nil || shards >= len(r.set.shards) {
			return corpus, err
		}
		usable := max(corpus.Train.Len()-int64(r.Context), 1)
		if usable >= r.Tokens {
			return corpus, nil
		}
		needed := float64(shards) * float64(r.Tokens) / float64(usable)
		shards = int(min(needed+1, float64(len(r.set.shards))))
		r.Tokenizer = corpus.Tokenizer
		if err := corpus.Close(); err != nil {
			return nil, err
		}
	}
}

func (r *request) setOrigin(ctx context.Context, shards int) origin {
	if r.set.generated {
		return origin{identity: []any{Demo, stories.Version()}, loaders: []loader{r.generate}}
	}
	train, val := r.set.shards[:shards], r.set.val
	if r.Val != "" {
		val = nil
	} else if r.evaluation && val != nil {
		train = nil
	}
	return origin{identity: []any{train, val}, loaders: []loader{func(string) ([]input, error) {
		if err := r.set.fetch(ctx, r.cache, slices.Concat(train, val)); err != nil {
			return nil, err
		}
		return slices.Concat(downloaded(r.cache, train, source.Train), downloaded(r.cache, val, source.Validation)), nil
	}}}
}

func (s *set) fetch(ctx context.Context, c *cache.Cache, parts []cache.Part) error {
	err := c.Fetch(ctx, s.name, parts)
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("%s: %w\nUse your own text with --data PATH, or generated stories with --data demo", s.name, err)
	}
	return err
}
