package data

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"thalweg/data/internal/cache"
	"thalweg/data/internal/images"
	"thalweg/data/internal/source"
	"thalweg/internal/usage"
)

// A Task is what a model makes of its targets.
type Task string

// The tasks.
const (
	Classify Task = "classify"
	Regress  Task = "regress"
	// Generate has no targets: every column of a CSV file gives features.
	Generate Task = "generate"
)

// ExampleOptions say which images or table to open, and how to read them.
type ExampleOptions struct {
	// Data is the name of a set (see [List]), or else a path.
	Data string
	// Val, if not empty, is a path whose examples replace the validation split.
	Val string

	// Takes is [Images] for a model that needs them, or [Table] for one that takes
	// rows of features, and so flattened images too. With Task, it chooses the demo.
	Takes Kind
	Task  Task

	// Target names a CSV column, or numbers it from 1. If empty, it is the last.
	Target string
	// Standardize scales a table's numeric columns. Named tables always are.
	Standardize bool
	// Raw, if not empty, names a column to keep as written: see [Examples.Raw].
	Raw string
	// Encoding, if not nil, is used instead of learning one from the training
	// split. It settles Task, Target and Standardize.
	Encoding *Encoding

	// Tuning is for whatever chooses between runs. A test split then never
	// validates; if nothing else is held out, a share of the training data does.
	Tuning bool
	// Holdout is that share, or 0 for a tenth and 5,000 examples at most.
	Holdout float64
	// SplitSeed chooses that share, and the demo's examples. It is not the training seed.
	SplitSeed uint64

	// Offline refuses to download.
	Offline bool
	// Log receives progress and notes, unless it is nil.
	Log io.Writer
}

// A Dataset is labelled examples in splits. It is safe for concurrent use until it is closed.
type Dataset struct {
	// Name is the set's name or the path, as it is to be shown.
	Name string
	// Generated says that a program made the examples.
	Generated bool

	// Encoding gives the Kind, Shape and Classes. A run stores it.
	*Encoding

	// Val is nil for a table with nothing held out. Test is nil unless there are
	// test files, and something else validates.
	Train, Val, Test *Examples
	// TestValidates says that Val is the test split, since nothing else is held out.
	TestValidates bool

	// Hash identifies the encoding and the examples of the training and
	// validation splits. It does not depend on where they are or how they are packed.
	Hash string

	// Files says which file went where, and Notes what else a user should know.
	Files []File
	Notes []string

	stores []*images.Store
}

// OpenExamples returns the images or the table that the options describe,
// downloading and decoding them if the cache does not hold them yet.
func OpenExamples(ctx context.Context, o ExampleOptions) (*Dataset, error) {
	return openExamples(ctx, o, false)
}

// OpenAllExamples returns all the examples at the path o.Data, held-out files
// included, as the Val of a data set without other splits. Of a named set it
// returns the validation split. The options must give an Encoding.
func OpenAllExamples(ctx context.Context, o ExampleOptions) (*Dataset, error) {
	if o.Encoding == nil {
		return nil, usage.Errorf("reading %s for evaluation needs the encoding of the model's training data", o.Data)
	}
	o.Val = ""
	return openExamples(ctx, o, true)
}

// An opening is one call of OpenExamples or OpenAllExamples.
type opening struct {
	ExampleOptions
	cache      *cache.Cache
	evaluation bool // only a validation split is wanted
	set        *set // nil for a path
	out        *Dataset
}

func openExamples(ctx context.Context, options ExampleOptions, evaluation bool) (*Dataset, error) {
	c, err := cache.FromEnvironment(options.Offline, options.Log)
	if err != nil {
		return nil, err
	}
	o := &opening{options, c, evaluation, findSet(options.Data), &Dataset{Name: options.Data, Encoding: options.Encoding}}
	if e := o.Encoding; e != nil {
		o.Takes, o.Task, o.Target, o.Standardize = e.Kind, e.Task(), "", false
	}
	if o.Takes != Images && o.Takes != Table || o.Task != Classify && o.Task != Regress && o.Task != Generate {
		return nil, fmt.Errorf("the options must say what the model takes and what its task is, not %q and %q", o.Takes, o.Task)
	}
	if err = o.open(ctx); err == nil {
		err = o.out.hash()
	}
	if err != nil {
		return nil, errors.Join(err, o.out.Close())
	}
	return o.out, nil
}

func (o *opening) open(ctx context.Context) error {
	if o.set != nil {
		noteShadowedPath(o.cache, o.Data)
		if o.set.generated {
			return o.generate()
		}
	}
	var files, val []source.File
	var kind Kind
	var err error
	if o.set != nil {
		kind, err = o.set.kind, o.accept(o.Data, o.set.kind)
	} else if files, err = listData(o.Data); err == nil {
		if files, err = withLabels(files); err == nil {
			kind, err = o.kindOf(o.Data, files)
		}
	}
	if err == nil && o.Val != "" {
		val, err = o.listVal(kind)
	}
	if err == nil && o.set != nil {
		files, err = o.set.download(ctx, o.cache)
	}
	if err != nil {
		return err
	}
	files, o.out.Notes = keepApart(files, val)
	if kind == Images {
		return o.readImages(ctx, files, val)
	}
	return o.readTables(ctx, files, val)
}

func (o *opening) listVal(kind Kind) ([]source.File, error) {
	val, err := source.List(o.Val)
	if err == nil {
		val, err = withLabels(val)
	}
	if err != nil {
		return nil, err
	}
	valKind, err := o.kindOf(o.Val, val)
	if err == nil && valKind != kind {
		err = usage.Errorf("--val %s holds %s, but %s holds %s", o.Val, valKind.phrase(), o.Data, kind.phrase())
	}
	return val, err
}

func (o *opening) kindOf(path string, files []source.File) (Kind, error) {
	g, err := glanceAt(files)
	if err != nil {
		return "", err
	} else if g.path == "" {
		return "", usage.Errorf("%s holds no data files", path)
	} else if g.tabular {
		g.kind = Table
	}
	return g.kind, o.accept(g.path, g.kind)
}

// accept refuses data that the model or the options do not fit.
func (o *opening) accept(name string, kind Kind) error {
	switch {
	case kind == Text || kind == Graphs || kind != o.Takes && (o.Takes == Images || o.Encoding != nil):
		return wrongKind(name, kind, o.Takes)
	case o.Task == Generate && kind == Images:
		return usage.Errorf("%s holds images, but this model generates the rows of a table; give a CSV file", name)
	case o.Task == Generate && o.Target != "":
		return usage.Errorf("this model generates whole rows, and has no target: leave --target out")
	case kind == Images && o.Task == Regress:
		return usage.Errorf("%s holds images in classes, but this model predicts a number; use --model cifar-cnn, mlp or logreg", name)
	case kind == Images && (o.Target != "" || o.Raw != ""):
		return usage.Errorf("%s holds images, which have no column %q", name, o.Target+o.Raw)
	case kind == Images && o.Standardize:
		return usage.Errorf("--standardize is for tables; the images of %s are always normalized", name)
	}
	return nil
}

func (d *Dataset) hash() error {
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode(d.Encoding); err != nil {
		return usage.Errorf("%s holds numbers too large to average: %w", d.Name, err)
	}
	for _, e := range []*Examples{d.Train, d.Val} {
		if e != nil {
			e.writeTo(hash)
		}
	}
	d.Hash = hex.EncodeToString(hash.Sum(nil))
	return nil
}

// Close unmaps the images. No split may be read afterwards.
func (d *Dataset) Close() (err error) {
	for _, store := range d.stores {
		err = errors.Join(err, store.Close())
	}
	return err
}
