package cpu

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/dustin/go-humanize"
	"github.com/edsrzf/mmap-go"
	machine "github.com/pbnjay/memory"

	"thalweg/autograd/plan"
	"thalweg/cpu/internal/kernel"
	"thalweg/internal/usage"
)

const hugePage = 2 << 20

// memory is all that a device has mapped. Regions first say what they need, so
// that a program too large is refused before anything is allocated.
type memory struct {
	workers int
	regions []*region
	growing []*region
	total   int
}

// MemoryBytes is what the variables and the programs so far take.
func (d *Device) MemoryBytes() int { return d.memory.total }

// region is a block of memory with an address for each worker: the same one,
// unless the region is private.
type region struct {
	owner        *memory
	private      bool
	size, wanted int
	mapping      mmap.MMap
	at           []unsafe.Pointer
}

// place is an address within a region, which holds when the region grows.
type place struct {
	region *region
	offset int
}

func (p place) plus(bytes int) place { return place{p.region, p.offset + bytes} }

func (p place) address(w *worker) unsafe.Pointer { return unsafe.Add(p.region.at[w.id], p.offset) }

// window is a region without memory of its own. A worker points it at another's.
func (m *memory) window() *region { return &region{owner: m, at: make([]unsafe.Pointer, m.workers)} }

func (m *memory) shared() *region {
	r := m.window()
	m.regions = append(m.regions, r)
	return r
}

func (m *memory) private() *region {
	r := m.shared()
	r.private = true
	return r
}

// need makes the region at least this large at the next commit. A region that
// grows loses its content.
func (r *region) need(bytes int) {
	if bytes = roundUp(bytes+kernel.Overread, plan.Alignment); bytes > r.wanted {
		if r.wanted == r.size {
			r.owner.growing = append(r.owner.growing, r)
		}
		r.wanted = bytes
	}
}

func (r *region) start() unsafe.Pointer { return r.at[0] }

func (r *region) copies() int {
	if r.private {
		return len(r.at)
	}
	return 1
}

// commit maps what has been asked for, or else forgets that it was.
func (m *memory) commit() error {
	if len(m.growing) == 0 {
		return nil
	}
	defer m.forget()
	total := m.total
	for _, r := range m.growing {
		total += (r.wanted - r.size) * r.copies()
	}
	if limit := machine.TotalMemory(); limit > 0 && uint64(total) > limit {
		return usage.Errorf("this needs %s of memory, and the machine has %s; use a smaller model or micro-batch",
			humanize.IBytes(uint64(total)), humanize.IBytes(limit))
	}
	for _, r := range m.growing {
		if err := r.grow(); err != nil {
			return fmt.Errorf("allocating %s in all: %w", humanize.IBytes(uint64(total)), err)
		}
	}
	return nil
}

func (m *memory) forget() {
	for _, r := range m.growing {
		r.wanted = r.size
	}
	m.growing = nil
}

func (r *region) grow() error {
	bytes, slack := r.wanted*r.copies(), 0
	if bytes >= hugePage {
		slack = hugePage // to align it: a product's strided rows would otherwise miss the TLB
	}
	mapping, err := mmap.MapRegion(nil, bytes+slack, mmap.COPY, mmap.ANON, 0)
	if err != nil {
		return err
	}
	used := mapping
	if slack > 0 {
		used = mapping[-uintptr(unsafe.Pointer(&mapping[0]))%hugePage:][:bytes]
		preferHugePages(used)
	}
	for worker := range r.at {
		r.at[worker] = unsafe.Pointer(&used[worker%r.copies()*r.wanted])
	}
	err = r.unmap()
	r.owner.total += (r.wanted - r.size) * r.copies()
	r.mapping, r.size = mapping, r.wanted
	return err
}

func (r *region) unmap() error {
	if r.mapping == nil {
		return nil
	}
	return r.mapping.Unmap()
}

func (m *memory) close() (err error) {
	for _, r := range m.regions {
		err = errors.Join(err, r.unmap())
	}
	return err
}

func elements[T any](p unsafe.Pointer, n int) []T { return unsafe.Slice((*T)(p), n) }

func ceilDiv(a, b int) int        { return (a + b - 1) / b }
func roundUp(n, multiple int) int { return ceilDiv(n, multiple) * multiple }
