package edge

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"

	"thalweg/train"
	"thalweg/train/run"
)

const steps, warmup = 500, 100

var rates = []float64{0.5, 1, 1.5, 2}

// remedy is what is done, or not, against a rate that is too high.
type remedy struct {
	key, name string
	clip      float64
	warmup    int
}

var (
	plain    = remedy{key: "plain", name: "plain"}
	clipped  = remedy{key: "clip", name: "clipped", clip: 1}
	warmedUp = remedy{key: "warmup", name: "warmed-up", warmup: warmup}
	remedies = []remedy{plain, clipped, warmedUp}
)

// trial is one run.
type trial struct {
	rate float64
	remedy
}

func (t trial) id() string { return fmt.Sprintf("eta%.1f_%s", t.rate, t.key) }

func (t trial) limit() float64 { return 2 / t.rate }

// history is what a trial logged.
type history struct {
	run.Summary
	rows []run.Row
}

// train runs the trial in a folder of its own under dir. To diverge is no error.
func (t trial) train(ctx context.Context, dir string, probeEvery int) (h history, err error) {
	settings := train.Settings{
		Model: new("tanh-net"), Data: new("demo"), Opt: new("sgd"), LR: &t.rate, Clip: &t.clip, Warmup: &t.warmup,
		Schedule: new("constant"), Steps: new(steps), LogEvery: new(1), SharpnessEvery: &probeEvery,
		Device: new("cpu"), Dtype: new("f64"), Threads: new(1), Out: new(filepath.Join(dir, t.id())),
	}
	h.Summary, err = train.Run(ctx, settings, train.Options{})
	if _, diverged := errors.AsType[*train.Divergence](err); err != nil && !diverged {
		return h, err
	}
	folder, err := run.Open(*settings.Out, slog.New(slog.DiscardHandler))
	if err == nil {
		h.rows, err = folder.Rows()
	}
	return h, err
}

// curve is a metric at the steps where it was measured.
func (h history) curve(metric string) (x, y []float64) {
	for _, row := range h.rows {
		if value, ok := row.Metrics[metric]; ok {
			x, y = append(x, float64(row.Step)), append(y, value)
		}
	}
	return x, y
}
