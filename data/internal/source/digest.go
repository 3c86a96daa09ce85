package source

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"thalweg/data/internal/cache"
	"thalweg/data/internal/progress"
	"thalweg/internal/usage"
)

// A Snapshot identifies the files from [List] as they were at one moment.
type Snapshot struct {
	Digest string // of their names, roles and contents, wherever their folder is

	files []File
	stamp string
}

// Snap reads the files, of which there must be some, unless the cache knows
// their digest by their places, sizes and times. So it reads no data while
// nothing is edited.
func Snap(ctx context.Context, c *cache.Cache, files []File) (Snapshot, error) {
	stamp, settled, err := stampOf(files)
	if err != nil {
		return Snapshot{}, err
	}
	s := Snapshot{files: files, stamp: stamp}
	if !settled {
		s.Digest, err = digest(ctx, c.Log, files)
		return s, err
	}
	err = c.Get(ctx, cache.Key("digests", stamp), func(dir string) error {
		sum, err := digest(ctx, c.Log, files)
		if err != nil {
			return err
		}
		return errors.Join(s.Check(), os.WriteFile(filepath.Join(dir, "sha256"), []byte(sum), 0o644))
	}, func(dir string) error {
		sum, err := os.ReadFile(filepath.Join(dir, "sha256"))
		if s.Digest = string(sum); err == nil && len(sum) != 2*sha256.Size {
			return cache.ErrDamaged
		}
		return err
	})
	return s, err
}

// Check fails if a file has been edited since the snapshot. What was made from
// the files must then not be cached under its digest.
func (s Snapshot) Check() error {
	stamp, _, err := stampOf(s.files)
	if err == nil && stamp != s.stamp {
		return errChanged(s.files[0].Root)
	}
	return err
}

func errChanged(path string) error {
	return usage.Errorf("%s changed while it was being read; try again when nothing is writing to it", path)
}

// stampOf sums up what the file system says of the files. They are settled if
// an edit from now on is sure to change that: file times move in ticks.
func stampOf(files []File) (stamp string, settled bool, err error) {
	workdir, _ := os.Getwd()
	hash := sha256.New()
	settled = true
	for _, f := range files {
		_, _ = fmt.Fprintf(hash, "%q %d\n", f.Name, f.Role)
		if f.Role == Ignored {
			continue
		}
		info, err := os.Stat(f.disk)
		if err != nil || info.Size() != f.Size {
			return "", false, errChanged(f.Path())
		}
		place := f.disk
		if !filepath.IsAbs(place) {
			place = filepath.Join(workdir, place)
		}
		changed := changeTime(f.disk, info)
		_, _ = fmt.Fprintf(hash, "%q %d %d %d\n", place, f.Size, info.ModTime().UnixNano(), changed.UnixNano())

		tick := 20 * time.Millisecond
		if changed.Nanosecond() == 0 {
			tick = 2 * time.Second
		}
		settled = settled && time.Since(changed).Abs() > tick
	}
	return hex.EncodeToString(hash.Sum(nil)), settled, nil
}

func digest(ctx context.Context, log io.Writer, files []File) (string, error) {
	var total, done int64
	for _, f := range files {
		total += f.Size
	}
	meter := progress.StartIfLong(log, "checking "+files[0].Root, total)
	defer meter.Stop()

	hash := sha256.New()
	buffer := make([]byte, 256<<10)
	for _, f := range files {
		_, _ = fmt.Fprintf(hash, "%q %q %d %d\n", f.Name, f.Ext(), f.Role, f.Size)
		if f.Role == Ignored {
			continue
		}
		file, err := os.Open(f.disk)
		if err != nil {
			return "", usage.Errorf("cannot read data: %w", err)
		}
		for n := int64(1); n > 0 && err == nil; {
			n, err = io.CopyBuffer(hash, io.LimitReader(file, 64<<20), buffer)
			err = errors.Join(err, ctx.Err())
			done += n
			meter.Set(done)
		}
		if err = errors.Join(err, file.Close()); err != nil {
			return "", err
		}
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}
