package report

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"thalweg/internal/usage"
	"thalweg/train/run"
)

// File is the name of the page in a run folder.
const File = "report.html"

// Write replaces the run's report.html. Call it after the summary is written;
// before that, the page shows the run as unfinished.
func Write(w *run.Writer) error {
	r, err := read(w)
	if err != nil {
		return err
	}
	name([]*record{r})
	content, err := single(r).HTML()
	if err != nil {
		return err
	}
	return w.WriteFile(File, content)
}

// Runs returns the page of one run, or an overlay of several. A path is a run,
// or a folder that holds runs, as runs/ and a sweep's folder do. Runs may be
// training meanwhile. Warnings go to log.
func Runs(ctx context.Context, paths []string, log *slog.Logger) ([]byte, error) {
	var records []*record
	seen := map[string]bool{}
	for _, path := range paths {
		folders, err := find(path, searchDepth, log)
		if err != nil {
			return nil, err
		}
		for _, folder := range folders {
			if ctx.Err() != nil {
				return nil, context.Cause(ctx)
			}
			r, err := read(folder)
			if err != nil {
				return nil, err
			}
			if !seen[r.path] {
				seen[r.path], records = true, append(records, r)
			}
		}
	}
	if len(records) == 0 {
		return nil, usage.Errorf("a report needs at least one run folder")
	}
	name(records)
	if len(records) == 1 {
		return single(records[0]).HTML()
	}
	return overlay(records).HTML()
}

// searchDepth reaches the trials of a sweep.
const searchDepth = 2

// find opens the run at path, or else those below it.
func find(path string, depth int, log *slog.Logger) ([]*run.Folder, error) {
	folder, notRun := run.Open(path, log)
	if notRun == nil {
		return []*run.Folder{folder}, nil
	}
	entries, err := os.ReadDir(path)
	if !errors.Is(notRun, run.ErrNotRun) || depth == 0 || err != nil {
		return nil, notRun
	}
	var folders []*run.Folder
	for _, entry := range entries {
		if entry.Type().IsRegular() || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		below, err := find(filepath.Join(path, entry.Name()), depth-1, log)
		if err != nil && !errors.Is(err, run.ErrNotRun) {
			return nil, err
		}
		folders = append(folders, below...)
	}
	if folders == nil {
		return nil, fmt.Errorf("%w; nor does it hold any runs", notRun)
	}
	return folders, nil
}

// name calls each run by its path below the folder that holds them all.
func name(records []*record) {
	split := func(r *record) []string { return strings.Split(filepath.ToSlash(r.path), "/") }
	first := split(records[0])
	shared := len(first)
	for _, r := range records {
		parts := split(r)
		shared = min(shared, len(parts)-1)
		for !slices.Equal(parts[:shared], first[:shared]) {
			shared--
		}
	}
	for _, r := range records {
		r.name = strings.Join(split(r)[shared:], "/")
	}
}
