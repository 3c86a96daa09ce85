package run

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
)

// disk is every change that this package makes to a folder, so that a test can
// fail any of them at any byte.
type disk interface {
	// Append opens path for appending, creating it if need be.
	Append(path string) (file, error)
	Mkdir(path string) error
	Rename(from, to string) error
	Truncate(path string, size int64) error
	RemoveAll(path string) error
	// SyncDir makes the names in a folder survive a loss of power.
	SyncDir(path string) error
}

type file interface {
	io.WriteCloser
	Sync() error
}

type osDisk struct{}

func (osDisk) Append(path string) (file, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
}
func (osDisk) Mkdir(path string) error                { return os.MkdirAll(path, 0o777) }
func (osDisk) Rename(from, to string) error           { return os.Rename(from, to) }
func (osDisk) Truncate(path string, size int64) error { return os.Truncate(path, size) }
func (osDisk) RemoveAll(path string) error            { return os.RemoveAll(path) }

func (osDisk) SyncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil // It cannot sync a folder.
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	err = dir.Sync()
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		return nil // Nor can some network file systems.
	}
	return err
}

const partialSuffix = ".partial"

// partial names what path is called while it is being written or removed. The
// lock makes one name enough.
func partial(path string) string {
	return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+partialSuffix)
}

func isPartial(name string) bool {
	return strings.HasPrefix(name, ".") && strings.HasSuffix(name, partialSuffix)
}

// replace gives path the content of source, or leaves it as it was.
func replace(d disk, path string, source io.Reader) (err error) {
	temporary := partial(path)
	if err := d.RemoveAll(temporary); err != nil {
		return err
	}
	f, err := d.Append(temporary)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, source)
	if err = errors.Join(err, syncAndClose(f)); err == nil {
		err = d.Rename(temporary, path)
	}
	if err != nil {
		_ = d.RemoveAll(temporary) // Otherwise the next Begin does.
		return err
	}
	return d.SyncDir(filepath.Dir(path))
}

func syncAndClose(f file) error { return errors.Join(f.Sync(), f.Close()) }

// removePartials clears what a kill left in dir.
func removePartials(d disk, dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if isPartial(entry.Name()) {
			err = errors.Join(err, d.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}

// cut truncates path to the length that keep finds in its content.
func cut(d disk, path string, keep func(io.Reader) (int64, error)) error {
	f, err := os.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	length, err := keep(f)
	if err = errors.Join(err, f.Close()); err != nil {
		return err
	}
	return d.Truncate(path, length)
}
