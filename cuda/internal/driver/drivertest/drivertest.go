// Package drivertest finds devices for tests: a GPU, or those of the host
// driver, which scripts/host-driver puts in its place.
package drivertest

import (
	"errors"
	"testing"

	"thalweg/cuda/internal/driver"
)

// Devices lists the devices. It skips the test if there is none.
func Devices(t testing.TB) []driver.Info {
	t.Helper()
	devices, err := driver.Devices()
	if errors.Is(err, driver.ErrNotBuilt) || errors.Is(err, driver.ErrNoDriver) || errors.Is(err, driver.ErrNoDevice) {
		t.Skip(err)
	}
	Check(t, err)
	return devices
}

// Host returns the number of a device of the host driver, such as
// "sm_75,reversed". It skips the test on a real GPU.
func Host(t testing.TB, name string) int {
	t.Helper()
	for _, device := range Devices(t) {
		if device.Name == "Host driver "+name {
			return device.Ordinal
		}
	}
	t.Skipf("the host driver's device %s is not there", name)
	return 0
}

// Check ends the test if err is not nil.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
