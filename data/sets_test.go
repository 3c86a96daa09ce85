package data

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"thalweg/internal/testenv"
)

// endless repeats its text.
type endless string

func (e endless) ReadAt(p []byte, offset int64) (n int, _ error) {
	for n < len(p) {
		n += copy(p[n:], e[(offset+int64(n))%int64(len(e)):])
	}
	return n, nil
}

// mirrorTinyStories serves files of the real lengths, and counts the bytes asked for.
func mirrorTinyStories(t *testing.T) *atomic.Int64 {
	const folder = "/datasets/roneneldan/TinyStories/resolve/f54c09fd23315a6f9c86f9dc80f725de7d8f9c64/"
	served := new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, ok := map[string]int64{
			folder + "TinyStoriesV2-GPT4-train.txt": 2_227_753_162,
			folder + "TinyStoriesV2-GPT4-valid.txt": 22_502_601,
		}[r.URL.Path]
		if !ok {
			http.NotFound(w, r)
			return
		}
		text := endless(saved(tales(path.Base(r.URL.Path), 1000)) + end)
		http.ServeContent(countingWriter{w, served}, r, "a.txt", time.Time{}, io.NewSectionReader(text, 0, size))
	}))
	t.Cleanup(server.Close)
	testenv.Isolate(t)
	t.Setenv("TRAIN_MIRROR", server.URL)
	return served
}

type countingWriter struct {
	http.ResponseWriter
	count *atomic.Int64
}

func (w countingWriter) Write(b []byte) (int, error) {
	w.count.Add(int64(len(b)))
	return w.ResponseWriter.Write(b)
}

func TestTinyStoriesIsFetchedAsFarAsTheBudgetNeeds(t *testing.T) {
	const shard, validation = 16 << 20, 2 << 20
	served := mirrorTinyStories(t)
	var log bytes.Buffer
	short := Options{Data: "tinystories", Vocab: 400, Context: 256, Tokens: 1000, Log: &log}
	one := mustOpen(t, short)
	if served.Load() != shard+validation || log.String() != "downloading tinystories (19 MB)\n" {
		t.Errorf("%d bytes served, with the log %q", served.Load(), log.String())
	}

	long := short
	long.Tokens = one.Train.Len() * 3 / 2
	two := mustOpen(t, long)
	if served.Load() != 2*shard+validation || two.Train.Len() < long.Tokens || two.Tokenizer.Fingerprint() != one.Tokenizer.Fingerprint() {
		t.Errorf("%d bytes served for:\n%s", served.Load(), two.Describe())
	}
	for s, subject := range map[*Stream]string{two.Train: "train.txt", two.Val: "valid.txt"} {
		for _, document := range documents(s) {
			if !strings.HasPrefix(document, "The Tiny") || !strings.Contains(document, subject) || !strings.HasSuffix(document, "🙂") {
				t.Fatalf("a shard's edge cut or misplaced %q", document)
			}
		}
	}

	// A fuller cache changes nothing, and neither does resuming without a network.
	short.Offline, long.Offline, long.Tokenizer = true, true, two.Tokenizer
	if mustOpen(t, short).Hash != one.Hash || mustOpen(t, long).Hash != two.Hash || one.Hash == two.Hash {
		t.Error("the data depends on the cache")
	}
	if !slices.Equal(tokens(mustOpenAll(t, "tinystories", one.Tokenizer)), tokens(one.Val)) {
		t.Error("evaluation is not on the validation split")
	}

	status, err := Fetch(t.Context(), Options{Data: "tinystories", Tokens: 8e6})
	check(t, err)
	inventory, err := List()
	check(t, err)
	if status.Cached != 3*shard+validation || served.Load() != status.Cached || !slices.Contains(inventory.Sets, status) || len(inventory.Prepared) != 3 {
		t.Errorf("%d bytes served for:\n%s", served.Load(), inventory)
	}
}

func TestNoNetworkNamesTheWaysOut(t *testing.T) {
	testenv.Isolate(t)
	o := small("tinystories")
	if _, err := Open(t.Context(), o); err == nil || !strings.Contains(err.Error(), "--data PATH") || !strings.Contains(err.Error(), "--data demo") {
		t.Error(err)
	}
	o.Offline = true
	wantRefusal(t, o, "--offline", "--data PATH", "--data demo")
}

func TestTinyShakespeareHasItsPinnedChecksum(t *testing.T) {
	file := testenv.Data(t, "tinyshakespeare", "input.txt")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, file) }))
	defer server.Close()
	testenv.Isolate(t)
	t.Setenv("TRAIN_MIRROR", server.URL)
	named := mustOpen(t, small("shakespeare"))
	if named.Hash != mustOpen(t, small(file)).Hash || mustOpenAll(t, "shakespeare", named.Tokenizer).Len() != named.Val.Len() {
		t.Error("the download differs from the file")
	}
}

func TestDemo(t *testing.T) {
	testenv.Isolate(t)
	t.Chdir(t.TempDir())
	check(t, os.Mkdir(Demo, 0o755))
	var log bytes.Buffer
	o := Options{Data: Demo, Vocab: 4096, Context: 256, Offline: true, Log: &log}
	c := mustOpen(t, o)
	if !c.Generated || c.Name != "demo (generated)" || c.Train.Len() < 1e6 || c.Tokenizer.Size() != 4096 || !strings.Contains(log.String(), "./demo") {
		t.Error(log.String(), c.Describe())
	}
	train := documents(c.Train)
	for _, story := range documents(c.Val) {
		if slices.Contains(train, story) {
			t.Errorf("on both sides: %s", story)
		}
	}
	if !slices.Equal(tokens(mustOpenAll(t, Demo, c.Tokenizer)), tokens(c.Val)) {
		t.Error("evaluation is not on the validation split")
	}
	// Stored runs resume only on the same tokens, so these must never change.
	if want := "ab2da13315baf545"; c.Hash[:16] != want {
		t.Errorf("the hash starts %s, want %s", c.Hash[:16], want)
	}
}
