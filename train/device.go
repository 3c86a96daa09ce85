package train

import (
	"fmt"
	"regexp"
	"runtime"

	"thalweg/autograd"
	"thalweg/cpu"
	"thalweg/internal/usage"
	"thalweg/train/console"
)

const auto = "auto"

var cudaName = regexp.MustCompile(`^cuda(:\d+)?$`)

const noCUDA = "this release has no CUDA back end"

// openDevice opens the device that s asks for, and enters in s what it got.
// Earlier is the precision that the weights come in, or "". It is kept where
// possible, unless s names another.
func (s *Settings) openDevice(earlier string, c *console.Console) (autograd.Device, error) {
	name, dtype := valueOr(s.Device, auto), valueOr(s.Dtype, auto)
	if cudaName.MatchString(name) {
		return nil, usage.Errorf("--device %s: %s; train with --device cpu", name, noCUDA)
	}
	if err := checkChoice("device", name, []string{auto, "cpu", "cuda"}); err != nil {
		return nil, err
	}
	if err := checkChoice("dtype", dtype, []string{auto, "bf16", "f16", "f32", "f64"}); err != nil {
		return nil, err
	}
	if dtype == "f16" {
		return nil, usage.Errorf("--dtype f16 is for GPUs: on a CPU give auto, bf16, f32 or f64")
	}
	set, err := cpu.Best()
	if err != nil {
		return nil, err
	}
	precision := autograd.Precision(dtype)
	if dtype == auto {
		if precision = autograd.BF16; earlier != "" {
			precision = autograd.Precision(earlier)
		}
		if !set.Supports(precision) {
			precision = autograd.F32
		}
	}
	fill(&s.Threads, runtime.GOMAXPROCS(0))
	device, err := cpu.Open(cpu.Options{InstructionSet: set, Precision: precision, Threads: *s.Threads})
	if err != nil {
		return nil, err
	}
	if earlier != "" && earlier != string(precision) && dtype == auto {
		c.Printf("note: the run was in %s, which this device lacks; going on in %s", earlier, precision)
	}
	if *s.Threads > runtime.NumCPU() {
		c.Printf("warning: %d threads on %d cores will be slow; give --threads %[2]d", *s.Threads, runtime.NumCPU())
	}
	s.Device, s.Dtype = new("cpu"), new(string(precision))
	return device, nil
}

// DeviceInfo says what was found of one kind of device.
type DeviceInfo struct {
	// Device is the value of --device.
	Device    string `json:"device"`
	Available bool   `json:"available"`
	// About describes the device, or says what is missing.
	About string `json:"about"`
	// Dtypes are the values of --dtype that it takes, the default first.
	Dtypes []string `json:"dtypes,omitempty"`
	// InstructionSets are those that the processor runs, the best first.
	InstructionSets []cpu.InstructionSet `json:"instruction_sets,omitempty"`
	Threads         int                  `json:"threads,omitempty"`
}

// Devices lists the hardware that this build can and cannot train on.
func Devices() ([]DeviceInfo, error) {
	var s Settings
	device, err := s.openDevice("", console.New(nil))
	if err != nil {
		return nil, err
	}
	info := DeviceInfo{
		Device: *s.Device, Available: true, About: fmt.Sprintf("%s, %s/%s", device.Name(), runtime.GOOS, runtime.GOARCH),
		Dtypes: []string{"f32", "f64"}, InstructionSets: cpu.InstructionSets(), Threads: *s.Threads,
	}
	if device.Precision() == autograd.BF16 {
		info.Dtypes = append([]string{"bf16"}, info.Dtypes...)
	}
	return []DeviceInfo{info, {Device: "cuda", About: noCUDA}}, device.Close()
}
