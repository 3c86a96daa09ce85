package train

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"thalweg/internal/usage"
	"thalweg/train/console"
	"thalweg/train/diagnose"
	"thalweg/train/run"
)

// Diagnose names what went wrong in the run in dir, which may be training meanwhile and is left as it is.
func Diagnose(dir string) (diagnose.Diagnosis, error) {
	r, err := Examine(dir)
	if err != nil {
		return diagnose.Diagnosis{}, err
	}
	return r.Diagnose(), nil
}

// Examine reads what a diagnosis looks at, with the defaults of the run's model.
func Examine(dir string) (r diagnose.Run, err error) {
	folder, err := run.Open(dir, console.New(nil).Logger())
	if err != nil {
		return r, err
	}
	r, err = diagnose.Read(folder)
	for _, p := range presets {
		if p.name == r.Settings["model"] {
			r.Usual = diagnose.Usual{Rates: p.tuning.rates, Batch: p.batch}
		}
	}
	return r, err
}

// printDiagnosis is for a run that has diverged, and has written its summary.
func (s *Session) printDiagnosis() {
	if d, err := Diagnose(s.folder.Dir()); err != nil {
		s.console.Printf("warning: the run is saved, but cannot be diagnosed: %v", err)
	} else {
		s.console.Printf("\n%s\n", d)
	}
}

// Verify is [Diagnose], and then replays the run for each finding: on the same
// batches, with that finding's change and no other, from before the trouble.
//
// Each replay is a run in a folder of its own, named after the trouble, and is
// continued if it is there. Changes may give a folder for those (Out; by default
// they lie beside the run), the device, a step to stop after, and new paths for
// data that has moved. Progress goes to log, unless it is nil.
func Verify(ctx context.Context, dir string, changes Settings, log io.Writer) (diagnose.Diagnosis, error) {
	original, err := Examine(dir)
	if err != nil {
		return diagnose.Diagnosis{}, err
	}
	d := original.Diagnose()
	for i, f := range d.Findings {
		settings, err := replaySettings(original, f, changes)
		if err != nil {
			return d, err
		}
		console.New(log).Printf("%s: replaying with %s in %s.\n", f.Trouble.Title(), f.Change, *settings.Out)
		if err := replayWith(ctx, dir, f, settings, log); err != nil {
			return d, err
		}
		replayed, err := Examine(*settings.Out)
		if err != nil {
			return d, err
		}
		d.Findings[i].Verdict = new(f.Judge(original, replayed))
	}
	return d, nil
}

func replaySettings(original diagnose.Run, f diagnose.Finding, changes Settings) (Settings, error) {
	stored, err := storedSettings(original.Dir)
	if err != nil {
		return stored, err
	}
	if valueOr(stored.Model, "") == custom || valueOr(stored.Opt, "") == custom {
		return stored, usage.Errorf("%s is a Go program's own run, and only that program can replay it: give it %s", original.Dir, f.Change)
	}
	stored.Device, stored.Dtype, stored.Threads = thisMachine(stored)
	for flag, value := range f.Change {
		if err := changes.Set(flag, value); err != nil {
			return stored, err
		}
	}

	dir, err := filepath.Abs(original.Dir) // It may be given as ".".
	if changes.Out != nil {
		changes.Out = new(filepath.Join(*changes.Out, string(f.Trouble)))
	} else {
		changes.Out = new(fmt.Sprintf("%s-verify-%s", dir, f.Trouble))
	}
	// A run that was cut short is followed far enough to compare, and the replay can be resumed from there.
	const beyondDivergence, fewestBeyond = 4, 500
	switch last := original.Diagnose().Steps; original.Status {
	case run.Finished:
	case run.Diverged:
		fill(&changes.StopAfter, max(beyondDivergence*last, last+fewestBeyond))
	default:
		fill(&changes.StopAfter, last)
	}
	return stored.Override(changes), err
}

// thisMachine keeps a run's device and precision where it can, so that the cure is the only change.
func thisMachine(stored Settings) (device, dtype *string, threads *int) {
	if !isThere(stored.Device) {
		return nil, nil, nil
	}
	return stored.Device, stored.Dtype, nil
}

// replayWith trains a replay. That it diverges is a result, and no error.
func replayWith(ctx context.Context, original string, f diagnose.Finding, settings Settings, log io.Writer) (err error) {
	s, err := Start(ctx, settings, Options{Log: log})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	// These two cures leave the steps before the trouble as they were, or as good.
	if f.Trouble == diagnose.GradientSpikes || f.Trouble == diagnose.StabilityLimit {
		if err := s.branch(original, f.Step); err != nil {
			return err
		}
	}
	_, err = s.Run(ctx)
	if _, diverged := errors.AsType[*Divergence](err); diverged {
		return nil
	}
	return err
}

// branch moves a new session to another run's last checkpoint well before a step, if it has kept one.
func (s *Session) branch(dir string, step int) (err error) {
	const margin = 20 // An instability grows for some steps before it shows.
	folder, err := run.Open(dir, s.console.Logger())
	if err != nil || s.savedStep >= 0 {
		return err
	}
	from, err := folder.CheckpointUpTo(step - margin)
	if from == nil {
		return err
	}
	defer func() { err = errors.Join(err, from.Close()) }()
	if err := s.restore(from); err != nil {
		return err
	}
	// The new folder needs a checkpoint of its own to go back to.
	s.savedStep = -1
	s.Watches = func(step int) bool { return step == from.Step }
	s.Hooks = append(s.Hooks, Hook{"saving the start", func(_ context.Context, step *Step) error {
		if s.Watches(step.Index) && s.savedStep < 0 {
			return s.save()
		}
		return nil
	}})
	return nil
}
