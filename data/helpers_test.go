package data

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"thalweg/data/tokenizer"
	"thalweg/internal/usage"
)

const end = tokenizer.EndOfText

// files maps slash-separated names to contents.
type files map[string]string

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// write puts the files in a new folder.
func (f files) write(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range f {
		path := filepath.Join(dir, name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		check(t, os.WriteFile(path, []byte(content), 0o644))
	}
	return dir
}

func writeFile(t testing.TB, name, content string) string {
	t.Helper()
	return filepath.Join(files{name: content}.write(t), name)
}

// tarGz packs the files, in no particular order, below a prefix.
func (f files) tarGz(t testing.TB, prefix string) string {
	t.Helper()
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for name, content := range f {
		check(t, archive.WriteHeader(&tar.Header{Name: prefix + name, Size: int64(len(content))}))
		_, err := archive.Write([]byte(content))
		check(t, err)
	}
	check(t, archive.Close())
	return gzipped(packed.String())
}

func gzipped(content string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(content))
	_ = w.Close()
	return packed.String()
}

// tales returns n distinct documents about a subject.
func tales(subject string, n int) []string {
	documents := make([]string, n)
	for i := range documents {
		documents[i] = fmt.Sprintf("The %s counted to %d.\n“That’s all,” it said 🙂", subject, i)
	}
	return documents
}

func saved(documents []string) string { return strings.Join(documents, "\n"+end+"\n") + "\n" }

func small(path string) Options { return Options{Data: path, Vocab: 320, Context: 8} }

func mustOpen(t testing.TB, o Options) *Corpus {
	t.Helper()
	c, err := Open(t.Context(), o)
	check(t, err)
	t.Cleanup(func() { check(t, c.Close()) })
	return c
}

func mustOpenAll(t testing.TB, path string, tok *tokenizer.Tokenizer) *Stream {
	t.Helper()
	s, err := OpenAll(t.Context(), Options{Data: path, Tokenizer: tok})
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

// wantRefusal expects an error of the user's that holds all the given words.
func wantRefusal(t *testing.T, o Options, words ...string) {
	t.Helper()
	_, err := Open(t.Context(), o)
	for _, word := range words {
		if !usage.Is(err) || !strings.Contains(err.Error(), word) {
			t.Errorf("got %v, want a refusal with %q", err, word)
		}
	}
}

func tokens(s *Stream) []int32 {
	ids := make([]int32, s.Len())
	s.Read(ids, 0)
	return ids
}

func documents(s *Stream) []string {
	parts := strings.Split(s.tokenizer.Decode(tokens(s)), end)
	return parts[1 : len(parts)-1]
}
