package train

import (
	"errors"
	"regexp"
	"runtime"
	"slices"
	"strconv"

	"thalweg/autograd"
	"thalweg/cpu"
	"thalweg/cuda"
	"thalweg/internal/usage"
	"thalweg/train/console"
)

const auto = "auto"

var (
	cudaName = regexp.MustCompile(`^cuda(?::(\d{1,4}))?$`)
	dtypes   = []string{auto, "bf16", "f16", "f32", "f64"}
)

// isGPU reports whether a value of --device names a GPU.
func isGPU(device *string) bool { return cudaName.MatchString(valueOr(device, "")) }

// ordinalOf is the number in a GPU's name, or 0 if it has none.
func ordinalOf(name string) int {
	ordinal, _ := strconv.Atoi(cudaName.FindStringSubmatch(name)[1])
	return ordinal
}

// gpuPresent is a variable for the tests, which have no GPU.
var gpuPresent = cuda.Present

// openDevice opens the device that s asks for, and enters in s what it got.
// Earlier is the precision that the weights come in, or "". It is kept where
// possible, unless s names another.
func (s *Settings) openDevice(earlier string, c *console.Console) (device autograd.Device, err error) {
	name, dtype := valueOr(s.Device, auto), valueOr(s.Dtype, auto)
	if err := checkChoice("dtype", dtype, dtypes); err != nil {
		return nil, err
	}
	// choose picks among a device's precisions, of which the first is its default.
	choose := func(has []autograd.Precision) autograd.Precision {
		if dtype != auto {
			return autograd.Precision(dtype)
		}
		if slices.Contains(has, autograd.Precision(earlier)) {
			return autograd.Precision(earlier)
		}
		return has[0]
	}
	fill(&s.Threads, runtime.GOMAXPROCS(0))
	switch {
	case isGPU(&name):
		if device, err = openGPU(name, choose); err != nil {
			return nil, usage.Errorf("--device %s: %w", name, err)
		}
	case name == auto:
		name = "cuda"
		if device, err = openGPU(name, choose); err == nil {
			break
		}
		if isNews(err) {
			c.Printf("note: the GPU is not used: %v", err)
		}
		fallthrough
	case name == "cpu":
		name = "cpu"
		if device, err = openCPU(*s.Threads, choose, c); err != nil {
			return nil, err
		}
	default:
		return nil, checkChoice("device", name, []string{auto, "cpu", "cuda", "cuda:0"})
	}
	precision := string(device.Precision())
	if earlier != "" && earlier != precision && dtype == auto {
		c.Printf("note: the run was in %s, which this device lacks; going on in %s", earlier, precision)
	}
	s.Device, s.Dtype = &name, &precision
	return device, nil
}

// isNews reports whether the reason for not using a GPU is other than that there is none to use.
func isNews(err error) bool {
	if errors.Is(err, cuda.ErrNotBuilt) || errors.Is(err, cuda.ErrNoDriver) {
		return gpuPresent()
	}
	return !errors.Is(err, cuda.ErrNoDevice)
}

func openGPU(name string, choose func([]autograd.Precision) autograd.Precision) (autograd.Device, error) {
	cards, err := cuda.Cards()
	if err != nil {
		return nil, err
	}
	ordinal := ordinalOf(name)
	// Open refuses a number past the last card.
	return cuda.Open(cuda.Options{Ordinal: ordinal, Precision: choose(cards[min(ordinal, len(cards)-1)].Precisions())})
}

func cpuPrecisions(set cpu.InstructionSet) []autograd.Precision {
	return slices.DeleteFunc([]autograd.Precision{autograd.BF16, autograd.F32, autograd.F64}, func(p autograd.Precision) bool { return !set.Supports(p) })
}

func openCPU(threads int, choose func([]autograd.Precision) autograd.Precision, c *console.Console) (autograd.Device, error) {
	set, err := cpu.Best()
	if err != nil {
		return nil, err
	}
	precision := choose(cpuPrecisions(set))
	if precision == autograd.F16 {
		return nil, usage.Errorf("--dtype f16 is for GPUs: on a CPU give auto, bf16, f32 or f64")
	}
	device, err := cpu.Open(cpu.Options{InstructionSet: set, Precision: precision, Threads: threads})
	if err == nil && threads > runtime.NumCPU() {
		c.Printf("warning: %d threads on %d cores will be slow; give --threads %[2]d", threads, runtime.NumCPU())
	}
	return device, err
}
