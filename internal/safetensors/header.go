package safetensors

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"gorgonia.org/tensor"
)

// Dtype is an element type, as the format names it.
type Dtype string

// The types that can be read. F16 and BF16 are widened to float32, and cannot
// be written.
const (
	F64  Dtype = "F64"
	F32  Dtype = "F32"
	I64  Dtype = "I64"
	I32  Dtype = "I32"
	F16  Dtype = "F16"
	BF16 Dtype = "BF16"
)

// layouts gives each type's bytes per element in a file, and its type in memory.
var layouts = map[Dtype]struct {
	width  int64
	memory tensor.Dtype
}{
	F64: {8, tensor.Float64}, F32: {4, tensor.Float32},
	I64: {8, tensor.Int64}, I32: {4, tensor.Int32},
	F16: {2, tensor.Float32}, BF16: {2, tensor.Float32},
}

// DtypeOf returns the format's name for t. Write refuses the result unless it
// is F64, F32, I64 or I32.
func DtypeOf(t tensor.Dtype) Dtype {
	for _, d := range writable {
		if layouts[d].memory == t {
			return d
		}
	}
	return Dtype(t.String())
}

// Info describes a tensor without its data. A scalar has an empty shape.
type Info struct {
	Name  string
	Dtype Dtype
	Shape []int
}

const (
	metadataKey = "__metadata__"
	lengthBytes = 8
	maxHeader   = 100_000_000 // the limit of the reference implementation
)

// entry is a tensor as the header spells it. Offsets count from the header's end.
type entry struct {
	Dtype   Dtype   `json:"dtype"`
	Shape   []int   `json:"shape"`
	Offsets []int64 `json:"data_offsets"`
	name    string
}

func (e entry) info() Info { return Info{e.name, e.Dtype, slices.Clone(e.Shape)} }

// byteSize is the size of a tensor whose elements take width bytes each.
func byteSize(shape []int, width int64) (int64, error) {
	size := width
	for _, n := range shape {
		if n < 0 || n > 0 && size > math.MaxInt/int64(n) {
			return 0, fmt.Errorf("shape %v is impossible", shape)
		}
		size *= int64(n)
	}
	return size, nil
}

// encodeHeader returns everything that precedes the data, padded so that the
// data starts at a multiple of eight.
func encodeHeader(entries []entry, metadata map[string]string) ([]byte, error) {
	object := make(map[string]any, len(entries)+1)
	if len(metadata) > 0 {
		object[metadataKey] = metadata
	}
	for _, e := range entries {
		if _, taken := object[e.name]; taken || e.name == metadataKey || !utf8.ValidString(e.name) {
			return nil, fmt.Errorf("tensor name %q is repeated, reserved or not UTF-8", e.name)
		}
		object[e.name] = e
	}
	text, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	text = append(text, bytes.Repeat([]byte{' '}, -len(text)&7)...)
	if len(text) > maxHeader {
		return nil, fmt.Errorf("a header of %d bytes is over the format's limit of %d", len(text), maxHeader)
	}
	return append(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text...), nil
}

// decodeHeader returns the entries in file order, having checked that they
// cover exactly dataSize bytes.
func decodeHeader(text []byte, dataSize int64) (entries []entry, metadata map[string]string, err error) {
	if !json.Valid(text) || !utf8.Valid(text) || text[0] != '{' {
		return nil, nil, errors.New("its header is not a JSON object")
	}
	// Decoding into a map would hide a repeated name.
	seen := map[string]bool{}
	decoder := json.NewDecoder(bytes.NewReader(text))
	if _, err := decoder.Token(); err != nil {
		return nil, nil, err
	}
	for decoder.More() {
		key, err := decoder.Token()
		if err != nil {
			return nil, nil, err
		}
		name, _ := key.(string)
		if seen[name] {
			return nil, nil, fmt.Errorf("%q appears twice", name)
		}
		seen[name] = true
		if name == metadataKey {
			err = decoder.Decode(&metadata)
		} else {
			e := entry{name: name}
			if err = decoder.Decode(&e); err == nil {
				err = e.check()
			}
			entries = append(entries, e)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%q: %w", name, err)
		}
	}
	slices.SortStableFunc(entries, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.Offsets[0], b.Offsets[0]), cmp.Compare(a.Offsets[1], b.Offsets[1]))
	})
	var end int64
	for _, e := range entries {
		if e.Offsets[0] != end {
			return nil, nil, fmt.Errorf("%q starts at byte %d of the data, where %d was expected", e.name, e.Offsets[0], end)
		}
		end = e.Offsets[1]
	}
	if end != dataSize {
		return nil, nil, fmt.Errorf("its header describes %d bytes of data, but it has %d", end, dataSize)
	}
	return entries, metadata, nil
}

func (e entry) check() error {
	if e.Dtype == "" || e.Shape == nil || len(e.Offsets) != 2 || e.Offsets[0] < 0 || e.Offsets[1] < e.Offsets[0] {
		return errors.New("a tensor needs a dtype, a shape and two rising offsets")
	}
	layout, known := layouts[e.Dtype]
	if !known {
		return nil // It is refused only if someone reads it.
	}
	size, err := byteSize(e.Shape, layout.width)
	if stored := e.Offsets[1] - e.Offsets[0]; err == nil && size != stored {
		return fmt.Errorf("%s %v takes %d bytes, but has %d", e.Dtype, e.Shape, size, stored)
	}
	return err
}
