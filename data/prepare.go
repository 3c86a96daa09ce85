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

// The kinds of cache entry, and the files of a prepared corpus.
const (
	tokenizerKind = "tokenizers"
	preparedKind  = "text"
	manifestFile  = "manifest.json"
	trainFile     = "train.tokens"
	valFile       = "val.tokens"
)

// preparedFormat is part of every entry's key. Raise it with any change to the
// files above or to the tokens that the same options give.
const preparedFormat = 1

// maxLearned bounds the text that a tokenizer learns from, and so its memory.
const maxLearned = 16 << 20

type manifest struct {
	Format int          `json:"format"`
	Name   string       `json:"name"`
	Vocab  int          `json:"vocab"`
	Train  streamInfo   `json:"train"`
	Val    streamInfo   `json:"val"`
	Files  []fileRecord `json:"files"`
	Notes  []string     `json:"notes"`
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

// prepared opens the tokens of an origin, making them first if need be. A
// learned tokenizer is an entry of its own, so that a resumed run, which brings
// its tokenizer along, finds the same tokens.
func (r *request) prepared(ctx context.Context, o origin) (corpus *Corpus, err error) {
	key := func(kind string, vocabulary any) string {
		return cache.Key(kind, preparedFormat, o.identity, vocabulary, r.SplitSeed, r.Holdout, r.evaluation, r.Val != "")
	}
	t := r.Tokenizer
	if t == nil {
		err := r.cache.Get(ctx, key(tokenizerKind, r.Vocab), func(dir string) error {
			return r.withSplits(ctx, o, dir, func(s *splits) error {
				learned, err := s.learn(ctx, r.Vocab)
				if err != nil {
					return err
				}
				// Encode now, while the text is unpacked and its share chosen.
				encode := func(dir string) error { return s.write(ctx, learned, dir) }
				if err := r.cache.Get(ctx, key(preparedKind, learned.Fingerprint()), encode, func(string) error { return nil }); err != nil {
					return err
				}
				return learned.Save(filepath.Join(dir, tokenizer.FileName))
			})
		}, func(dir string) (err error) {
			if t, err = tokenizer.Load(filepath.Join(dir, tokenizer.FileName)); err != nil {
				return fmt.Errorf("%w: %w", cache.ErrDamaged, err)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	err = r.cache.Get(ctx, key(preparedKind, t.Fingerprint()), func(dir string) error {
		return r.withSplits(ctx, o, dir, func(s *splits) error { return s.write(ctx, t, dir) })
	}, func(dir string) (err error) {
		corpus, err = r.load(dir, t, o.notes)
		return err
	})
	return corpus, err
}

// withSplits loads and divides the text, with room for scratch files in dir.
func (r *request) withSplits(ctx context.Context, o origin, dir string, use func(*splits) error) error {
	scratch, err := os.MkdirTemp(dir, "scratch")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	s := &splits{request: r, snapshots: o.snapshots}
	for _, load := range o.loaders {
		inputs, err := load(scratch)
		if err != nil {
			return err
		}
		s.inputs = append(s.inputs, inputs...)
	}
	if err := s.divide(ctx); err != nil {
		return err
	}
	return use(s)
}

// write fills the folder of a prepared corpus.
func (s *splits) write(ctx context.Context, t *tokenizer.Tokenizer, dir string) error {
	defer addTimeSince(time.Now(), &s.encodeTime)
	m := manifest{Format: preparedFormat, Name: s.name(), Vocab: t.Size()}
	err := writeStream(filepath.Join(dir, trainFile), t, &m.Train, func(train text.Sink) error {
		return writeStream(filepath.Join(dir, valFile), t, &m.Val, func(val text.Sink) error {
			return s.read(ctx, "encoding", s.sinks(train, val))
		})
	})
	if err != nil {
		return err
	}
	if err := s.checkNotEmpty(); err != nil {
		return err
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
	return os.WriteFile(filepath.Join(dir, manifestFile), encoded, 0o644)
}

func addTimeSince(start time.Time, total *time.Duration) { *total += time.Since(start) }

// learn trains a tokenizer on training text alone. Of more than maxLearned
// bytes it takes pieces at even distances, since files may differ in kind.
func (s *splits) learn(ctx context.Context, size int) (*tokenizer.Tokenizer, error) {
	defer addTimeSince(time.Now(), &s.learnTime)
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

func readManifest(dir string) (manifest, error) {
	var m manifest
	encoded, err := os.ReadFile(filepath.Join(dir, manifestFile))
	if err == nil && json.Unmarshal(encoded, &m) != nil {
		err = fmt.Errorf("%s is %w", manifestFile, cache.ErrDamaged)
	}
	return m, err
}

func (r *request) load(dir string, t *tokenizer.Tokenizer, notes []string) (*Corpus, error) {
	m, err := readManifest(dir)
	if err != nil {
		return nil, err
	}
	c := &Corpus{
		Name: r.name(), Tokenizer: t, Hash: corpusHash(t, m.Train, m.Val), Notes: append(m.Notes, notes...),
		LearnTime: r.learnTime, EncodeTime: r.encodeTime,
	}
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
