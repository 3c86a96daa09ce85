package run

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"thalweg/internal/tfevents"
)

// faultyDisk has a budget, of which each byte written and each other change
// costs one. When it runs out, a killed process changes nothing more, while on
// a full disk files can still be removed and cut.
type faultyDisk struct {
	fastDisk
	killed bool
	budget int
	spent  bool
}

func (d *faultyDisk) spend(n int) (granted int, err error) {
	granted = min(n, d.budget)
	if d.budget -= granted; granted < n {
		d.spent, err = true, syscall.ENOSPC
	}
	return granted, err
}

func (d *faultyDisk) change(frees bool, do func() error) error {
	if !frees || d.killed {
		if _, err := d.spend(1); err != nil {
			return err
		}
	}
	return do()
}

func (d *faultyDisk) Mkdir(path string) error {
	return d.change(false, func() error { return d.fastDisk.Mkdir(path) })
}

func (d *faultyDisk) Rename(from, to string) error {
	return d.change(false, func() error { return d.fastDisk.Rename(from, to) })
}

func (d *faultyDisk) Truncate(path string, size int64) error {
	return d.change(true, func() error { return d.fastDisk.Truncate(path, size) })
}

func (d *faultyDisk) RemoveAll(path string) error {
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if err := d.RemoveAll(filepath.Join(path, entry.Name())); err != nil {
			return err
		}
	}
	return d.change(true, func() error { return d.fastDisk.RemoveAll(path) })
}

func (d *faultyDisk) Append(path string) (f file, err error) {
	err = d.change(false, func() error { f, err = d.fastDisk.Append(path); return err })
	return faultyFile{f, d}, err
}

type faultyFile struct {
	file
	disk *faultyDisk
}

func (f faultyFile) Write(p []byte) (int, error) {
	granted, fault := f.disk.spend(len(p))
	n, err := f.file.Write(p[:granted])
	return n, errors.Join(fault, err)
}

// atEveryFault lets a copy of the run in origin train from step first to end,
// failing at each possible point in turn, and then checks the copy.
func atEveryFault(t *testing.T, origin string, first, end int, check func(t *testing.T, dir string, saved bool)) {
	for name, killed := range map[string]bool{"kill": true, "full disk": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, budget := filepath.Join(t.TempDir(), "run"), 0
			defer func() { t.Logf("stopped at fault %d", budget) }()
			for ; ; budget++ {
				must(t, errors.Join(os.RemoveAll(dir), os.CopyFS(dir, os.DirFS(origin))))
				d := &faultyDisk{killed: killed, budget: budget}
				w, err := start(d, dir, usual, quiet, nil)
				if err == nil {
					if err = w.Begin(); err == nil {
						err = advance(w, first, end)
					}
					w.Close()
				}
				if err != nil && !errors.Is(err, syscall.ENOSPC) {
					t.Fatal(err)
				}
				check(t, dir, err == nil)
				if !d.spent {
					break
				}
			}
			if budget < 500 {
				t.Errorf("only %d faults were injected", budget)
			}
		})
	}
}

// resume continues the run in dir to step end, checks that nothing shows of a
// fault, and returns the step that it continued from.
func resume(t *testing.T, dir string, end int) (from int) {
	var warnings strings.Builder
	w, err := start(fastDisk{}, dir, usual, logTo(&warnings), nil)
	must(t, err)
	defer w.Close()
	if c := w.From(); c != nil {
		from = c.Step
		checkSnapshot(t, c)
	}
	must(t, w.Begin())
	if from > 0 && publishedStep(t, dir) != from {
		t.Fatalf("%s is not that of step %d", ModelFile, from)
	}
	for step := from; step < end; step++ {
		must(t, w.Log(step, Metric{"loss", float64(step) / 2}))
	}
	wantRows(t, w, end)
	if warnings.Len() > 0 {
		t.Fatal(warnings.String())
	}
	var events strings.Builder
	for _, folder := range []string{dir, w.path(CheckpointsDir)} {
		entries, err := os.ReadDir(folder)
		must(t, err)
		for _, entry := range entries {
			if isPartial(entry.Name()) || folder != dir && len(entries) > keptCheckpoints {
				t.Fatalf("%s holds %v", folder, entries)
			}
			if strings.Contains(entry.Name(), "tfevents") {
				content, err := os.ReadFile(w.path(entry.Name()))
				must(t, err)
				events.Write(content)
			}
		}
	}
	whole, err := tfevents.LengthBefore(strings.NewReader(events.String()), math.MaxInt)
	if points := strings.Count(events.String(), "\x04loss\x15"); err != nil || int(whole) != events.Len() || points != end {
		t.Fatalf("%d points in %d whole bytes of %d: %v", points, whole, events.Len(), err)
	}
	return from
}

func TestFaultAtAnyByteLeavesAWholeCheckpoint(t *testing.T) {
	atEveryFault(t, trained(t, 1, 2), 2, 3, func(t *testing.T, dir string, saved bool) {
		published := publishedStep(t, dir)
		if from := resume(t, dir, 4); published < 2 || from < published || saved && published != 3 {
			t.Fatalf("resumed from %d, with the weights of %d published; saved: %v", from, published, saved)
		}
	})
}

func TestFaultAtAnyByteOfANewRunLetsItStartAgain(t *testing.T) {
	atEveryFault(t, t.TempDir(), 0, 1, func(t *testing.T, dir string, saved bool) {
		if from := resume(t, dir, 2); saved && from != 1 {
			t.Fatalf("step 1 was saved, but the run resumed from %d", from)
		}
	})
}

// cachingDisk tracks what a loss of power would lose: content and names that
// have not been synced.
type cachingDisk struct {
	fastDisk
	t     *testing.T
	dirty sync.Map
}

type cachedFile struct {
	file
	disk *cachingDisk
	path string
}

func (f cachedFile) Write(p []byte) (int, error) {
	f.disk.dirty.Store(f.path, true)
	return f.file.Write(p)
}

func (f cachedFile) Sync() error { return f.disk.SyncDir(f.path) }

func (d *cachingDisk) SyncDir(path string) error {
	d.dirty.Delete(path)
	return nil
}

func (d *cachingDisk) Append(path string) (file, error) {
	if dir := filepath.Dir(path); isPartial(filepath.Base(dir)) {
		d.dirty.Store(dir, true)
	}
	f, err := d.fastDisk.Append(path)
	return cachedFile{f, d, path}, err
}

func (d *cachingDisk) Rename(from, to string) error {
	d.wantSynced(fmt.Sprint("renaming ", from))
	if !isPartial(filepath.Base(to)) {
		d.dirty.Store(filepath.Dir(to), true)
	}
	return d.fastDisk.Rename(from, to)
}

func (d *cachingDisk) wantSynced(when string) {
	for path := range d.dirty.Range {
		d.t.Errorf("%s: %s is not synced", when, path)
	}
}

func TestEverythingIsSyncedBeforeItIsNamed(t *testing.T) {
	d := &cachingDisk{t: t}
	w, err := start(d, t.TempDir(), usual, quiet, nil)
	must(t, err)
	defer w.Close()
	must(t, w.Begin())
	for step := range 3 {
		must(t, advance(w, step, step+1))
		d.wantSynced("after a save")
	}
	must(t, errors.Join(w.Log(3), w.WriteSummary(Summary{})))
	d.wantSynced("after the summary")
}
