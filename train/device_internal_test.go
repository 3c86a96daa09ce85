package train

import (
	"errors"
	"strings"
	"testing"

	"thalweg/cuda"
	"thalweg/train/console"
)

func TestABuildWithoutTheBackEndSaysHowToUseAGPU(t *testing.T) {
	if _, err := cuda.Cards(); !errors.Is(err, cuda.ErrNotBuilt) {
		t.Skip("this build has the back end")
	}
	t.Cleanup(func() { gpuPresent = cuda.Present })
	for _, present := range []bool{false, true} {
		gpuPresent = func() bool { return present }
		var log strings.Builder
		var s Settings
		device, err := s.openDevice("", console.New(&log))
		if err != nil {
			t.Fatal(err)
		}
		defer device.Close()
		if told := strings.Contains(log.String(), "scripts/install"); told != present || *s.Device != "cpu" {
			t.Errorf("with a GPU %v, the device is %s and the log is %q", present, *s.Device, log.String())
		}
	}
}
