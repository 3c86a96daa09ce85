package driver

import (
	"fmt"
	"os"
	"strings"
)

// OldestCapability is that of the T4, the oldest card that the kernels run on.
const OldestCapability = 75

// Info describes a GPU.
type Info struct {
	Ordinal         int
	Name            string
	Capability      int // 75 for sm_75
	Multiprocessors int
	Memory          int64
	SharedMemory    int  // the most bytes that a block may ask for
	DriverVersion   int  // 12040 for CUDA 12.4
	Simulated       bool // the tests' host driver, and no GPU
}

// Present reports whether the machine has an NVIDIA GPU. It loads nothing, so
// a build without the back end can ask.
func Present() bool {
	for _, path := range []string{"/dev/nvidiactl", "/usr/lib/wsl/lib/libcuda.so.1"} {
		if _, err := os.Stat(path); err == nil {
			return true
		}
	}
	return false
}

// Devices lists the GPUs. There is at least one, or an error that says why not.
func Devices() ([]Info, error) {
	a, err := start()
	if err != nil {
		return nil, err
	}
	count, s := a.deviceCount()
	if err := a.check("cuDeviceGetCount", s); err != nil {
		return nil, err
	}
	if count == 0 {
		return nil, errNoDevice
	}
	devices := make([]Info, count)
	for ordinal := range devices {
		if devices[ordinal], err = a.describe(ordinal); err != nil {
			return nil, fmt.Errorf("cuda:%d: %w", ordinal, err)
		}
	}
	return devices, nil
}

func (a *api) describe(ordinal int) (Info, error) {
	info := Info{Ordinal: ordinal, DriverVersion: a.version}
	var s status
	if info.Name, s = a.deviceName(ordinal); s != success {
		return info, a.check("cuDeviceGetName", s)
	}
	if info.Memory, s = a.deviceMemory(ordinal); s != success {
		return info, a.check("cuDeviceTotalMem", s)
	}
	var major, minor int
	for attribute, value := range map[int]*int{
		attributeMajor:           &major,
		attributeMinor:           &minor,
		attributeMultiprocessors: &info.Multiprocessors,
		attributeSharedOptIn:     &info.SharedMemory,
	} {
		if *value, s = a.deviceAttribute(ordinal, attribute); s != success {
			return info, a.check("cuDeviceGetAttribute", s)
		}
	}
	info.Capability = 10*major + minor
	info.Simulated = strings.HasPrefix(info.Name, "Host driver")
	return info, nil
}
