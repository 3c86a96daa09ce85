package run

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"thalweg/internal/safetensors"
	"thalweg/internal/usage"
)

// TensorFile reads a stored set of tensors, one at a time: Infos lists them,
// Read returns one, and ReadInto fills memory that exists already.
type TensorFile = safetensors.File

// Checkpoint is a stored Snapshot whose checksums hold. It keeps its files
// open, and so stays readable when the trainer moves on and removes it.
type Checkpoint struct {
	Dir                string
	Step               int
	Weights, Optimizer *TensorFile

	manifest manifest
	files    map[string]*os.File
}

// Checkpoint opens the newest whole checkpoint, with a warning for each damaged
// one that it passes over. The caller closes it.
func (f *Folder) Checkpoint() (*Checkpoint, error) {
	steps, err := f.checkpointSteps()
	for err == nil {
		c, damage, failure := f.newestOf(steps)
		if failure != nil {
			return nil, failure
		}
		if c != nil {
			for _, reason := range damage {
				f.log.Warn("a checkpoint is damaged; falling back to an earlier one", "reason", reason, "step", c.Step)
			}
			return c, nil
		}
		// What looked like damage may have been a trainer replacing them all.
		tried := steps
		if steps, err = f.checkpointSteps(); err != nil || !slices.Equal(steps, tried) {
			continue
		}
		if len(steps) == 0 {
			return nil, usage.Errorf("%s has %w yet", f.dir, ErrNoCheckpoint)
		}
		return nil, usage.Errorf("%s has no whole checkpoint:\n%w\ncopy the run again, or delete %s to train from the start",
			f.dir, errors.Join(damage...), f.path(CheckpointsDir))
	}
	return nil, err
}

// CheckpointUpTo opens the newest whole checkpoint that is not after a step. It
// is nil if none has been kept. The caller closes it.
func (f *Folder) CheckpointUpTo(step int) (*Checkpoint, error) {
	steps, err := f.checkpointSteps()
	if err != nil {
		return nil, err
	}
	c, _, err := f.newestOf(slices.DeleteFunc(steps, func(kept int) bool { return kept > step }))
	return c, err
}

// Weights opens model.safetensors, which outlives a run's checkpoints but has
// no checksum. The caller closes it.
func (f *Folder) Weights() (*TensorFile, error) { return safetensors.Open(f.path(ModelFile)) }

func (f *Folder) checkpointSteps() ([]int, error) {
	return numbered(f.path(CheckpointsDir), checkpointName)
}

func (f *Folder) checkpointDir(step int) string {
	return f.path(CheckpointsDir, fmt.Sprintf(checkpointName, step))
}

// newestOf returns the last whole checkpoint among steps, if any, and what is
// wrong with those after it.
func (f *Folder) newestOf(steps []int) (c *Checkpoint, damage []error, err error) {
	for _, step := range slices.Backward(steps) {
		c := &Checkpoint{Dir: f.checkpointDir(step), Step: step, files: map[string]*os.File{}}
		err := c.open()
		if err == nil {
			return c, damage, nil
		}
		if err = errors.Join(err, c.Close()); !errors.Is(err, ErrDamaged) {
			return nil, nil, err
		}
		damage = append(damage, fmt.Errorf("%s: %w", c.Dir, err))
	}
	return nil, damage, nil
}

func (c *Checkpoint) open() (err error) {
	if c.manifest, err = readManifest(c.Dir, c.Step); err != nil {
		return err
	}
	for name := range c.manifest.Files {
		f, err := os.Open(filepath.Join(c.Dir, name))
		if err != nil {
			return missingIsDamage(name, err)
		}
		c.files[name] = f
	}
	for name, f := range c.files {
		if err := c.manifest.Files[name].verify(f); err != nil {
			return err
		}
	}
	if c.Weights, err = c.tensors(ModelFile); err != nil {
		return err
	}
	c.Optimizer, err = c.tensors(optimizerFile)
	return err
}

func (c *Checkpoint) tensors(name string) (*TensorFile, error) {
	return safetensors.NewFile(c.files[name], c.manifest.Files[name].Bytes, c.files[name].Name())
}

// File returns one of the Snapshot's Files. If there is no such file, the error
// matches os.ErrNotExist.
func (c *Checkpoint) File(name string) ([]byte, error) {
	if c.files == nil {
		return nil, fmt.Errorf("%s: %w", c.Dir, os.ErrClosed)
	}
	f, ok := c.files[name]
	if !ok {
		return nil, usage.Errorf("%s: %w", filepath.Join(c.Dir, name), os.ErrNotExist)
	}
	return io.ReadAll(io.NewSectionReader(f, 0, c.manifest.Files[name].Bytes))
}

// State decodes the Snapshot's State into what into points at.
func (c *Checkpoint) State(into any) error {
	text, err := c.File(stateFile)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, into); err != nil {
		return fmt.Errorf("%s: %w", filepath.Join(c.Dir, stateFile), err)
	}
	return nil
}

// Close closes the checkpoint's files. Further calls do nothing.
func (c *Checkpoint) Close() (err error) {
	for _, f := range c.files {
		err = errors.Join(err, f.Close())
	}
	c.files = nil
	return err
}
