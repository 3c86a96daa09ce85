package data

import (
	"bytes"
	"errors"
	"io"
	"os"

	"thalweg/data/internal/cache"
	"thalweg/data/internal/source"
	"thalweg/data/tokenizer"
)

// An input is a file, a download or generated text.
type input struct {
	fileRecord
	role source.Role
	path string // for messages
	ext  string
	size int64 // in the unit of Position
	open func() (positionReader, error)
}

type positionReader interface {
	io.ReadCloser
	Position() int64
}

// downloaded joins the leading parts of a remote file into one input, if there are any.
func downloaded(c *cache.Cache, parts []cache.Part, role source.Role) []input {
	if len(parts) == 0 {
		return nil
	}
	last := parts[len(parts)-1]
	name, size := last.Name(), last.Offset+last.Length
	if size < last.Size {
		name = "the start of " + name
	}
	return []input{inputOf(name, role, size, func() (io.ReadCloser, error) {
		var joined joinedFiles
		var readers []io.Reader
		for _, p := range parts[:len(parts)-1] {
			file, err := os.Open(c.File(p))
			if err != nil {
				return nil, errors.Join(err, joined.Close())
			}
			joined.files, readers = append(joined.files, file), append(readers, file)
		}
		tail, err := os.ReadFile(c.File(last))
		if err != nil {
			return nil, errors.Join(err, joined.Close())
		}
		if end := bytes.LastIndex(tail, []byte(tokenizer.EndOfText)); size < last.Size && end >= 0 {
			tail = tail[:end] // without the document that the cut went through
		}
		joined.Reader = io.MultiReader(append(readers, bytes.NewReader(tail))...)
		return &joined, nil
	})}
}

type joinedFiles struct {
	io.Reader
	files []*os.File
}

func (j *joinedFiles) Close() (err error) {
	for _, file := range j.files {
		err = errors.Join(err, file.Close())
	}
	return err
}

func inputOf(name string, role source.Role, size int64, open func() (io.ReadCloser, error)) input {
	return input{fileRecord: fileRecord{Name: name}, role: role, path: name, size: size, open: func() (positionReader, error) {
		r, err := open()
		return &countingReader{ReadCloser: r}, err
	}}
}

type countingReader struct {
	io.ReadCloser
	position int64
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.ReadCloser.Read(p)
	c.position += int64(n)
	return n, err
}

func (c *countingReader) Position() int64 { return c.position }
