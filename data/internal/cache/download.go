package cache

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"time"

	"thalweg/data/internal/progress"
	"thalweg/internal/usage"
)

// A Remote is a file whose URL pins its contents.
type Remote struct {
	URL    string
	Size   int64
	SHA256 string
}

// A Part is a range of a remote file. A whole file is checked by its checksum,
// and less than that by its pinned URL and the lengths of file and range.
type Part struct {
	Remote
	Offset, Length int64

	blob string // see [GitBlob]
}

// Head returns the first n bytes of the file, or all of a shorter one.
func (r Remote) Head(n int64) Part { return Part{Remote: r, Length: min(n, r.Size)} }

// Shards cuts the file into parts of one size; the last may be shorter.
func (r Remote) Shards(size int64) []Part {
	var parts []Part
	for offset := int64(0); offset < r.Size; offset += size {
		parts = append(parts, Part{Remote: r, Offset: offset, Length: min(size, r.Size-offset)})
	}
	return parts
}

// Name returns the name of the remote file.
func (r Remote) Name() string { return path.Base(r.URL) }

func (p Part) key() string {
	if p.blob != "" {
		return "downloads/git-" + p.blob
	}
	return fmt.Sprintf("downloads/%.12s-%d-%d", p.SHA256, p.Offset, p.Length)
}

// File returns where a part is once it has been fetched.
func (c *Cache) File(p Part) string { return filepath.Join(c.Path(p.key()), p.Name()) }

// Has reports whether a part has been fetched.
func (c *Cache) Has(p Part) bool {
	if p.blob != "" {
		return verify(c.File(p), p) == nil
	}
	info, err := os.Stat(c.File(p))
	return err == nil && info.Size() == p.Length
}

// Fetch downloads those of the parts that the cache lacks. It goes on from
// wherever an earlier download was cut.
func (c *Cache) Fetch(ctx context.Context, label string, parts []Part) error {
	var missing []Part
	var total, done int64
	for _, p := range parts {
		if c.Has(p) {
			continue
		}
		if err := c.askSize(ctx, &p); err != nil {
			return err
		}
		missing, total = append(missing, p), total+p.Length
	}
	if len(missing) == 0 {
		return nil
	}
	if c.Offline {
		return usage.Errorf("%s of it are not in the cache %s, and --offline forbids a download", progress.Bytes(total), c.Dir)
	}

	meter := progress.Start(c.Log, "downloading "+label, total)
	defer meter.Stop()
	for _, p := range missing {
		err := c.Get(ctx, p.key(), func(dir string) error {
			return c.download(ctx, p, filepath.Join(dir, p.Name()), func(n int64) { meter.Set(done + n) })
		}, func(string) error {
			if !c.Has(p) {
				return fmt.Errorf("%s is %w", p.Name(), ErrDamaged)
			}
			return nil
		})
		if err != nil {
			return err
		}
		done += p.Length
	}
	return nil
}

// A partial is the start of a part, in a draft that outlives a failed download.
type partial struct {
	file   *os.File
	size   int64
	report func(size int64)
}

func (p *partial) Write(b []byte) (int, error) {
	n, err := p.file.Write(b)
	p.size += int64(n)
	p.report(p.size)
	return n, err
}

func (c *Cache) download(ctx context.Context, p Part, target string, report func(int64)) error {
	entry := c.Path(p.key())
	earlier := drafts(entry)
	file, err := os.Create(newDraft(entry))
	if err != nil {
		return unwritable(err)
	}
	out := &partial{file: file, report: report}
	err = resume(out, earlier, p.Length)
	if err == nil {
		err = c.receive(ctx, p, out)
	}
	if err = errors.Join(err, file.Close()); err != nil {
		if out.size == 0 {
			_ = os.Remove(file.Name())
		}
		return err
	}
	if p.Length == p.Size {
		if err := verify(file.Name(), p); err != nil {
			removeDrafts(entry)
			return err
		}
	}
	return os.Rename(file.Name(), target)
}

// resume copies the longest earlier draft. Appending to it would be wrong where
// locks do not work, since its maker may be alive.
func resume(out *partial, earlier []string, limit int64) error {
	var longest string
	var size int64
	for _, draft := range earlier {
		if info, err := os.Stat(draft); err == nil && !info.IsDir() && info.Size() > size {
			longest, size = draft, info.Size()
		}
	}
	file, err := os.Open(longest)
	if err != nil {
		return nil // there is nothing to resume
	}
	defer file.Close()
	_, err = io.Copy(out, io.LimitReader(file, limit))
	return err
}

// receive asks again as long as each try brings more bytes, and a few more
// times for a server that is busy.
func (c *Cache) receive(ctx context.Context, p Part, out *partial) error {
	const retries = 2
	for failures := 0; out.size < p.Length; {
		before := out.size
		err := c.request(ctx, p, before, out)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil || out.size > before:
			failures = 0
		case errors.Is(err, errBusy) && failures < retries:
			failures++
			time.Sleep(time.Duration(failures) * 300 * time.Millisecond)
		default:
			return err
		}
	}
	return nil
}

func verify(path string, p Part) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	hash, want := sha256.New(), p.SHA256
	if p.blob != "" {
		if hash, err = blobHash(file); err != nil {
			return err
		}
		want = p.blob
	}
	if _, err := io.Copy(hash, file); err != nil {
		return err
	}
	if got := hex.EncodeToString(hash.Sum(nil)); got != want {
		return fmt.Errorf("%s arrived with the checksum %s instead of %s, and was discarded", p.Name(), got, want)
	}
	return nil
}
