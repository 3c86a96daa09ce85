package data

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"thalweg/data/internal/cache"
	"thalweg/data/internal/source"
	"thalweg/data/internal/text"
	"thalweg/data/tokenizer"
)

// A prepared corpus is a cache entry of these files and a tokenizer.json.
const (
	preparedKind = "text"
	manifestFile = "manifest.json"
	trainFile    = "train.tokens"
	valFile      = "val.tokens"
)

// preparedFormat is part of every entry's key. Raise it with any change to the
// files above or to the tokens that the same options give.
const preparedFormat = 1

// maxLearned bounds the text that a tokenizer learns from, and so its memory.
const maxLearned = 16 << 20

type manifest struct {
	Format    int          `json:"format"`
	Name      string       `json:"name"`
	Vocab     int          `json:"vocab"`
	Tokenizer string       `json:"tokenizer"` // its fingerprint
	Train     streamInfo   `json:"train"`
	Val       streamInfo   `json:"val"`
	Files     []fileRecord `json:"files"`
	Notes     []string     `json:"notes"`
}

// A request is one call of Open or OpenAll.
type request struct {
	Options
	cache      *cache.Cache
	evaluation bool // only a validation split is wanted
	set        *set // nil for a path

	learnTime, encodeTime time.Duration
}

// An origin is text that need not be touched if its tokens are in the cache.
type origin struct {
	identity  []any // all that the text depends on
	loaders   []loader
	snapshots []source.Snapshot // of those parts that could be edited meanwhile
	notes     []string
}

// A loader fetches, generates or unpacks text. It may keep files in scratch.
type loader func(scratch string) ([]input, error)

func (r *request) name() string {
	if r.set != nil && r.set.generated {
		return r.Data + " (generated)"
	}
	return r.Data
}

// prepared opens the tokens of an origin, making them first if need be.
func (r *request) prepared(ctx context.Context, o origin) (*Corpus, error) {
	var vocabulary any = r.Vocab
	if r.Tokenizer != nil {
		vocabulary = r.Tokenizer.Fingerprint()
	}
	key := cache.Key(preparedKind, preparedFormat, o.identity, vocabulary, r.SplitSeed, r.evaluation, r.Val != "")
	var corpus *Corpus
	err := r.cache.Get(ctx, key, func(dir string) error {
		return r.build(ctx, o, dir)
	}, func(dir string) (err error) {
		if corpus, err = r.load(dir); err == nil {
			corpus.Notes = append(corpus.Notes, o.notes...)
		}
		return err
	})
	return corpus, err
}

func (r *request) build(ctx context.Context, o origin, dir string) error {
	scratch, err := os.MkdirTemp(dir, "scratch")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	var inputs []input
	for _, load := range o.loaders {
		more, err := load(scratch)
		if err != nil {
			return err
		}
		inputs = append(inputs, more...)
	}
	s, err := r.divide(ctx, inputs)
	if err != nil {
		return err
	}
	t := r.Tokenizer
	if t == nil {
		start := time.Now()
		if t, err = s.learn(ctx, r.Vocab); err != nil {
			return err
		}
		r.learnTime += time.Since(start)
	}

	m := manifest{Format: preparedFormat, Name: r.name(), Vocab: t.Size(), Tokenizer: t.Fingerprint()}
	start := time.Now()
	if m.Train, m.Val, err = s.encode(ctx, t, dir); err != nil {
		return err
	}
	r.encodeTime += time.Since(start)
	if err := s.checkNotEmpty(); err != nil {
		return err
	}
	for _, snapshot := range o.snapshots {
		if err := snapshot.Check(); err != nil {
			return err
		}
	}
	for _, in := range s.inputs {
		m.Files = append(m.Files, in.fileRecord)
	}
	if s.share != nil && s.share.Leaky {
		m.Notes = append(m.Notes, "the text repeats itself so much that the validation share also occurs in training")
	}
	encoded, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(filepath.Join(dir, manifestFile), encoded, 0o644), t.Save(filepath.Join(dir, tokenizer.FileName)))
}

// learn trains a tokenizer on training text alone. Of more than maxLearned
// bytes it takes pieces at even distances, since files may differ in kind.
func (s *splits) learn(ctx context.Context, size int) (*tokenizer.Tokenizer, error) {
	if err := s.measure(ctx); err != nil {
		return nil, err
	}
	rate := min(1, maxLearned/float64(s.bytes(ForTraining)+s.bytes(ForBoth)))
	var trainer tokenizer.Trainer
	var seen, taken float64
	sample := func(piece []byte, _ bool) error {
		if taken <= seen*rate {
			trainer.Add(piece)
			taken += float64(len(piece))
		}
		seen += float64(len(piece))
		return nil
	}
	if err := s.read(ctx, "learning a tokenizer from", s.sinks(sample, nil)); err != nil {
		return nil, err
	}
	return trainer.Train(ctx, size)
}

func (s *splits) encode(ctx context.Context, t *tokenizer.Tokenizer, dir string) (train, val streamInfo, err error) {
	err = writeStream(filepath.Join(dir, trainFile), t, &train, func(trainSink text.Sink) error {
		return writeStream(filepath.Join(dir, valFile), t, &val, func(valSink text.Sink) error {
			return s.read(ctx, "encoding", s.sinks(trainSink, valSink))
		})
	})
	return train, val, err
}

func writeStream(path string, t *tokenizer.Tokenizer, info *streamInfo, source text.Source) error {
	w, err := createStream(path, t)
	if err != nil {
		return err
	}
	err = source(w.add)
	var unfinished error
	if *info, unfinished = w.finish(); err != nil {
		return err
	}
	return unfinished
}

func readManifest(dir string) (manifest, error) {
	var m manifest
	encoded, err := os.ReadFile(filepath.Join(dir, manifestFile))
	if err == nil && json.Unmarshal(encoded, &m) != nil {
		err = fmt.Errorf("%s is %w", manifestFile, cache.ErrDamaged)
	}
	return m, err
}

func (r *request) load(dir string) (*Corpus, error) {
	m, err := readManifest(dir)
	if err != nil {
		return nil, err
	}
	c := &Corpus{Name: r.name(), Tokenizer: r.Tokenizer, Notes: m.Notes, LearnTime: r.learnTime, EncodeTime: r.encodeTime}
	if c.Tokenizer == nil {
		c.Tokenizer, err = tokenizer.Load(filepath.Join(dir, tokenizer.FileName))
		if err != nil || c.Tokenizer.Fingerprint() != m.Tokenizer {
			return nil, fmt.Errorf("%s is %w", tokenizer.FileName, cache.ErrDamaged)
		}
	}
	c.Hash = corpusHash(c.Tokenizer, m.Train, m.Val)
	root := r.Data
	if r.set != nil {
		root, c.Generated = "", r.set.generated
	}
	for _, f := range m.Files {
		c.Files = append(c.Files, f.at(root, r.Val))
	}
	if c.Train, err = openStream(filepath.Join(dir, trainFile), m.Train, c.Tokenizer); err != nil {
		return nil, err
	}
	if c.Val, err = openStream(filepath.Join(dir, valFile), m.Val, c.Tokenizer); err != nil {
		return nil, errors.Join(err, c.Train.Close())
	}
	return c, nil
}
