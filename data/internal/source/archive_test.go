package source

import (
	"archive/tar"
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"thalweg/internal/usage"
)

func FuzzArchive(f *testing.F) {
	for _, name := range []string{"a/test/b.txt", "../b", "/c"} {
		var packed bytes.Buffer
		w := tar.NewWriter(&packed)
		for _, name := range []string{"a/train.txt", name} {
			if err := w.WriteHeader(&tar.Header{Name: name, Size: 2}); err != nil {
				f.Fatal(err)
			}
			_, _ = io.WriteString(w, "hi")
		}
		f.Add(packed.Bytes())
	}
	f.Fuzz(func(t *testing.T, packed []byte) {
		dir := t.TempDir()
		path := filepath.Join(dir, "a.tar")
		if err := os.WriteFile(path, packed, 0o644); err != nil {
			t.Fatal(err)
		}
		files, err := List(path)
		if err == nil {
			_, _, _, err = files[0].Glance(64)
		}
		if err == nil {
			files, err = Expand(t.Context(), files, dir)
		}
		if written, _ := os.ReadDir(dir); len(written) > 2 || err != nil && !usage.Is(err) {
			t.Fatal(written, err)
		} else if err != nil {
			return
		}
		for _, member := range files {
			if _, err := member.Head(64); !fs.ValidPath(member.Name) || err != nil && !usage.Is(err) {
				t.Fatal(member.Name, err)
			}
			member.RoleWithoutFolder()
		}
	})
}
