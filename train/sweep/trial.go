package sweep

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"os"
	"slices"
	"strings"
	"time"

	"thalweg/internal/usage"
	"thalweg/train"
	"thalweg/train/console"
	"thalweg/train/run"
)

// machine is what a worker adds to a run's settings. It changes no result.
type machine struct {
	threads int // 0 for all cores
	log     io.Writer
	// progress, if not nil, hears of every step.
	progress func(step, until int)
}

// perform trains a task's run up to its budget, and writes its record. A run
// that diverges or is refused is no error: its record says so.
func (f *folder) perform(ctx context.Context, t task, m machine) (record, error) {
	started := time.Now()
	r, err := f.train(ctx, t, m)
	// The worker of a sweep that was killed may still be saving this run.
	const patience = 30 * time.Second
	for errors.Is(err, run.ErrLocked) && time.Since(started) < patience && sleep(ctx, 50*time.Millisecond) == nil {
		r, err = f.train(ctx, t, m)
	}
	if err != nil {
		return r, fmt.Errorf("trial %s: %w", t.runKey, err)
	}
	if _, ok := r.Metrics[f.metric()]; !ok && (r.Status == Finished || r.Status == Paused) {
		names := sortedKeys(r.Metrics)
		return r, usage.Errorf("trial %s did not measure %s; set metric to one of %s%s",
			t.runKey, f.metric(), strings.Join(names, ", "), console.Suggestion(f.metric(), names))
	}
	r.Seconds = time.Since(started).Seconds()
	return r, f.write(r)
}

func (f *folder) train(ctx context.Context, t task, m machine) (r record, err error) {
	r.task = t
	settings, err := f.settings(f.valuesAt(t.Point), t.Seed)
	if err != nil {
		return r, err
	}
	if settings.Out = new(f.runDir(t.runKey)); settings.Threads == nil && m.threads > 0 {
		settings.Threads = &m.threads
	}
	if settings.SharpnessEvery == nil && !f.wantsProbe() {
		settings.SharpnessEvery = new(0)
	}
	session, err := train.Start(ctx, settings, train.Options{Log: m.log, Brief: true})
	if err != nil {
		if _, missing := os.Stat(*settings.Out); missing != nil && usage.Is(err) && ctx.Err() == nil {
			r.Status, r.Reason, err = Failed, err.Error(), nil
		}
		return r, err
	}
	defer func() { err = errors.Join(err, session.Close()) }()

	// A rung pauses the full run, and so is a prefix of its schedule.
	until := session.Steps()
	if full, _ := f.budget(); t.Budget > 0 && t.Budget < full {
		until = share(until, t.Budget, full)
		session.Settings.StopAfter = &until
	}
	if m.progress != nil {
		session.Watches = func(int) bool { return false }
		session.Hooks = append(session.Hooks, train.Hook{Name: "sweep", Run: func(_ context.Context, step *train.Step) error {
			m.progress(step.Index, until)
			return nil
		}})
	}
	summary, err := session.Run(ctx)
	_, diverged := errors.AsType[*train.Divergence](err)
	switch {
	case ctx.Err() != nil && err != nil:
		return r, context.Cause(ctx)
	case diverged:
		r.Status, r.Reason = Diverged, fmt.Sprint(summary.Details["reason"])
	case err != nil:
		return r, err
	case summary.Status == run.Finished:
		r.Status = Finished
	default:
		r.Status = Paused
	}
	r.Steps, r.Items = summary.Steps, float64(summary.Steps)*float64(*session.Settings.Batch)
	if length := session.Settings.Context; length != nil {
		r.Items *= float64(*length)
	}
	r.Unit, _ = summary.Details["unit"].(string)
	r.Metrics = map[string]run.Float{speedMetric: summary.ItemsPerSecond}
	for name, value := range summary.Metrics {
		r.Metrics[name] = run.Float(value)
	}
	return r, nil
}

// wantsProbe reports whether the spec shows an interest in sharpness. Otherwise its cost is saved.
func (s Spec) wantsProbe() bool {
	return slices.ContainsFunc(slices.Concat(sortedKeys(s.Base), s.varied(), []string{s.Metric}), func(name string) bool {
		return strings.Contains(name, "sharpness") || name == "batch_curvature"
	})
}

const speedMetric = "items_per_s"

// share is total*part/whole rounded up, for a part less than the whole.
func share(total, part, whole int) int {
	high, low := bits.Mul64(uint64(total), uint64(part))
	quotient, rest := bits.Div64(high, low, uint64(whole))
	return int(quotient + min(rest, 1))
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
