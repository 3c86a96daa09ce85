package cuda

import (
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"thalweg/cuda/internal/driver"
	"thalweg/cuda/internal/schedule"
)

// image is the compiled code of a batch of kernels.
type image struct {
	// code compiles it at the first call, or finds it on disk.
	code func() ([]byte, error)
}

type imageKey struct {
	capability int
	kernel     string
}

// images holds every kernel that this process has met, so that programs and
// devices share their compilations.
var images = struct {
	sync.Mutex
	of map[imageKey]*image
}{of: map[imageKey]*image{}}

// New kernels are compiled in batches, side by side. The batches do not depend
// on the number of cores, since the disk cache knows them by their source.
const (
	wantedBatches               = 8
	smallestBatch, largestBatch = 8, 200
)

// compile makes sure that each kernel is in a compiled image, and returns those images.
func (d *Device) compile(kernels []*schedule.Kernel) (map[string]*image, error) {
	found := d.assign(kernels)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	started := map[*image]bool{}
	for _, k := range kernels {
		if in := found[k.Name]; !started[in] {
			started[in] = true
			group.Go(func() error {
				_, err := in.code()
				return err
			})
		}
	}
	return found, group.Wait()
}

// assign finds each kernel's image, and makes batches of those that have none.
func (d *Device) assign(kernels []*schedule.Kernel) map[string]*image {
	images.Lock()
	defer images.Unlock()
	found, capability, compiler := map[string]*image{}, d.Card().Capability, d.compiler
	var missing []*schedule.Kernel
	for _, k := range kernels {
		if _, seen := found[k.Name]; !seen {
			if found[k.Name] = images.of[imageKey{capability, k.Name}]; found[k.Name] == nil {
				missing = append(missing, k)
			}
		}
	}
	size := min(max((len(missing)+wantedBatches-1)/wantedBatches, smallestBatch), largestBatch)
	for batch := range slices.Chunk(missing, size) {
		in := &image{sync.OnceValues(func() ([]byte, error) { return compiler.Compile(schedule.Source(batch...), capability) })}
		for _, k := range batch {
			found[k.Name], images.of[imageKey{capability, k.Name}] = in, in
		}
	}
	return found
}

// load puts a kernel on the card, with the rest of its image.
func (d *Device) load(k *schedule.Kernel, in *image) (*driver.Kernel, error) {
	if d.modules[in] == nil {
		code, err := in.code()
		if err != nil {
			return nil, err
		}
		if d.modules[in], err = d.context.Load(code); err != nil {
			return nil, err
		}
	}
	return d.modules[in].Kernel(k.Name, k.SharedBytes)
}
