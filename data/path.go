package data

import (
	"context"
	"errors"
	"os"
	"slices"

	"thalweg/data/internal/source"
	"thalweg/internal/usage"
)

// open prepares the named set or the path that the request is for.
func (r *request) open(ctx context.Context) (*Corpus, error) {
	var val []source.File
	var err error
	if r.Val != "" {
		if val, err = source.List(r.Val); err != nil {
			return nil, err
		}
	}
	_, missing := os.Lstat(r.Data)
	if r.set = findSet(r.Data); r.set != nil {
		if missing == nil {
			r.cache.Notef("%s is the name of a data set; for the path of that name, write ./%[1]s", r.Data)
		}
		return r.openSet(ctx, val)
	}
	if errors.Is(missing, os.ErrNotExist) {
		return nil, usage.Errorf("%q is neither a path nor a named data set (%s)", r.Data, setNames())
	}

	files, err := source.List(r.Data)
	if err != nil {
		return nil, err
	}
	files, notes := keepApart(files, val)
	o, err := r.withFiles(ctx, origin{notes: notes}, files, false)
	if err == nil {
		o, err = r.withFiles(ctx, o, val, true)
	}
	if err != nil {
		return nil, err
	}
	return r.prepared(ctx, o)
}

// keepApart drops the files of the data path that --val also names, unless that
// would leave none to train on: then validating on those is what was asked.
func keepApart(files, val []source.File) (kept []source.File, notes []string) {
	bySize := map[int64][]source.File{}
	for _, f := range val {
		bySize[f.Size] = append(bySize[f.Size], f)
	}
	kept = slices.DeleteFunc(slices.Clone(files), func(f source.File) bool { return slices.ContainsFunc(bySize[f.Size], f.Same) })
	trains := func(f source.File) bool { return f.Role == source.Train }
	if slices.ContainsFunc(files, trains) && !slices.ContainsFunc(kept, trains) {
		return files, []string{"--val names the training text, so the validation loss says nothing about new text"}
	}
	return kept, nil
}

// withFiles adds files on disk to an origin.
func (r *request) withFiles(ctx context.Context, o origin, files []source.File, inVal bool) (origin, error) {
	if len(files) == 0 {
		return o, nil
	}
	snapshot, err := source.Snap(ctx, r.cache, files)
	if err != nil {
		return o, err
	}
	o.identity = append(slices.Clip(o.identity), inVal, snapshot.Digest)
	o.snapshots = append(slices.Clip(o.snapshots), snapshot)
	o.loaders = append(slices.Clip(o.loaders), func(scratch string) ([]input, error) {
		expanded, err := source.Expand(ctx, files, scratch)
		inputs := make([]input, len(expanded))
		for i, f := range expanded {
			inputs[i] = input{
				fileRecord: fileRecord{Name: f.Name, InVal: inVal},
				role:       f.Role, path: f.Path(), ext: f.Ext(), size: f.Size,
				open: func() (positionReader, error) { return f.Open() },
			}
		}
		return inputs, err
	})
	return o, nil
}
