package data

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"thalweg/data/internal/cache"
	"thalweg/data/tokenizer"
	"thalweg/internal/usage"
)

// All is the token budget that takes the whole of a named set.
const All = math.MaxInt64

// Options say which text to open, and how to tokenize it.
type Options struct {
	// Data is the name of a set (see [List]), or else a path.
	Data string
	// Val, if not empty, is a path whose text replaces the validation split.
	Val string

	// Tokenizer is used if it is not nil, and else the one at TokenizerPath.
	// With neither, one of at most Vocab tokens is learned from the training text.
	Tokenizer     *tokenizer.Tokenizer
	TokenizerPath string
	Vocab         int

	// Context is the model's. Training text shorter than one window is refused.
	Context int
	// Tokens is how many the run will train on, or [All]. A named set is
	// downloaded only as far as that needs; other data is always read whole.
	Tokens int64
	// SplitSeed chooses the validation share of text that has nothing held out,
	// and the demo's stories. It is not the training seed: runs that are to be
	// compared keep it equal, and then share one prepared copy.
	SplitSeed uint64
	// Holdout, if above 0, keeps test files from validating, and is the size of that
	// share. [OpenAll] then returns the test files alone.
	Holdout float64

	// Offline refuses to download.
	Offline bool
	// Log receives progress and notes, unless it is nil.
	Log io.Writer
}

// A Corpus is tokenized text. It is safe for concurrent use until it is closed.
type Corpus struct {
	// Name is the set's name or the path, as it is to be shown.
	Name string
	// Generated says that a program wrote the text.
	Generated bool

	Tokenizer  *tokenizer.Tokenizer
	Train, Val *Stream

	// Hash identifies the tokenizer and the tokens of both splits. It does not
	// depend on where the text is, how it is packed or how its lines end.
	Hash string

	// Files says which file went where, and Notes what else a user should know.
	Files []File
	Notes []string

	// LearnTime and EncodeTime are what this call spent on the tokenizer and on
	// the token files, reading included. Both are 0 if it found them in the cache.
	LearnTime, EncodeTime time.Duration
}

// Open returns the corpus that the options describe, downloading and preparing
// it if the cache does not hold it yet.
func Open(ctx context.Context, o Options) (*Corpus, error) {
	if o.Context < 1 || o.Tokens < 0 {
		return nil, usage.Errorf("a context of %d or a budget of %d tokens is too small", o.Context, o.Tokens)
	}
	corpus, err := open(ctx, o, false)
	if err != nil {
		return nil, err
	}
	if err = corpus.Train.holdsWindow(o.Context); err != nil {
		err = fmt.Errorf("%s: %w", corpus.Name, err)
	} else if corpus.Val.Documents() == 0 {
		err = usage.Errorf("%s is too short to hold any of it out; give more text, or --val PATH", corpus.Name)
	}
	if err != nil {
		return nil, errors.Join(err, corpus.Close())
	}
	return corpus, nil
}

// OpenAll returns all the text at the path o.Data as one stream, held-out files
// included. Of a named set it returns the validation split. The options must
// give a tokenizer; Val, Vocab, Context and Tokens play no part.
func OpenAll(ctx context.Context, o Options) (*Stream, error) {
	if o.Tokenizer == nil && o.TokenizerPath == "" {
		return nil, usage.Errorf("reading %s for evaluation needs the model's tokenizer", o.Data)
	}
	o.Val, o.Tokens = "", 0
	corpus, err := open(ctx, o, true)
	if err != nil {
		return nil, err
	}
	return corpus.Val, corpus.Train.Close()
}

func open(ctx context.Context, o Options, evaluation bool) (*Corpus, error) {
	c, err := cache.FromEnvironment(o.Offline, o.Log)
	if err != nil {
		return nil, err
	}
	if o.Tokenizer == nil && o.TokenizerPath != "" {
		if o.Tokenizer, err = tokenizer.Load(o.TokenizerPath); err != nil {
			return nil, err
		}
	}
	if o.Tokenizer == nil && o.Vocab < tokenizer.MinSize {
		return nil, usage.Errorf("--vocab %d is too small: the 256 bytes and the end token need %d", o.Vocab, tokenizer.MinSize)
	}
	r := &request{Options: o, cache: c, evaluation: evaluation}
	return r.open(ctx)
}

func corpusHash(t *tokenizer.Tokenizer, train, val streamInfo) string {
	sum := sha256.Sum256([]byte(t.Fingerprint() + train.SHA256 + val.SHA256))
	return hex.EncodeToString(sum[:])
}

// Close unmaps both streams.
func (c *Corpus) Close() error { return errors.Join(c.Train.Close(), c.Val.Close()) }
