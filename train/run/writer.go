package run

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"thalweg/internal/usage"
)

// Writer is the one process that trains into a folder. It is not safe for
// concurrent use.
type Writer struct {
	Folder
	disk     disk
	lock     *flock.Flock
	settings settings
	from     *Checkpoint
	journal  *journal // nil before Begin and after Close
	saved    int      // the step of the newest checkpoint, or -1
}

var errNotBegun = errors.New("a run can be written only between Begin and Close")

// Start locks dir for training with the given settings, a struct that TOML can
// encode. The folder may be missing, empty, or a run with the same settings
// apart from the keys in mayDiffer (dotted for a table's; a table's own name
// covers all of it). Anything else is refused and left as it is. Warnings go to
// log. The caller closes the result.
func Start(dir string, config any, log *slog.Logger, mayDiffer ...string) (*Writer, error) {
	var d disk = osDisk{}
	if _, err := os.Stat(filepath.Join(dir, ConfigFile)); errors.Is(err, os.ErrNotExist) {
		d = newYoungDisk(d, dir, time.Now().Add(youth))
	}
	return start(d, dir, config, log, mayDiffer)
}

func start(d disk, dir string, config any, log *slog.Logger, mayDiffer []string) (*Writer, error) {
	text, err := encodeSettings(config)
	if err != nil {
		return nil, err
	}
	w := &Writer{Folder: Folder{dir, log}, disk: d, settings: settings{reflect.TypeOf(config), text, mayDiffer}, saved: -1}
	// The first look keeps the lock file out of a stranger's folder. Only the
	// second, under the lock, can be relied on.
	for _, stage := range []func() error{w.checkFolder, w.acquire, w.checkFolder, w.findCheckpoint} {
		if err := stage(); err != nil {
			return nil, errors.Join(err, w.Close())
		}
	}
	return w, nil
}

// checkFolder accepts a vacant folder, or a run with the same settings.
func (w *Writer) checkFolder() error {
	if w.dir == "" {
		return usage.Errorf("the run folder's name is empty")
	}
	entries, err := os.ReadDir(w.dir)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return usage.Errorf("cannot use %s as a run folder: %w", w.dir, err)
	}
	for _, entry := range entries {
		if name := entry.Name(); name != lockFile && name != ".DS_Store" && name != partial(ConfigFile) {
			return w.checkRun(name)
		}
	}
	return nil
}

func (w *Writer) checkRun(occupant string) error {
	stored, err := w.config()
	if errors.Is(err, ErrNotRun) {
		return usage.Errorf("%s is not empty (it holds %s) and is %w: choose a new or empty folder", w.dir, occupant, ErrNotRun)
	}
	if err != nil {
		return err
	}
	differences, err := w.settings.differences(w.path(ConfigFile), stored)
	if differences != "" {
		return usage.Errorf("%s holds a run with %w:\n%srepeat its settings to continue it, or choose another folder",
			w.dir, ErrOtherSettings, differences)
	}
	return err
}

func (w *Writer) acquire() error {
	if err := w.disk.Mkdir(w.dir); err != nil {
		return usage.Errorf("cannot make the run folder: %w", err)
	}
	// An exclusive lock on NFS needs a file that is open for writing.
	w.lock = flock.New(w.path(lockFile), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
	switch locked, err := w.lock.TryLock(); {
	case errors.Is(err, errors.ErrUnsupported), errors.Is(err, syscall.ENOLCK):
		w.log.Warn("this file system has no locks: take care that only one process writes the run", "run", w.dir)
	case err != nil:
		return fmt.Errorf("locking %s: %w", w.dir, err)
	case !locked:
		return usage.Errorf("%s: %w; stop it, or choose another folder", w.dir, ErrLocked)
	}
	return nil
}

func (w *Writer) findCheckpoint() (err error) {
	w.from, err = w.Checkpoint()
	if errors.Is(err, ErrNoCheckpoint) {
		return nil
	}
	if err != nil {
		return err
	}
	w.saved = w.from.Step
	// config.toml can be edited; the checkpoint's copy says how it was trained.
	stored, err := w.from.File(ConfigFile)
	if err != nil {
		return err
	}
	differences, err := w.settings.differences(w.from.Dir, stored)
	if differences != "" {
		return usage.Errorf("%s was trained with %w than %s now has:\n%sundo the edit to continue the run",
			w.from.Dir, ErrOtherSettings, ConfigFile, differences)
	}
	return err
}

// From returns the checkpoint that training continues from, or nil if it starts
// at step 0. The Writer owns it: load it before Begin, which closes it.
func (w *Writer) From() *Checkpoint { return w.from }

// Begin commits to training. It stores the settings and puts the folder back as
// it was when the checkpoint of From was saved: later rows and events, damaged
// later checkpoints and the old summary all go.
func (w *Writer) Begin() (err error) {
	if w.journal != nil || w.lock == nil {
		return errors.New("a run begins once, between Start and Close")
	}
	if err := w.rewind(); err != nil {
		return fmt.Errorf("preparing %s: %w", w.dir, err)
	}
	if w.journal, err = openJournal(w.disk, &w.Folder, max(w.saved, 0)); err != nil {
		return fmt.Errorf("preparing %s: %w", w.dir, err)
	}
	return nil
}

func (w *Writer) rewind() error {
	if err := replace(w.disk, w.path(ConfigFile), bytes.NewReader(w.settings.text)); err != nil {
		return err
	}
	if err := w.disk.Mkdir(w.path(CheckpointsDir)); err != nil {
		return err
	}
	err := errors.Join(removePartials(w.disk, w.dir), removePartials(w.disk, w.path(CheckpointsDir)))
	if err != nil {
		return err
	}
	if err := w.disk.RemoveAll(w.path(SummaryFile)); err != nil {
		return err
	}
	if w.from == nil {
		return nil
	}
	if err := errors.Join(w.from.Close(), w.prune()); err != nil {
		return err
	}
	return w.mendWeights()
}

// WriteFile atomically replaces a file of the caller's own in the folder, such
// as report.html.
func (w *Writer) WriteFile(name string, content []byte) error {
	if w.journal == nil {
		return errNotBegun
	}
	switch strings.ToLower(name) {
	case ConfigFile, MetricsFile, ModelFile, CheckpointsDir:
		return fmt.Errorf("%s is written by the run itself", name)
	}
	if err := checkFileName(name); err != nil {
		return err
	}
	return replace(w.disk, w.path(name), bytes.NewReader(content))
}

// Close flushes the logs and releases the lock. Further calls do nothing.
func (w *Writer) Close() (err error) {
	if w.journal != nil {
		err = w.journal.close()
	}
	if w.from != nil {
		err = errors.Join(err, w.from.Close())
	}
	if w.lock != nil {
		err = errors.Join(err, w.lock.Unlock())
	}
	w.journal, w.lock = nil, nil
	return err
}
