package train

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"thalweg/autograd"
	"thalweg/schedules"
	"thalweg/train/console"
	"thalweg/train/report"
	"thalweg/train/run"
)

// Session is a run that is ready to train. It is not safe for concurrent use.
type Session struct {
	// Settings are the resolved ones. Only StopAfter may be changed.
	Settings Settings
	Network  *Network
	// Learner is nil if the run trains by something other than a gradient and an optimizer.
	Learner *Learner
	// Hooks run at every step, after validation and the probe and before the row is logged,
	// so what they record is logged too. An error saves and ends the run.
	Hooks []Hook
	// Watches, if not nil, says at which steps Hooks need the weights or the
	// gradient, or change the rate. At the others a GPU does not wait for them.
	Watches func(step int) bool

	options  Options
	resuming bool
	preset   preset
	earlier  Settings // those stored in the folder, if it holds a run
	console  *console.Console
	device   autograd.Device
	task     task
	method   method
	prober   *prober     // nil if the probe is off
	noise    *noiseMeter // nil if it is off
	schedule schedules.Schedule
	folder   *run.Writer // nil if nothing is kept on disk

	loop      Loop
	launch    int     // the step at which this session began
	speed     float64 // items a second before that
	savedStep int     // -1 without a checkpoint
	savedAt   time.Time
	latest    map[string]float64 // each metric's last value
	meter     *console.Meter
}

// saveInterval is the time between checkpoints unless --save-every is given.
const saveInterval = 5 * time.Minute

// Steps is the length of the whole run, whatever StopAfter is.
func (s *Session) Steps() int { return s.schedule.Steps }

// Run trains to the end of the budget or to StopAfter, and may be called once.
//
// If the run diverges, the error is a *[Divergence]. If ctx ends, the run is
// saved and the error is the context's cause. The summary is valid whenever its
// Status is set, which it is in both cases.
func (s *Session) Run(ctx context.Context) (run.Summary, error) {
	until := min(s.schedule.Steps, valueOr(s.Settings.StopAfter, math.MaxInt))
	if s.folder != nil {
		if summary, ok := s.endedBefore(until); ok {
			s.console.Printf("Nothing to train: the run is already at step %d of %d.", summary.Steps, s.schedule.Steps)
			summary.Details["out"] = s.folder.Dir()
			return summary, s.handOverStored()
		}
		if err := s.folder.Begin(); err != nil {
			return run.Summary{}, err
		}
	}
	s.announceTraining()
	if s.launch = s.loop.Step; s.launch > 0 {
		s.console.Printf("Continuing from step %d.", s.launch)
	}
	s.savedAt, s.latest, s.meter = time.Now(), map[string]float64{}, s.console.Meter("step", s.schedule.Steps)
	s.loop.Hooks = slices.Concat(
		[]Hook{{"saving", s.saveIfDue}, {"validation", s.validate}, {"the sharpness probe", s.probe}, {"the noise scale", s.measureNoise}, {"the method", s.recordMethod}},
		s.Hooks,
		[]Hook{{"logging", s.log}, {"progress", s.showProgress}},
	)
	s.loop.Unwatched = s.unwatched
	err := s.loop.Run(ctx, until)
	s.meter.Close()
	return s.end(ctx, err)
}

// endedBefore returns the stored summary if there is nothing to add to it.
func (s *Session) endedBefore(until int) (run.Summary, bool) {
	summary, err := s.folder.Summary()
	// A finished run may have had its checkpoints deleted, to save space.
	whole := summary.Steps == s.loop.Step || s.savedStep < 0
	paused := summary.Status == run.Interrupted && until < s.schedule.Steps && until <= s.loop.Step
	return summary, err == nil && whole && (summary.Status == run.Finished || paused)
}

func (s *Session) handOverStored() error {
	if s.savedStep < 0 {
		weights, err := s.folder.Weights()
		if err != nil {
			return err
		}
		if err := errors.Join(s.Network.Load(weights), weights.Close()); err != nil {
			return err
		}
	}
	return s.task.handOver(s.Network)
}

// saveIfDue runs after a step was measured, so it saves only weights that are known to be good.
func (s *Session) saveIfDue(_ context.Context, step *Step) error {
	if step.Diverged || step.Ahead || !s.saveDue(step) && !step.Last {
		return nil
	}
	return s.save()
}

func (s *Session) saveDue(step *Step) bool {
	if every := s.Settings.SaveEvery; every != nil {
		return step.Index > 0 && step.Every(*every)
	}
	return time.Since(s.savedAt) >= saveInterval
}

func (s *Session) validate(ctx context.Context, step *Step) error {
	every := *s.Settings.EvalEvery
	// Untrained weights are not worth a wait before the first step.
	if !step.Every(every) || step.Diverged || step.Index == 0 && !step.Last {
		return nil
	}
	examples := min(float64(every)*float64(*s.Settings.Batch)/trainedPerValidated, math.MaxInt32)
	return s.task.validate(ctx, s.Network, int(examples), step)
}

// ownMetrics is how many metrics the loop itself puts in a row.
const ownMetrics = 3

// recordMethod lets a method add its own metrics to each row that is logged anyway.
func (s *Session) recordMethod(_ context.Context, step *Step) error {
	if m, ok := s.method.(interface{ record(*Step) }); ok && s.logged(step) {
		m.record(step)
	}
	return nil
}

func (s *Session) logged(step *Step) bool {
	return step.Last || step.Every(*s.Settings.LogEvery) || len(step.Metrics) > ownMetrics
}

func (s *Session) log(_ context.Context, step *Step) error {
	for _, m := range step.Metrics {
		s.latest[m.Name] = m.Value
	}
	if s.folder != nil && s.logged(step) {
		return s.folder.Log(step.Index, step.Metrics...)
	}
	return nil
}

func (s *Session) showProgress(_ context.Context, step *Step) error {
	if s.options.Log == nil {
		return nil
	}
	if len(step.Metrics) > ownMetrics && (step.Last || step.Index > 0 && step.Every(*s.Settings.EvalEvery)) {
		line := fmt.Sprintf("step %d/%d  loss %.4f", step.Index, s.schedule.Steps, step.Loss)
		for _, m := range step.Metrics[ownMetrics:] {
			line += fmt.Sprintf("  %s %.5g", m.Name, m.Value)
		}
		s.console.Printf("%s", line)
	}
	if s.meter.Due() && !step.Last {
		status := fmt.Sprintf("loss %.3f", step.Loss)
		if sharpness, ok := s.latest["sharpness"]; ok {
			status += fmt.Sprintf("  sharpness %.3g", sharpness)
		}
		if step.Index > s.launch {
			status += fmt.Sprintf("  %s %s/s", commas(int(s.itemsPerSecond())), s.task.facts().unit)
		}
		s.meter.Show(step.Index, status)
	}
	return nil
}

// itemsPerSecond counts the time of training steps only.
func (s *Session) itemsPerSecond() float64 {
	if s.loop.Busy == 0 {
		return s.speed
	}
	return float64(s.loop.Step-s.launch) * float64(*s.Settings.Batch*s.task.facts().itemsPerExample) / s.loop.Busy.Seconds()
}

// end saves what there is to save after the loop has returned stopped, and writes the summary.
func (s *Session) end(ctx context.Context, stopped error) (run.Summary, error) {
	summary := run.Summary{
		Status: run.Interrupted, Steps: s.loop.Step, Parameters: s.Network.Layout.Size(), ItemsPerSecond: run.Float(s.itemsPerSecond()),
		Device: *s.Settings.Device, Dtype: *s.Settings.Dtype, Metrics: s.latest,
		Details: map[string]any{"hardware": s.device.Name(), "unit": s.task.facts().unit},
	}
	var err error
	if divergence, ok := errors.AsType[*Divergence](stopped); ok {
		summary.Status = run.Diverged
		err = s.salvage(ctx, divergence)
		summary.Details["tensor"], summary.Details["reason"] = divergence.Tensor, divergence.Error()
		if summary.Metrics["diverged_at"] = float64(divergence.Step); s.savedStep >= 0 {
			summary.Metrics["saved_step"] = float64(s.savedStep)
		}
	} else if errors.Is(stopped, errUpdate) {
		return run.Summary{}, stopped
	} else if err = s.save(); stopped == nil && s.loop.Step == s.schedule.Steps {
		summary.Status = run.Finished
	}
	if err != nil {
		if stopped != nil && !strings.HasSuffix(stopped.Error(), err.Error()) {
			// Not wrapped: whatever stopped the run, it has now failed.
			err = fmt.Errorf("%s; then %w", stopped.Error(), err)
		}
		return run.Summary{}, err
	}

	// The run is saved by now, so its summary is written whatever these say.
	if s.savedStep == s.loop.Step {
		stopped = errors.Join(stopped, s.task.handOver(s.Network))
	}
	stopped = errors.Join(stopped, s.task.conclude(ctx, s.Network, &summary))
	if s.folder == nil {
		return summary, stopped
	}
	if text, ok := summary.Details["sample"].(string); ok {
		stopped = errors.Join(stopped, s.folder.LogText(summary.Steps, "sample", text))
	}
	summary.Details["out"] = s.folder.Dir()
	if err := s.folder.WriteSummary(summary); err != nil {
		return run.Summary{}, err
	}
	if s.options.Brief {
		return summary, stopped
	}
	if summary.Status == run.Diverged {
		s.printDiagnosis()
	}
	if err := report.Write(s.folder); err != nil {
		s.console.Printf("warning: the run is saved, but %s is not: %v", report.File, err)
	}
	return summary, stopped
}

// Close frees the device and the data, and unlocks the folder.
func (s *Session) Close() (err error) {
	if s.folder != nil {
		err = s.folder.Close()
	}
	if s.task != nil {
		err = errors.Join(err, s.task.Close())
	}
	err = errors.Join(err, s.prober.Close())
	if s.device != nil {
		err = errors.Join(err, s.device.Close())
	}
	s.folder, s.task, s.prober, s.device = nil, nil, nil, nil
	return err
}
