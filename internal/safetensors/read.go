package safetensors

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"gorgonia.org/tensor"

	"thalweg/internal/usage"
)

// File is a safetensors file whose header has been read and checked. Its
// methods may be called from several goroutines.
type File struct {
	Metadata map[string]string

	name    string
	data    *io.SectionReader
	closer  io.Closer
	entries []entry
	index   map[string]int
}

// Open reads the header of the file at path. The caller closes the result.
func Open(path string) (*File, error) {
	source, err := os.Open(path)
	if err != nil {
		return nil, usage.Errorf("%w", err)
	}
	stat, err := source.Stat()
	if err != nil {
		return nil, errors.Join(err, source.Close())
	}
	f, err := NewFile(source, stat.Size(), path)
	if err != nil {
		return nil, errors.Join(err, source.Close())
	}
	f.closer = source
	return f, nil
}

// NewFile reads the header from r, which holds size bytes. Errors call it name.
func NewFile(r io.ReaderAt, size int64, name string) (*File, error) {
	refuse := func(err error) (*File, error) {
		return nil, usage.Errorf("%s is not a whole safetensors file: %w", name, err)
	}
	if size < lengthBytes {
		return refuse(fmt.Errorf("it has only %d bytes", size))
	}
	source := io.NewSectionReader(r, 0, size)
	var length uint64
	if err := binary.Read(source, binary.LittleEndian, &length); err != nil {
		return refuse(err)
	}
	if length > uint64(min(size-lengthBytes, maxHeader)) {
		return refuse(fmt.Errorf("it has %d bytes, and claims a header of %d (the limit is %d)", size, length, maxHeader))
	}
	header := make([]byte, length)
	if _, err := io.ReadFull(source, header); err != nil {
		return refuse(err)
	}
	start := lengthBytes + int64(length)
	entries, metadata, err := decodeHeader(header, size-start)
	if err != nil {
		return refuse(err)
	}
	index := make(map[string]int, len(entries))
	for i, e := range entries {
		index[e.name] = i
	}
	return &File{
		Metadata: metadata, name: name, data: io.NewSectionReader(r, start, size-start), entries: entries, index: index,
	}, nil
}

// Close closes the file that Open opened. After NewFile it does nothing.
func (f *File) Close() error {
	if f.closer == nil {
		return nil
	}
	return f.closer.Close()
}

// Infos lists the tensors in file order, those of unreadable types included.
func (f *File) Infos() []Info {
	infos := make([]Info, len(f.entries))
	for i, e := range f.entries {
		infos[i] = e.info()
	}
	return infos
}

// Info describes the named tensor, and reports whether the file has it.
func (f *File) Info(name string) (Info, bool) {
	i, ok := f.index[name]
	if !ok {
		return Info{}, false
	}
	return f.entries[i].info(), true
}

// Read returns the named tensor, in new memory.
func (f *File) Read(name string) (*tensor.Dense, error) {
	e, err := f.readable(name)
	if err != nil {
		return nil, err
	}
	t := tensor.New(tensor.Of(layouts[e.Dtype].memory), tensor.WithShape(e.Shape...))
	if err := f.ReadInto(name, t); err != nil {
		return nil, err
	}
	return t, nil
}

// ReadInto fills dst with the named tensor. dst must have its type (float32 for
// F16 and BF16) and its number of elements. To insist on a shape, consult Info.
func (f *File) ReadInto(name string, dst *tensor.Dense) error {
	e, err := f.readable(name)
	if err != nil {
		return err
	}
	raw, err := e.memory(dst)
	if err != nil {
		return usage.Errorf("%s: tensor %q does not fit its destination: %w", f.name, name, err)
	}
	stored := raw[:e.Offsets[1]-e.Offsets[0]]
	if _, err := io.ReadFull(io.NewSectionReader(f.data, e.Offsets[0], int64(len(stored))), stored); err != nil {
		return fmt.Errorf("%s: tensor %q: %w", f.name, name, err)
	}
	switch e.Dtype {
	case F16:
		widen(raw, float16Bits)
	case BF16:
		widen(raw, func(h uint16) uint32 { return uint32(h) << 16 })
	}
	return nil
}

func (f *File) readable(name string) (entry, error) {
	i, ok := f.index[name]
	if !ok {
		return entry{}, usage.Errorf("%s has no tensor %q", f.name, name)
	}
	e := f.entries[i]
	if _, ok := layouts[e.Dtype]; !ok {
		return entry{}, usage.Errorf("%s: tensor %q has type %s; save it as F64, F32, F16, BF16, I64 or I32", f.name, name, e.Dtype)
	}
	return e, nil
}

// widen spreads the 16-bit values in the first half of raw over all of it, last
// value first, so that none is overwritten before it is read.
func widen(raw []byte, bits func(uint16) uint32) {
	for i := len(raw)/4 - 1; i >= 0; i-- {
		binary.LittleEndian.PutUint32(raw[4*i:], bits(binary.LittleEndian.Uint16(raw[2*i:])))
	}
}

// float16Bits returns the float32 that equals the IEEE half h.
func float16Bits(h uint16) uint32 {
	sign, rest := uint32(h&0x8000)<<16, uint32(h&0x7fff)<<13
	if h&0x7c00 == 0x7c00 {
		return sign | 0x7f800000 | rest // infinity or NaN
	}
	// The product moves the exponent's bias from 15 to 127, subnormals included.
	return sign | math.Float32bits(math.Float32frombits(rest)*0x1p112)
}
