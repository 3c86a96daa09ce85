package cuda

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"thalweg/autograd"
	"thalweg/cuda/internal/driver"
)

// The reasons for finding no card that callers tell apart with errors.Is.
var (
	ErrNotBuilt = driver.ErrNotBuilt
	ErrNoDriver = driver.ErrNoDriver
	ErrNoDevice = driver.ErrNoDevice
)

// Card describes a GPU.
type Card driver.Info

// Cards lists the GPUs. There is at least one, or an error that says what is missing.
func Cards() (cards []Card, err error) {
	found, err := driver.Devices()
	for _, info := range found {
		cards = append(cards, Card(info))
	}
	return cards, err
}

// Present reports whether the machine has an NVIDIA GPU, even if this build cannot use it.
func Present() bool { return driver.Present() }

// firstWithBF16 is the capability of Ampere.
const firstWithBF16 = 80

// Precisions lists what the card computes in, the best for training first.
func (c Card) Precisions() []autograd.Precision {
	all := []autograd.Precision{autograd.BF16, autograd.F16, autograd.F32, autograd.F64}
	if c.Capability < firstWithBF16 {
		return all[1:]
	}
	return all
}

// Description gives the card's name, its architecture and its memory.
func (c Card) Description() string {
	return fmt.Sprintf("%s, sm_%d, %s", c.Name, c.Capability, humanize.IBytes(uint64(c.Memory)))
}

func (c Card) String() string { return fmt.Sprintf("cuda:%d (%s)", c.Ordinal, c.Description()) }
