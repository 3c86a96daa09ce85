package run

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
	"gorgonia.org/tensor"

	"thalweg/internal/safetensors"
)

// keptCheckpoints is how many checkpoints a run keeps.
const keptCheckpoints = 2

// Snapshot is all that a resume needs.
type Snapshot struct {
	// Step is the number of updates that the weights have had.
	Step int
	// Weights also become model.safetensors. Optimizer is every other tensor.
	Weights, Optimizer []Tensor
	// State is anything small that JSON can encode, such as a hash of the data.
	// Use Float for a number that may not be finite.
	State any
	// Files are stored under their names, such as "tokenizer.json".
	Files map[string][]byte
}

// Tensor is a tensor to save, whose data is fetched when its turn comes.
type Tensor struct {
	Name  string
	Dtype tensor.Dtype // Float64, Float32, Int64 or Int32
	Shape []int
	// Data is called once, and its result is written before any other Data is
	// called, so all may share a buffer. The result may be flat.
	Data func() (*tensor.Dense, error)
}

// InMemory describes a tensor that needs no fetching.
func InMemory(name string, t *tensor.Dense) Tensor {
	return Tensor{name, t.Dtype(), t.Shape(), func() (*tensor.Dense, error) { return t, nil }}
}

// Save adds a checkpoint, replaces model.safetensors, and removes all but the
// last two checkpoints. If it fails or is killed, the newest whole checkpoint
// stays usable. A step has one checkpoint: saving it again keeps the first.
//
// Save takes no context, since it is what an interrupted run does last.
func (w *Writer) Save(s Snapshot) error {
	switch {
	case w.journal == nil:
		return errNotBegun
	case s.Step < max(w.saved, 0):
		return fmt.Errorf("cannot save step %d: the run is at step %d", s.Step, max(w.saved, 0))
	case s.Step == w.saved:
		return w.mendWeights()
	}
	dir := w.checkpointDir(s.Step)
	err := w.writeCheckpoint(partial(dir), s)
	if err == nil {
		err = w.disk.Rename(partial(dir), dir)
	}
	if err != nil {
		_ = w.disk.RemoveAll(partial(dir)) // Otherwise the next Begin does.
		return fmt.Errorf("saving step %d of %s: %w", s.Step, w.dir, err)
	}
	w.saved = s.Step
	if err := w.disk.SyncDir(filepath.Dir(dir)); err != nil {
		return fmt.Errorf("saving step %d of %s: %w", s.Step, w.dir, err)
	}
	// Pruning first makes room for the copy of the weights.
	if err := w.prune(); err != nil {
		w.log.Warn("an old checkpoint stays until the next save", "reason", err)
	}
	if err := w.publishWeights(); err != nil {
		return fmt.Errorf("step %d is saved, but %s is out of date: %w", s.Step, w.path(ModelFile), err)
	}
	return nil
}

// part is one file of a checkpoint.
type part struct {
	name  string
	write func(io.Writer) error
}

func bytesPart(name string, content []byte) part {
	return part{name, func(w io.Writer) error { _, err := w.Write(content); return err }}
}

func tensorPart(name string, tensors []Tensor, step int) part {
	infos := make([]safetensors.Info, len(tensors))
	for i, t := range tensors {
		infos[i] = safetensors.Info{Name: t.Name, Dtype: safetensors.DtypeOf(t.Dtype), Shape: t.Shape}
	}
	// transformers refuses weights that do not say "pt".
	metadata := map[string]string{"format": "pt", "step": strconv.Itoa(step)}
	return part{name, func(w io.Writer) error {
		return safetensors.Write(w, infos, metadata, func(i int) (*tensor.Dense, error) { return tensors[i].Data() })
	}}
}

// parts lists the files of s, largest first.
func (s Snapshot) parts(config []byte) ([]part, error) {
	state, err := json.Marshal(s.State)
	if err != nil {
		return nil, fmt.Errorf("encoding its state: %w", err)
	}
	parts := []part{
		tensorPart(optimizerFile, s.Optimizer, s.Step), tensorPart(ModelFile, s.Weights, s.Step),
		bytesPart(stateFile, state), bytesPart(ConfigFile, config),
	}
	for name, content := range s.Files {
		if err := checkFileName(name); err != nil {
			return nil, err
		}
		taken := slices.ContainsFunc(parts, func(p part) bool { return strings.EqualFold(p.name, name) })
		if taken || strings.EqualFold(name, manifestFile) {
			return nil, fmt.Errorf("the file name %q is taken", name)
		}
		parts = append(parts, bytesPart(name, content))
	}
	return parts, nil
}

// writeCheckpoint fills dir and syncs it, and the logs with it.
func (w *Writer) writeCheckpoint(dir string, s Snapshot) (err error) {
	parts, err := s.parts(w.settings.text)
	if err != nil {
		return err
	}
	if err := errors.Join(w.journal.sync(), w.disk.RemoveAll(dir), w.disk.Mkdir(dir)); err != nil {
		return err
	}
	// One file goes to the disk while the next is being written.
	var syncs errgroup.Group
	defer func() { err = errors.Join(err, syncs.Wait()) }()
	write := func(p part) (sum digest, err error) {
		f, err := w.disk.Append(filepath.Join(dir, p.name))
		if err != nil {
			return sum, err
		}
		if err := p.write(io.MultiWriter(&sum, f)); err != nil {
			return sum, errors.Join(err, f.Close())
		}
		syncs.Go(func() error { return syncAndClose(f) })
		return sum, nil
	}
	m := manifest{Format, s.Step, map[string]digest{}}
	for _, p := range parts {
		if m.Files[p.name], err = write(p); err != nil {
			return err
		}
	}
	text, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}
	if _, err := write(bytesPart(manifestFile, text)); err != nil {
		return err
	}
	return w.disk.SyncDir(dir)
}

// publishWeights copies the newest checkpoint's weights to model.safetensors.
// A hard link would be quicker, but a program that then wrote to that file in
// place would destroy the checkpoint.
func (w *Writer) publishWeights() error {
	source, err := os.Open(filepath.Join(w.checkpointDir(w.saved), ModelFile))
	if err != nil {
		return err
	}
	defer source.Close()
	return replace(w.disk, w.path(ModelFile), source)
}

// mendWeights publishes the weights if model.safetensors is not their copy: a
// failure or a kill can fall between a checkpoint and that copy.
func (w *Writer) mendWeights() error {
	m, err := readManifest(w.checkpointDir(w.saved), w.saved)
	if err != nil {
		return err
	}
	if m.Files[ModelFile].verifyPath(w.path(ModelFile)) != nil {
		return w.publishWeights()
	}
	return nil
}

// prune keeps the checkpoint of w.saved and the one before it. Any later one
// was found damaged.
func (w *Writer) prune() error {
	steps, err := w.checkpointSteps()
	kept := 0
	for _, step := range slices.Backward(steps) {
		if step <= w.saved && kept < keptCheckpoints {
			kept++
			continue
		}
		// Renamed first, a half-removed checkpoint never looks like a damaged one.
		dir := w.checkpointDir(step)
		err = errors.Join(err, w.disk.Rename(dir, partial(dir)), w.disk.RemoveAll(partial(dir)))
	}
	return err
}
