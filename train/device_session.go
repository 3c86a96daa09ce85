package train

import (
	"errors"
	"maps"
	"os"
	"slices"

	"thalweg/cuda"
	"thalweg/optimizers"
	"thalweg/train/run"
)

// algorithmsFile, in a checkpoint from a GPU, says how cuBLASLt computed each product.
const algorithmsFile = "cublaslt.json"

// openDevice opens the session's device. A stopped run goes on where it was,
// unless told otherwise or that device is gone, since only there it repeats itself exactly.
func (s *Session) openDevice(from *run.Checkpoint) (err error) {
	if s.Settings.Device == nil && isThere(s.earlier.Device) {
		s.Settings.Device = s.earlier.Device
	}
	if s.device, err = s.Settings.openDevice(valueOr(s.earlier.Dtype, s.preset.dtype), s.console); err != nil {
		return err
	}
	gpu, ok := s.device.(*cuda.Device)
	if !ok || from == nil {
		return nil
	}
	stored, err := from.File(algorithmsFile)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return gpu.RestoreAlgorithms(stored)
}

// isThere reports whether this machine has a device that a run has recorded.
func isThere(device *string) bool {
	if !isGPU(device) {
		return device != nil
	}
	cards, _ := cuda.Cards() // With an error there are none.
	return ordinalOf(*device) < len(cards)
}

// checkpointFiles adds the device's files to the task's.
func (s *Session) checkpointFiles() map[string][]byte {
	files := map[string][]byte{}
	maps.Copy(files, s.task.facts().files)
	if gpu, ok := s.device.(*cuda.Device); ok {
		files[algorithmsFile] = gpu.Algorithms()
	}
	return files
}

// refits reports whether the stored micro-batch only describes a machine: it
// does not change the result, and a GPU chose it or is to choose anew.
func (s *Session) refits() bool {
	return !s.task.facts().whole && (isGPU(s.earlier.Device) || isGPU(s.Settings.Device))
}

// fitMicroBatch settles the micro-batch on a GPU. On a CPU it is left to the task's default.
func (s *Session) fitMicroBatch(optimizer optimizers.Settings) error {
	f, given := s.task.facts(), s.Settings.MicroBatch
	if s.resuming && s.refits() {
		given = nil
	}
	gpu, onGPU := s.device.(*cuda.Device)
	if _, own := s.task.(methodical); own || !onGPU {
		s.Settings.MicroBatch = given
		return nil
	}
	var earlier *int
	if isGPU(s.earlier.Device) {
		earlier = s.earlier.MicroBatch
	}
	size, err := fitting{gpu, f.model, optimizer, *s.Settings.Batch, mostAtOnce(f.microBatch, f.itemsPerExample), f.whole}.microBatch(given, earlier)
	s.Settings.MicroBatch = &size
	return err
}

// freeSettings lists those that a stopped run need not repeat. With a GPU, that
// includes the ones that have other defaults there and leave the result alone.
func (s *Session) freeSettings() []string {
	free := slices.Clone(mayDiffer)
	if isGPU(s.earlier.Device) || isGPU(s.Settings.Device) {
		free = append(free, "sharpness-every")
	}
	if s.refits() {
		free = append(free, "micro-batch")
	}
	return free
}

// unwatched reports whether no hook looks at the weights or the gradient of a
// step, so that a GPU may go on before the step's results are back.
func (s *Session) unwatched(index int) bool {
	step := Step{Index: index}
	if len(s.Hooks) > 0 && (s.Watches == nil || s.Watches(index)) {
		return false
	}
	return !s.saveDue(&step) && !step.Every(*s.Settings.EvalEvery) && !step.Every(*s.Settings.SharpnessEvery) && !step.Every(*s.Settings.NoiseEvery)
}
