package cuda

import (
	"cmp"

	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/autograd/plan"
	"thalweg/cuda/internal/driver"
)

const (
	segments     = 4
	segmentBytes = 4 << 20
	// A copy of up to directBytes is over sooner than two streams could meet.
	directBytes = 64 << 10
)

// staging is a ring of pinned memory that all copies pass through. The host
// waits only if it comes round to a segment that the card is not done with.
//
// A large upload goes to a mirror of the ring on the card, on a side stream, so
// it overlaps the programs that are still reading the variable's old content.
// Only a copy within the card takes its turn among them.
type staging struct {
	main, side *driver.Stream
	pinned     []byte
	mirror     driver.Pointer
	arrived    *driver.Event           // the last upload is in the mirror
	left       [segments]*driver.Event // the card is done with a segment
	segment    int
	used       int // bytes of that segment
}

func (s *staging) open(c *driver.Context, main *driver.Stream) (err error) {
	s.main = main
	if s.side, err = c.NewStream(); err != nil {
		return err
	}
	if s.pinned, err = c.AllocPinned(segments * segmentBytes); err != nil {
		return err
	}
	if s.mirror, err = c.Alloc(segments * segmentBytes); err != nil {
		return err
	}
	for i := range s.left {
		if s.left[i], err = c.NewEvent(); err != nil {
			return err
		}
	}
	s.arrived, err = c.NewEvent()
	return err
}

// reserve finds room for up to a segment's bytes, and returns its offset in the ring.
func (s *staging) reserve(bytes int) (int, error) {
	if s.used+bytes > segmentBytes {
		next := (s.segment + 1) % segments
		if err := cmp.Or(s.main.Record(s.left[s.segment]), s.left[next].Sync()); err != nil {
			return 0, err
		}
		s.segment, s.used = next, 0
	}
	at := s.segment*segmentBytes + s.used
	s.used += (bytes + plan.Alignment - 1) / plan.Alignment * plan.Alignment
	return at, nil
}

// write queues the upload of count elements, which it stores in the given type.
func (s *staging) write(to driver.Pointer, t plan.Type, src *tensor.Dense, count int) error {
	for done, total := 0, count*t.Bytes(); done < total; done += segmentBytes {
		bytes := min(segmentBytes, total-done)
		at, err := s.reserve(bytes)
		if err != nil {
			return err
		}
		piece, mirror, to := s.pinned[at:][:bytes], s.mirror+driver.Pointer(at), to+driver.Pointer(done)
		copyPiece(piece, t, src, done/t.Bytes(), true)
		if bytes <= directBytes {
			err = s.main.Upload(to, piece)
		} else {
			err = cmp.Or(s.side.Upload(mirror, piece), s.side.Record(s.arrived), s.main.Wait(s.arrived), s.main.Copy(to, mirror, int64(bytes)))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// read waits for all queued work, and fetches count elements of the given type.
func (s *staging) read(from driver.Pointer, t plan.Type, dst *tensor.Dense, count int) error {
	for done, total := 0, count*t.Bytes(); done < total; done += segmentBytes {
		bytes := min(segmentBytes, total-done)
		at, err := s.reserve(bytes)
		if err != nil {
			return err
		}
		piece := s.pinned[at:][:bytes]
		if err := cmp.Or(s.main.Download(piece, from+driver.Pointer(done)), s.main.Sync()); err != nil {
			return err
		}
		copyPiece(piece, t, dst, done/t.Bytes(), false)
	}
	return nil
}

// copyPiece is [autograd.CopyPiece] for memory that holds the given type.
func copyPiece(piece []byte, t plan.Type, host *tensor.Dense, first int, in bool) {
	switch t {
	case plan.I32:
		autograd.CopyPiece(elements[int32](piece), host, first, in)
	case plan.F64:
		autograd.CopyPiece(elements[float64](piece), host, first, in)
	default:
		autograd.CopyPiece(elements[float32](piece), host, first, in)
	}
}

// Write implements [autograd.Device]. Src may change as soon as it returns.
func (d *Device) Write(v *autograd.Variable, offset int, src *tensor.Dense) error {
	to, count, err := d.locate(v, offset, src)
	if err != nil {
		return err
	}
	return d.staging.write(to, storage(d.precision, v), src, count)
}

// Read implements [autograd.Device].
func (d *Device) Read(v *autograd.Variable, offset int, dst *tensor.Dense) error {
	from, count, err := d.locate(v, offset, dst)
	if err != nil {
		return err
	}
	return d.staging.read(from, storage(d.precision, v), dst, count)
}

// locate finds the elements of v that a tensor covers.
func (d *Device) locate(v *autograd.Variable, offset int, host *tensor.Dense) (first driver.Pointer, count int, err error) {
	if first, err = d.variable(v); err != nil {
		return 0, 0, err
	}
	count, err = autograd.CheckTransfer(v, offset, host)
	return first + driver.Pointer(offset*storage(d.precision, v).Bytes()), count, err
}

// Fetch implements [autograd.Fetcher] for devices on the same card, such as a
// run's and its probe's. They share the card's primary context, and so its addresses.
func (d *Device) Fetch(from autograd.Device, v *autograd.Variable) (bool, error) {
	other, ok := from.(*Device)
	if !ok || other == d || other.Card().Ordinal != d.Card().Ordinal || storage(other.precision, v) != storage(d.precision, v) {
		return false, nil
	}
	source, err := other.variable(v)
	if err != nil {
		return false, err
	}
	target, err := d.variable(v)
	if err != nil {
		return false, err
	}
	return true, cmp.Or(other.stream.Sync(), d.stream.Copy(target, source, int64(variableBytes(d.precision, v))), d.stream.Sync())
}

type snapshot struct {
	device   *Device
	variable *autograd.Variable
	from     driver.Pointer
	pinned   []byte
	taken    *driver.Event
}

// NewSnapshot implements [autograd.Queue].
func (d *Device) NewSnapshot(v *autograd.Variable) (_ autograd.Snapshot, err error) {
	s := &snapshot{device: d, variable: v}
	if s.from, err = d.variable(v); err != nil {
		return nil, err
	}
	if s.pinned, err = d.context.AllocPinned(variableBytes(d.precision, v)); err != nil {
		return nil, err
	}
	clear(s.pinned)
	s.taken, err = d.context.NewEvent()
	return s, err
}

func (s *snapshot) Take() error {
	return cmp.Or(s.device.stream.Download(s.pinned, s.from), s.device.stream.Record(s.taken))
}

func (s *snapshot) Read(dst *tensor.Dense) error {
	count, err := autograd.CheckTransfer(s.variable, 0, dst)
	if err = cmp.Or(err, s.taken.Sync()); err != nil {
		return err
	}
	t := storage(s.device.precision, s.variable)
	copyPiece(s.pinned[:count*t.Bytes()], t, dst, 0, false)
	return nil
}
