package data

import (
	"context"
	"slices"

	"thalweg/data/internal/source"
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
	if err := expectText(val); err != nil {
		return nil, err
	}
	if r.set = findSet(r.Data); r.set != nil {
		noteShadowedPath(r.cache, r.Data)
		if r.set.kind != Text {
			return nil, wrongKind(r.Data, r.set.kind, Text)
		}
		return r.openSet(ctx, val)
	}

	files, err := listData(r.Data)
	if err == nil {
		err = expectText(files)
	}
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
		return files, []string{"--val names the training data, so the validation loss says nothing about new data"}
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
