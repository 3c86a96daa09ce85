// Package source finds the files of a data path, whatever they hold: it walks
// folders and archives, unpacks gzip, tells held-out files by their names, and
// identifies the contents.
package source

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/klauspost/compress/gzip"

	"thalweg/internal/usage"
)

// A File is a file on disk or a member of an archive.
type File struct {
	Root string // the path that the user gave
	Name string // below Root, with slashes; empty if Root is the file itself
	Role Role
	Size int64 // as stored

	wrappers int    // leading folders of Name that say nothing of its role
	disk     string // the file that holds the bytes, from offset on
	offset   int64
	info     fs.FileInfo // nil inside an archive
}

// Path returns the file's name for messages.
func (f File) Path() string { return filepath.Join(f.Root, filepath.FromSlash(f.Name)) }

// Ext returns the file's extension in lower case, not counting ".gz".
func (f File) Ext() string { return path.Ext(plainName(filepath.Base(f.Path()))) }

// Same reports whether two files on disk are one, under whatever names.
func (f File) Same(other File) bool {
	return f.info != nil && other.info != nil && os.SameFile(f.info, other.info)
}

// List returns the file at root, or all files below it in the order of their
// names. Links are followed, and archives are left closed: see [Expand].
func List(root string) ([]File, error) {
	var files []File
	if err := walk(root, "", nil, &files); err != nil {
		return nil, err
	}
	return files, nil
}

func walk(root, name string, parents []fs.FileInfo, files *[]File) error {
	f := File{Root: root, Name: name, Role: RoleOf(name)}
	if f.Role == Ignored {
		*files = append(*files, f)
		return nil
	}
	f.disk = f.Path()
	info, err := os.Stat(f.disk)
	switch {
	case err != nil:
		return usage.Errorf("cannot read data: %w", err)
	case info.Mode().IsRegular():
		f.info, f.Size = info, info.Size()
		*files = append(*files, f)
		return nil
	case !info.IsDir():
		return usage.Errorf("%s is a pipe or a device; data is read more than once, so save it to a file", f.disk)
	case slices.ContainsFunc(parents, func(p fs.FileInfo) bool { return os.SameFile(p, info) }):
		return usage.Errorf("%s links to a folder that contains it; remove the link", f.disk)
	}
	entries, err := os.ReadDir(f.disk)
	if err != nil {
		return usage.Errorf("cannot read data: %w", err)
	}
	for _, entry := range entries {
		if err := walk(root, path.Join(name, entry.Name()), append(parents, info), files); err != nil {
			return err
		}
	}
	return nil
}

// A Reader reads a file's contents, unpacked if they are gzipped.
type Reader struct {
	io.Reader
	file   *os.File
	stored *io.SectionReader
}

// Open opens the file.
func (f File) Open() (*Reader, error) {
	file, err := os.Open(f.disk)
	if err != nil {
		return nil, usage.Errorf("cannot read data: %w", err)
	}
	r := &Reader{file: file, stored: io.NewSectionReader(file, f.offset, f.Size)}
	if r.Reader, err = gunzip(bufio.NewReaderSize(r.stored, int(min(f.Size, 64<<10)))); err != nil {
		return nil, errors.Join(f.Damaged(err), file.Close())
	}
	return r, nil
}

// gunzip unpacks r if it is gzipped.
func gunzip(r *bufio.Reader) (io.Reader, error) {
	if magic, _ := r.Peek(2); string(magic) == "\x1f\x8b" {
		return gzip.NewReader(r)
	}
	return r, nil
}

// Position returns how much of the file's Size has been read.
func (r *Reader) Position() int64 {
	position, _ := r.stored.Seek(0, io.SeekCurrent)
	return position
}

// Close closes the file.
func (r *Reader) Close() error { return r.file.Close() }

// Damaged explains an error in reading the file.
func (f File) Damaged(err error) error {
	return usage.Errorf("%s is damaged or cut short: %w", f.Path(), err)
}

// Head returns the first n bytes of the file's contents, or all of fewer.
func (f File) Head(n int64) (string, error) {
	in, err := f.Open()
	if err != nil {
		return "", err
	}
	defer in.Close()
	head, err := io.ReadAll(io.LimitReader(in, n))
	if err != nil {
		return "", f.Damaged(err)
	}
	return string(head), nil
}
