package train

import (
	"strconv"

	"github.com/dustin/go-humanize"

	"thalweg/cuda"
	"thalweg/internal/usage"
	"thalweg/models"
	"thalweg/optimizers"
)

// The shares of a GPU's free memory that a step may take. A micro-batch that was
// chosen for the user leaves room for the probe and for validation.
const (
	mostOfMemory   = 0.95
	chosenOfMemory = 0.75
)

// fitting finds how many examples a GPU can train on at once. It works from the
// known size of the step's plans, and allocates nothing on the card.
type fitting struct {
	gpu       *cuda.Device
	model     models.Model
	optimizer optimizers.Settings
	batch     int
	// most bounds a chosen micro-batch, and whole forbids choosing to split.
	most  int
	whole bool
}

// microBatch returns the given size if it fits, and without one chooses. Earlier,
// if not nil, is the size that the run had so far, and is kept if it still fits.
func (f fitting) microBatch(given, earlier *int) (int, error) {
	free, err := f.gpu.FreeMemory()
	if err != nil {
		return 0, err
	}
	limit := int(mostOfMemory * float64(free))
	if given == nil && !f.whole {
		if earlier != nil {
			if bytes, err := f.bytes(min(*earlier, f.batch)); err != nil || bytes <= limit {
				return min(*earlier, f.batch), err
			}
		}
		size, err := f.largest(min(f.batch, f.most), int(chosenOfMemory*float64(free)))
		if err != nil || size > 0 {
			return ceilDiv(f.batch, ceilDiv(f.batch, max(size, 1))), err // as many passes, of more equal size
		}
		given = new(1)
	}
	wanted := min(valueOr(given, f.batch), f.batch)
	size, err := f.largest(wanted, limit)
	if err != nil || size == wanted {
		return wanted, err
	}
	return 0, f.refusal(wanted, size, free)
}

func (f fitting) refusal(wanted, fits, free int) error {
	bytes, err := f.bytes(wanted)
	if err != nil {
		return err
	}
	cure := "use a smaller model, or a card with more memory"
	if fits > 0 && f.whole {
		cure = "splitting this model's batch would change its result, so give --batch " + strconv.Itoa(fits) + " or less"
	} else if fits > 0 {
		cure = "give --micro-batch " + strconv.Itoa(fits) + " or less, or leave it out"
	}
	return usage.Errorf("training on %d at once needs %s, and %s has %s free: %s",
		wanted, humanize.IBytes(uint64(bytes)), f.gpu.Name(), humanize.IBytes(uint64(free)), cure)
}

// largest is the largest micro-batch up to most that needs no more than limit bytes, or 0.
func (f fitting) largest(most, limit int) (int, error) {
	fits, tooLarge := 0, most+1
	for size := most; tooLarge-fits > 1; size = (fits + tooLarge) / 2 {
		bytes, err := f.bytes(size)
		if err != nil {
			return 0, err
		}
		if bytes <= limit {
			fits = size
		} else {
			tooLarge = size
		}
	}
	return fits, nil
}

// bytes is the memory of a learner with micro-batches of a size.
func (f fitting) bytes(size int) (int, error) {
	planner, batches := cuda.NewPlanner(f.gpu.Precision()), Batches{Size: f.batch, Micro: size}
	if f.whole {
		batches.Size = size
	}
	network, err := NewNetwork(planner, f.model)
	if err == nil {
		_, err = NewLearner(network, batches, f.optimizer)
	}
	return planner.MemoryBytes(), err
}

// mostAtOnce bounds a micro-batch on a GPU, which has no use for the CPU's small ones of text.
func mostAtOnce(onCPU, itemsPerExample int) int {
	if itemsPerExample > 1 {
		return max(microCap/itemsPerExample, 1)
	}
	return onCPU
}
