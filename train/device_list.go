package train

import (
	"fmt"
	"runtime"

	"thalweg/autograd"
	"thalweg/cpu"
	"thalweg/cuda"
	"thalweg/train/console"
)

// DeviceInfo says what was found of one device.
type DeviceInfo struct {
	// Device is the value of --device.
	Device    string `json:"device"`
	Available bool   `json:"available"`
	// About describes the device, or says what is missing.
	About string `json:"about"`
	// Dtypes are the values of --dtype that it takes, the default first.
	Dtypes []autograd.Precision `json:"dtypes,omitempty"`
	// InstructionSets are those that a processor runs, the best first.
	InstructionSets []cpu.InstructionSet `json:"instruction_sets,omitempty"`
	Threads         int                  `json:"threads,omitempty"`
	// Libraries gives the versions of the software that a GPU would use.
	Libraries string `json:"libraries,omitempty"`
}

// Devices lists the hardware that this build can and cannot train on.
func Devices() ([]DeviceInfo, error) {
	s := Settings{Device: new("cpu")}
	device, err := s.openDevice("", console.New(nil))
	if err != nil {
		return nil, err
	}
	set, _ := cpu.Best() // The device has it.
	processor := DeviceInfo{
		Device: *s.Device, Available: true, About: fmt.Sprintf("%s, %s/%s", device.Name(), runtime.GOOS, runtime.GOARCH),
		Dtypes: cpuPrecisions(set), InstructionSets: cpu.InstructionSets(), Threads: *s.Threads,
	}
	return append([]DeviceInfo{processor}, gpus()...), device.Close()
}

func gpus() (found []DeviceInfo) {
	cards, err := cuda.Cards()
	if err != nil && gpuPresent() {
		err = fmt.Errorf("the machine has a GPU, but %w", err)
	}
	if err != nil {
		return []DeviceInfo{{Device: "cuda", About: err.Error()}}
	}
	for _, card := range cards {
		info := DeviceInfo{Device: fmt.Sprint("cuda:", card.Ordinal), About: card.Description()}
		device, err := cuda.Open(cuda.Options{Ordinal: card.Ordinal, Precision: autograd.F32})
		if err == nil {
			info.Dtypes, info.Libraries = card.Precisions(), device.Libraries()
			err = device.Close()
		}
		if info.Available = err == nil; err != nil {
			info.About = err.Error()
		}
		found = append(found, info)
	}
	return found
}
