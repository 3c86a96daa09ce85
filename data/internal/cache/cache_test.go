package cache

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"thalweg/internal/usage"
)

var content, remote = func() ([]byte, Remote) {
	b := make([]byte, 100_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return b, Remote{"https://example.invalid/pinned/file.bin", int64(len(b)), fmt.Sprintf("%x", sha256.Sum256(b))}
}()

var whole, middle = remote.Head(remote.Size), remote.Shards(40_000)[1]

func serve(b []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(b))
	}
}

func mirrored(t *testing.T, handler http.HandlerFunc) *Cache {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return &Cache{Dir: t.TempDir(), Mirror: server.URL, Log: io.Discard}
}

func fetchAndCompare(t *testing.T, c *Cache, p Part) {
	t.Helper()
	err := c.Fetch(t.Context(), "file", []Part{p})
	if got, _ := os.ReadFile(c.File(p)); err != nil || !bytes.Equal(got, content[p.Offset:][:p.Length]) {
		t.Errorf("got %d bytes that are not the part, or %v", len(got), err)
	}
}

func leftovers(c *Cache, p Part) []string {
	paths, _ := filepath.Glob(c.Path(p.key()) + ".*")
	return paths
}

// cutWriter drops the connection after a number of bytes.
type cutWriter struct {
	http.ResponseWriter
	left int
}

func (w *cutWriter) Write(b []byte) (int, error) {
	n, err := w.ResponseWriter.Write(b[:min(len(b), w.left)])
	if w.left -= n; n < len(b) {
		_ = http.NewResponseController(w.ResponseWriter).Flush()
		panic(http.ErrAbortHandler)
	}
	return n, err
}

func TestCutDownloadResumes(t *testing.T) {
	var mutex sync.Mutex
	var ranges []string
	c := mirrored(t, func(w http.ResponseWriter, r *http.Request) {
		mutex.Lock()
		defer mutex.Unlock()
		if ranges = append(ranges, r.URL.Path+" "+r.Header.Get("Range")); len(ranges) == 3 {
			http.NotFound(w, r)
			return
		}
		serve(content)(&cutWriter{w, 15_000}, r)
	})
	if err := c.Fetch(t.Context(), "file", []Part{middle}); err == nil || c.Has(middle) {
		t.Fatalf("a cut download counts as done: %v", err)
	}
	fetchAndCompare(t, c, middle)
	fetchAndCompare(t, c, middle)

	var want []string
	for _, from := range []int{40000, 55000, 70000, 70000} {
		want = append(want, fmt.Sprintf("/pinned/file.bin bytes=%d-79999", from))
	}
	if !slices.Equal(ranges, want) || leftovers(c, middle) != nil {
		t.Errorf("asked for %q, and left %q", ranges, leftovers(c, middle))
	}
}

func TestWrongFileNeverEntersTheCache(t *testing.T) {
	for want, c := range map[string]struct {
		part    Part
		handler http.HandlerFunc
	}{
		"checksum":            {whole, serve(append([]byte("x"), content[1:]...))},
		"has 99999 bytes":     {middle, serve(content[1:])},
		"404":                 {middle, http.NotFound},
		"give the file's len": {middle, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content) }},
		"from 50000 on": {middle, func(w http.ResponseWriter, r *http.Request) {
			r.Header.Set("Range", "bytes=50000-")
			serve(content)(w, r)
		}},
		"checksum 0000": {middle, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/storage" {
				serve(content)(w, r)
				return
			}
			w.Header().Set("X-Linked-Etag", `"`+strings.Repeat("0", 64)+`"`)
			http.Redirect(w, r, "/storage", http.StatusFound)
		}},
	} {
		cache := mirrored(t, c.handler)
		err := cache.Fetch(t.Context(), "file", []Part{c.part})
		if err == nil || !strings.Contains(err.Error(), want) || exists(cache.Path(c.part.key())) || leftovers(cache, c.part) != nil {
			t.Errorf("got %v, want %q and nothing kept; left %q", err, want, leftovers(cache, c.part))
		}
	}
}

func TestOrdinaryServers(t *testing.T) {
	t.Run("ignores ranges", func(t *testing.T) {
		fetchAndCompare(t, mirrored(t, func(w http.ResponseWriter, r *http.Request) {
			r.Header.Del("Range")
			serve(content)(w, r)
		}), middle)
	})
	t.Run("gives no length", func(t *testing.T) {
		fetchAndCompare(t, mirrored(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content) }), whole)
	})
	t.Run("is busy, then redirects", func(t *testing.T) {
		var calls atomic.Int32
		fetchAndCompare(t, mirrored(t, func(w http.ResponseWriter, r *http.Request) {
			switch calls.Add(1) {
			case 1:
				w.WriteHeader(http.StatusServiceUnavailable)
			case 2:
				w.Header().Set("X-Linked-Etag", `"`+remote.SHA256+`"`)
				http.Redirect(w, r, "/storage", http.StatusFound)
			default:
				serve(content)(w, r)
			}
		}), middle)
	})
}

func TestSilentServerIsGivenUpOn(t *testing.T) {
	defer func(old time.Duration) { answerTimeout = old }(answerTimeout)
	answerTimeout = 20 * time.Millisecond
	c := mirrored(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	if err := c.Fetch(t.Context(), "file", []Part{whole}); !errors.Is(err, errSilent) {
		t.Error(err)
	}
}

func TestOfflineAndBadMirror(t *testing.T) {
	c := mirrored(t, serve(content))
	fetchAndCompare(t, c, middle)
	c.Offline = true
	fetchAndCompare(t, c, middle)
	if err := c.Fetch(t.Context(), "file", []Part{whole}); !usage.Is(err) || !strings.Contains(err.Error(), "--offline") {
		t.Error(err)
	}
	c.Offline, c.Mirror = false, "127.0.0.1"
	if err := c.Fetch(t.Context(), "file", []Part{whole}); !usage.Is(err) || !strings.Contains(err.Error(), "TRAIN_MIRROR") {
		t.Error(err)
	}
}

func TestManyDownloadsAtOnce(t *testing.T) {
	for _, locks := range []bool{true, false} {
		var requests atomic.Int32
		c := mirrored(t, func(w http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			serve(content)(w, r)
		})
		entry := c.Path(whole.key())
		err := os.MkdirAll(newDraft(entry), 0o755) // what a killed job leaves
		err = errors.Join(err, os.WriteFile(newDraft(entry), content[:777], 0o644))
		if !locks {
			err = errors.Join(err, os.MkdirAll(filepath.Join(entry+".lock", "in the way"), 0o755))
		}
		if err != nil {
			t.Fatal(err)
		}
		var jobs sync.WaitGroup
		for range 32 {
			jobs.Go(func() { fetchAndCompare(t, c, whole) })
		}
		jobs.Wait()
		if drafts(entry) != nil || (locks && requests.Load() != 1) {
			t.Errorf("locks %v: %d requests, drafts %q", locks, requests.Load(), drafts(entry))
		}
	}
}

func TestFailedBuildLeavesNothing(t *testing.T) {
	c := &Cache{Dir: t.TempDir(), Log: io.Discard}
	err := c.Get(t.Context(), "kind/key", func(dir string) error {
		return errors.Join(os.WriteFile(filepath.Join(dir, "half"), nil, 0o644), context.Canceled)
	}, nil)
	if left, _ := os.ReadDir(c.Path("kind")); !errors.Is(err, context.Canceled) || len(left) > 0 {
		t.Errorf("got %v, and left %v", err, left)
	}
}

func TestGitBlobIsCheckedByItsID(t *testing.T) {
	// From: echo hello | git hash-object --stdin
	blob := GitBlob(remote.URL, "ce013625030ba8dba906f756967f9e9ca394464a")
	c := mirrored(t, serve([]byte("hullo\n")))
	if err := c.Fetch(t.Context(), "file", []Part{blob}); err == nil || !strings.Contains(err.Error(), "checksum") || c.Has(blob) {
		t.Error(err)
	}
	c = mirrored(t, serve([]byte("hello\n")))
	for range 2 { // the second time, the entry is damaged
		err := c.Fetch(t.Context(), "file", []Part{blob})
		if got, _ := os.ReadFile(c.File(blob)); err != nil || string(got) != "hello\n" {
			t.Errorf("%q, %v", got, err)
		}
		if err := os.Truncate(c.File(blob), 3); err != nil {
			t.Fatal(err)
		}
	}
	c.Offline = true
	if err := c.Fetch(t.Context(), "file", []Part{blob}); !usage.Is(err) {
		t.Error(err)
	}
}
