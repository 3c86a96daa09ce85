package library

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"sync"
)

var (
	// ErrNotBuilt is the error of a build that cannot use a GPU.
	ErrNotBuilt = errors.New("this build has no CUDA back end; on Linux, scripts/install builds one (see docs/gpu.md)")
	// ErrNoDriver is the error of a machine without NVIDIA's driver.
	ErrNoDriver = errors.New("no NVIDIA driver was found")
)

// builtWith is the toolkit that scripts/install found. The linker sets it.
var builtWith string

// A Library is a loaded shared library. It stays loaded until the program ends.
type Library struct {
	Path   string
	handle uintptr
}

// Driver loads the driver's library.
var Driver = sync.OnceValues(func() (*Library, error) {
	l, err := open("libcuda.so.1")
	if err != nil && !errors.Is(err, ErrNotBuilt) {
		return nil, fmt.Errorf("%w (%w); on a cluster ask for a GPU node, in a container pass the GPU in, elsewhere install the driver", ErrNoDriver, err)
	}
	return l, err
})

// DriverVersion returns the newest CUDA that the driver runs: 12040 for 12.4.
func DriverVersion() (int, error) {
	l, err := Driver()
	if err != nil {
		return 0, err
	}
	var api versionFunction
	if err := l.Bind(&api); err != nil {
		return 0, err
	}
	var version int32
	if status := api.Get(&version); status != 0 {
		return 0, fmt.Errorf("%w (%s is a stub or is damaged: cuDriverGetVersion gave status %d); take any stubs folder off LD_LIBRARY_PATH", ErrNoDriver, l.Path, status)
	}
	return int(version), nil
}

type versionFunction struct {
	Get func(version *int32) int32 `symbol:"cuDriverGetVersion"`
}

// Toolkit loads a library of the toolkit, such as "libnvrtc", in the newest
// major version that the driver runs. condaPackage is for the error.
func Toolkit(name, condaPackage string) (*Library, error) {
	version, err := DriverVersion()
	if errors.Is(err, ErrNotBuilt) {
		return nil, err
	}
	majors := []int{13, 12}
	if err == nil && version < 13000 {
		majors = majors[1:]
	}
	// The empty folder leaves the search to the system: LD_LIBRARY_PATH, then its cache.
	search := append([]string{""}, folders()...)
	var failures []error
	for _, folder := range search {
		for _, major := range majors {
			path := filepath.Join(folder, fmt.Sprintf("%s.so.%d", name, major))
			l, err := open(path)
			if err == nil {
				return l, nil
			}
			if _, missing := os.Stat(path); folder != "" && missing == nil {
				failures = append(failures, err)
			}
		}
	}
	return nil, errors.Join(append(failures, fmt.Errorf(
		"%s.so.%d was not found; load a CUDA %d module, set CUDA_HOME to a toolkit, or run: conda install -c conda-forge cuda-version=%d %s",
		name, majors[0], majors[0], majors[0], condaPackage))...)
}

// folders lists where toolkits, conda and pip keep NVIDIA's libraries.
func folders() []string {
	var found []string
	add := func(root string, patterns ...string) {
		if root == "" {
			return
		}
		for _, pattern := range patterns {
			matches, _ := filepath.Glob(filepath.Join(root, pattern)) // a root that is no pattern has no matches
			found = append(found, matches...)
		}
	}
	for _, root := range []string{os.Getenv("CUDA_HOME"), os.Getenv("CUDA_PATH"), os.Getenv("CONDA_PREFIX"), builtWith, "/usr/local/cuda"} {
		add(root, "lib64", "lib", "targets/*/lib")
	}
	pythons := []string{os.Getenv("VIRTUAL_ENV"), os.Getenv("CONDA_PREFIX")}
	if python, err := exec.LookPath("python3"); err == nil {
		pythons = append(pythons, filepath.Dir(filepath.Dir(python)))
	}
	if home, err := os.UserHomeDir(); err == nil {
		pythons = append(pythons, filepath.Join(home, ".local"))
	}
	for _, root := range append(pythons, "/usr/local") {
		add(root, "lib/python3*/*-packages/nvidia/*/lib")
	}
	return found
}

// LoadBeside loads the libraries in l's folder that match a pattern. It is for
// those that l opens by name, from a folder that the system does not search.
func (l *Library) LoadBeside(pattern string) error {
	if !filepath.IsAbs(l.Path) {
		return nil
	}
	matches, err := filepath.Glob(filepath.Join(filepath.Dir(l.Path), pattern))
	for _, path := range matches {
		if _, err := open(path); err != nil {
			return err
		}
	}
	return err
}

// Bind sets each function in the struct that table points to from the symbol
// that its tag names. A C pointer is a Go pointer, a string or a uintptr; a
// size_t is a uint64; an int or an enum is an int32.
func (l *Library) Bind(table any) error {
	for field, value := range reflect.ValueOf(table).Elem().Fields() {
		address, err := l.Symbol(field.Tag.Get("symbol"))
		if err != nil {
			return err
		}
		register(value.Addr().Interface(), address)
	}
	return nil
}
