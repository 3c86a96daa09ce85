// Package cache keeps downloads and prepared data for any number of processes,
// on any number of machines, that share one folder.
//
// An entry is a folder whose key determines its contents. It is built under a
// private name, appears by one rename, and never changes. File locks only spare
// duplicate work: everything stays right where they fail or do nothing.
package cache

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"thalweg/data/internal/progress"
)

// A Cache is a folder of entries, and the way to download into it.
type Cache struct {
	Dir     string
	Mirror  string    // if not empty, replaces the scheme and host of every download
	Offline bool      // refuse to download
	Log     io.Writer // progress and notes
}

// FromEnvironment returns the cache that $TRAIN_CACHE and $TRAIN_MIRROR describe.
// A nil log discards progress.
func FromEnvironment(offline bool, log io.Writer) (*Cache, error) {
	c := &Cache{Dir: os.Getenv("TRAIN_CACHE"), Mirror: os.Getenv("TRAIN_MIRROR"), Offline: offline, Log: log}
	if log == nil {
		c.Log = io.Discard
	}
	if c.Dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return nil, fmt.Errorf("no folder for the data cache: %w; set TRAIN_CACHE", err)
		}
		c.Dir = filepath.Join(base, "thalweg")
	}
	return c, nil
}

// Notef writes one line to the log.
func (c *Cache) Notef(format string, args ...any) {
	_, _ = fmt.Fprintln(c.Log, progress.Printable(fmt.Sprintf(format, args...)))
}

// Key names an entry of the given kind after everything that its contents depend on.
func Key(kind string, parts ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", parts))
	return kind + "/" + hex.EncodeToString(sum[:16])
}

// Path returns where an entry is, or will be.
func (c *Cache) Path(key string) string { return filepath.Join(c.Dir, filepath.FromSlash(key)) }

// Keys returns the keys of the finished entries of one kind.
func (c *Cache) Keys(kind string) []string {
	entries, _ := os.ReadDir(c.Path(kind)) // no folder, no entries
	var keys []string
	for _, entry := range entries {
		if entry.IsDir() && !strings.Contains(entry.Name(), draftMark) {
			keys = append(keys, kind+"/"+entry.Name())
		}
	}
	return keys
}

// ErrDamaged is what an open function wraps when an entry is not as it was built.
var ErrDamaged = errors.New("damaged")

// Get calls open on an entry's folder, after calling build to fill it if need
// be. An entry that has lost a file, as on a scratch disk that is swept of old
// ones, or is otherwise damaged, is built again.
func (c *Cache) Get(ctx context.Context, key string, build, open func(dir string) error) error {
	dir := c.Path(key)
	if exists(dir) {
		err := open(dir)
		if !errors.Is(err, ErrDamaged) && !errors.Is(err, os.ErrNotExist) {
			return err
		}
		c.Notef("replacing the cache entry %s: %v", dir, err)
		_ = os.Rename(dir, newDraft(dir)) // fails if another job was first
	}
	if err := c.create(ctx, dir, build); err != nil {
		return err
	}
	return open(dir)
}

func (c *Cache) create(ctx context.Context, dir string, build func(dir string) error) error {
	// The cache holds the user's text, so a new one is private. A group that
	// shares one makes its folder first.
	if err := cmp.Or(os.MkdirAll(c.Dir, 0o700), os.MkdirAll(filepath.Dir(dir), 0o755)); err != nil {
		return unwritable(err)
	}
	defer c.lock(ctx, dir)()
	if err := ctx.Err(); err != nil || exists(dir) {
		return err
	}

	draft := newDraft(dir)
	if err := os.Mkdir(draft, 0o755); err != nil {
		return unwritable(err)
	}
	err := build(draft)
	if err == nil {
		err = syncFiles(draft)
	}
	if err == nil {
		err = os.Rename(draft, dir)
	}
	if !exists(dir) {
		_ = os.RemoveAll(draft)
		return err
	}
	// The entry is there, from this job or a faster one, so no draft is needed
	// any more. That includes those of killed jobs.
	removeDrafts(dir)
	return nil
}

// lock waits for the job that is building dir, if locks work and there is one.
// A holder that is suspended must not stop everyone for ever, so waiting ends.
func (c *Cache) lock(ctx context.Context, dir string) (unlock func()) {
	const patience = 10 * time.Minute
	lock := flock.New(dir + ".lock")
	if held, err := lock.TryLock(); !held && err == nil {
		c.Notef("waiting for another job that is writing %s", dir)
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		_, _ = lock.TryLockContext(ctx, 20*time.Millisecond)
	}
	return func() {
		_ = lock.Close()
		_ = os.Remove(lock.Path())
	}
}

func unwritable(err error) error {
	return fmt.Errorf("cannot write to the data cache: %w; set TRAIN_CACHE to a folder that you can write", err)
}

// A draft is a file or folder beside an entry that only its maker writes to.
const draftMark = ".draft-"

func newDraft(dir string) string { return dir + draftMark + rand.Text() }

func drafts(dir string) []string {
	parent, name := filepath.Split(dir)
	entries, _ := os.ReadDir(parent)
	var paths []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), name+draftMark) {
			paths = append(paths, filepath.Join(parent, entry.Name()))
		}
	}
	return paths
}

func removeDrafts(dir string) {
	for _, path := range drafts(dir) {
		_ = os.RemoveAll(path)
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// syncFiles keeps a power cut from leaving an entry whose files have holes.
func syncFiles(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		file, err := os.OpenFile(filepath.Join(dir, entry.Name()), os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		if err := errors.Join(file.Sync(), file.Close()); err != nil {
			return err
		}
	}
	return nil
}
