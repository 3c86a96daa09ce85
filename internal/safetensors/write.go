package safetensors

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"

	"gorgonia.org/tensor"
)

var writable = []Dtype{F64, F32, I64, I32}

// Write writes the tensors that infos describes. It calls data once for each
// index into infos, and is done with the result before the next call, so data
// may reuse one buffer. The result must have the described type and number of
// elements, in any shape.
//
// The calls come in order, except that wider types go first, which keeps every
// tensor aligned.
func Write(w io.Writer, infos []Info, metadata map[string]string, data func(i int) (*tensor.Dense, error)) error {
	order := make([]int, len(infos))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Compare(layouts[infos[b].Dtype].width, layouts[infos[a].Dtype].width)
	})
	entries := make([]entry, len(infos))
	var offset int64
	for _, i := range order {
		info := infos[i]
		if !slices.Contains(writable, info.Dtype) {
			return fmt.Errorf("tensor %q: cannot write type %s, only %v", info.Name, info.Dtype, writable)
		}
		size, err := byteSize(info.Shape, layouts[info.Dtype].width)
		if err != nil {
			return fmt.Errorf("tensor %q: %w", info.Name, err)
		}
		entries[i] = entry{info.Dtype, append([]int{}, info.Shape...), []int64{offset, offset + size}, info.Name}
		offset += size
	}
	header, err := encodeHeader(entries, metadata)
	if err != nil {
		return err
	}
	if _, err := w.Write(header); err != nil {
		return err
	}
	for _, i := range order {
		t, err := data(i)
		if err == nil {
			err = writeData(w, entries[i], t)
		}
		if err != nil {
			return fmt.Errorf("tensor %q: %w", infos[i].Name, err)
		}
	}
	return nil
}

// WriteAll writes tensors that are all in memory already.
func WriteAll(w io.Writer, tensors map[string]*tensor.Dense, metadata map[string]string) error {
	infos := make([]Info, 0, len(tensors))
	for _, name := range slices.Sorted(maps.Keys(tensors)) {
		infos = append(infos, Info{name, DtypeOf(tensors[name].Dtype()), tensors[name].Shape()})
	}
	return Write(w, infos, metadata, func(i int) (*tensor.Dense, error) { return tensors[infos[i].Name], nil })
}

func writeData(w io.Writer, e entry, t *tensor.Dense) error {
	if t != nil && t.IsMaterializable() {
		t, _ = t.Materialize().(*tensor.Dense)
	}
	raw, err := e.memory(t)
	if err == nil {
		_, err = w.Write(raw)
	}
	return err
}

// memory returns the bytes behind t, if t can stand for e.
func (e entry) memory(t *tensor.Dense) ([]byte, error) {
	layout := layouts[e.Dtype]
	elements := (e.Offsets[1] - e.Offsets[0]) / layout.width
	switch {
	case t == nil:
		return nil, fmt.Errorf("want %v %v, got nil", layout.memory, e.Shape)
	case t.Dtype() != layout.memory || int64(t.Shape().TotalSize()) != elements:
		return nil, fmt.Errorf("want %v %v, got %v %v", layout.memory, e.Shape, t.Dtype(), []int(t.Shape()))
	case elements > 1 && (t.RequiresIterator() || t.DataOrder().IsColMajor()),
		int64(len(t.Raw)) != elements*int64(layout.memory.Size()):
		return nil, fmt.Errorf("want contiguous row-major memory, got strides %v", t.Strides())
	}
	return t.Raw, nil
}
