package library

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func makeFolder(t *testing.T, parts ...string) string {
	path := filepath.Join(parts...)
	if err := os.MkdirAll(path, 0o777); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestToolkitsComeBeforeCondaAndPip(t *testing.T) {
	toolkit, conda, venv := t.TempDir(), t.TempDir(), t.TempDir()
	t.Setenv("CUDA_HOME", toolkit)
	t.Setenv("CONDA_PREFIX", conda)
	t.Setenv("VIRTUAL_ENV", venv)
	want := []string{
		makeFolder(t, toolkit, "lib64"),
		makeFolder(t, conda, "targets/x86_64-linux/lib"),
		makeFolder(t, venv, "lib/python3.12/site-packages/nvidia/cu13/lib"),
	}
	if got := slices.DeleteFunc(folders(), func(f string) bool { return !slices.Contains(want, f) }); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAMissingLibrarySaysHowToGetIt(t *testing.T) {
	toolkit := t.TempDir()
	t.Setenv("CUDA_HOME", toolkit)
	damaged := filepath.Join(makeFolder(t, toolkit, "lib"), "libabsent.so.12")
	if err := os.WriteFile(damaged, nil, 0o666); err != nil {
		t.Fatal(err)
	}
	_, err := Toolkit("libabsent", "its-package")
	if errors.Is(err, ErrNotBuilt) {
		t.Skip(err)
	}
	for _, want := range []string{damaged, "conda install", "its-package"} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%v lacks %q", err, want)
		}
	}
}
