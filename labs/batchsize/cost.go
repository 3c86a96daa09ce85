package batchsize

import (
	"context"
	"path/filepath"
	"strings"

	"thalweg/labs/internal/study"
	"thalweg/train"
	"thalweg/train/run"
	"thalweg/train/sweep"
)

// cost is what a batch takes of the machine.
type cost struct {
	TokensPerSecond run.Float `json:"tokens_per_s"`
	// Seconds is the time to the target at that speed.
	Seconds     run.Float `json:"seconds"`
	MicroBatch  int       `json:"micro_batch"`
	MemoryBytes int       `json:"memory_bytes"`
}

// measureCost times a run's step with the machine to itself, since trials share it
// and disturb each other. On a cluster it is the other way round: a trial has its
// allocation, and this machine is not the one that trains.
func (o *outcome) measureCost(ctx context.Context, s *study.Study, r sweep.Result, onCluster bool) error {
	settings, err := train.ReadSettings(filepath.Join(r.Dir, run.ConfigFile))
	if err != nil {
		return err
	}
	const fewestSteps, mostSteps = 3, 100
	var options train.BenchOptions
	settings.Steps, settings.Epochs = new(min(max(r.Steps/20, fewestSteps), mostSteps)), nil
	if onCluster {
		settings.Steps, options.Plan = new(1), strings.HasPrefix(*settings.Device, "cuda")
	} else if s.Setting(sweep.Trial{}, "threads") == "" {
		settings.Threads = nil
	}
	b, err := train.Bench(ctx, settings, options)
	if err != nil {
		return err
	}
	o.TokensPerSecond, o.MicroBatch, o.MemoryBytes = run.Float(b.ItemsPerSecond), b.MicroBatch, b.MemoryBytes
	if onCluster {
		o.TokensPerSecond = run.Float(r.Metrics["items_per_s"])
	}
	if b.Plan != nil {
		o.MemoryBytes = b.Plan.MemoryBytes
	}
	o.Seconds = o.Tokens / o.TokensPerSecond
	return nil
}
