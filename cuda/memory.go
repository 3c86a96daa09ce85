package cuda

import (
	"unsafe"

	"github.com/dustin/go-humanize"
	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/autograd/plan"
	"thalweg/cuda/internal/driver"
	"thalweg/cuda/internal/schedule"
	"thalweg/internal/usage"
)

// FreeMemory is the bytes on the card that no process holds now.
func (d *Device) FreeMemory() (int, error) {
	free, err := d.context.FreeMemory()
	return int(free), err
}

// admit refuses to take more memory than is free, before any of it is allocated.
func (d *Device) admit(bytes int) error {
	free, err := d.FreeMemory()
	if err == nil && bytes > free {
		return usage.Errorf("this needs another %s of memory, and %s has %s free; use a smaller model or micro-batch",
			humanize.IBytes(uint64(bytes)), d.Name(), humanize.IBytes(uint64(free)))
	}
	return err
}

func storage(precision autograd.Precision, v *autograd.Variable) plan.Type {
	return plan.Storage(precision, v.Value().Kind())
}

func variableBytes(precision autograd.Precision, v *autograd.Variable) int {
	return v.Value().Size() * storage(precision, v).Bytes()
}

// variable finds v, and gives it memory if it is new.
func (d *Device) variable(v *autograd.Variable) (driver.Pointer, error) {
	if d.closed {
		return 0, errClosed
	}
	if p, ok := d.variables[v]; ok {
		return p, nil
	}
	if err := v.Value().Err(); err != nil {
		return 0, err
	}
	bytes := variableBytes(d.precision, v)
	if err := d.admit(bytes); err != nil {
		return 0, err
	}
	p, err := d.context.Alloc(int64(bytes))
	if err != nil {
		return 0, err
	}
	d.variables[v] = p
	return p, d.stream.Zero(p, int64(bytes))
}

// places is the start of each buffer outside the arena: that of its variable, or of its own numbers.
type places map[*plan.Buffer]driver.Pointer

// allocate finds all the memory of a schedule.
func (d *Device) allocate(s *schedule.Schedule) (places, error) {
	buffers, counted := s.Buffers(), map[*autograd.Variable]bool{}
	more := max(0, s.ArenaBytes-d.arenaBytes) + constantBytes(buffers)
	for _, b := range buffers {
		if _, has := d.variables[b.Variable]; b.Variable != nil && !has && !counted[b.Variable] {
			more, counted[b.Variable] = more+variableBytes(d.precision, b.Variable), true
		}
	}
	if err := d.admit(more); err != nil {
		return nil, err
	}
	if err := d.growArena(s.ArenaBytes); err != nil {
		return nil, err
	}
	found, err := d.uploadConstants(buffers)
	for _, b := range buffers {
		if b.Variable != nil && err == nil {
			found[b], err = d.variable(b.Variable)
		}
	}
	return found, err
}

func paddedBytes(b *plan.Buffer) int {
	return (len(b.Numbers)*b.Type.Bytes() + plan.Alignment - 1) / plan.Alignment * plan.Alignment
}

func constantBytes(buffers []*plan.Buffer) (bytes int) {
	for _, b := range buffers {
		bytes += paddedBytes(b)
	}
	return bytes
}

// uploadConstants puts the constants among the buffers into one new block.
func (d *Device) uploadConstants(buffers []*plan.Buffer) (places, error) {
	found, bytes := places{}, constantBytes(buffers)
	if bytes == 0 {
		return found, nil
	}
	next, err := d.context.Alloc(int64(bytes))
	for _, b := range buffers {
		if b.Numbers != nil && err == nil {
			found[b], next = next, next+driver.Pointer(paddedBytes(b))
			err = d.staging.write(found[b], b.Type, tensor.New(tensor.WithBacking(b.Numbers)), len(b.Numbers))
		}
	}
	return found, err
}

// growArena moves the arena if it is too small. Programs are then captured again.
func (d *Device) growArena(bytes int) (err error) {
	if bytes <= d.arenaBytes {
		return nil
	}
	for ; len(d.captured) > 0; d.captured = d.captured[1:] {
		graph := d.captured[0].graph
		d.captured[0].graph = nil
		if err := graph.Close(); err != nil {
			return err
		}
	}
	if d.arenaBytes > 0 {
		d.arenaBytes = 0
		if err := d.context.Free(d.arena); err != nil {
			return err
		}
	}
	if d.arena, err = d.context.Alloc(int64(bytes)); err == nil {
		d.arenaBytes = bytes
	}
	return err
}

// address finds a view's first element. A missing view has none.
func (d *Device) address(outside places, v *plan.View) driver.Pointer {
	switch {
	case v == nil:
		return 0
	case v.Buffer.Temporary():
		return d.arena + driver.Pointer(v.Start())
	}
	return outside[v.Buffer] + driver.Pointer(v.Start())
}

func elements[T autograd.Number](memory []byte) []T {
	var one T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(memory))), len(memory)/int(unsafe.Sizeof(one)))
}
