package main

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"thalweg/train/sweep"
)

type sweepCommand struct {
	Spec        string `arg:"" help:"A TOML file that says what to try, or the folder of a sweep to continue."`
	sweep.Flags `embed:""`
	Out         string `placeholder:"DIR" help:"The sweep's folder; runs/sweep-SPEC by default. A stopped sweep in it is continued."`
	Detach      bool   `help:"With --on slurm, return once the jobs are submitted."`
}

func (*sweepCommand) Help() string {
	return "A spec:\n\n\t" + strings.Join([]string{
		`method = "hyperband"  # grid, random, halving, hyperband or bayes`,
		`seeds = [0, 1, 2]`,
		`[base]                # any training flag`,
		`model = "tinystories-1m"`,
		`steps = 810`,
		`[space]`,
		`opt = ["adamw", "momentum"]`,
		`lr = { min = 1e-4, max = 1e-1, log = true }`,
	}, "\n\t") + "\n\n" + examples("train sweep rates.toml", "train sweep rates.toml --set data=demo --set steps=90 --out runs/small",
		"train sweep rates.toml --on slurm --set slurm.partition=gpu --set slurm.gpus=1")
}

func (c *sweepCommand) Run(e *environment) error {
	spec, err := sweep.ReadSpec(c.Spec)
	if err != nil {
		return err
	}
	out := filepath.Join("runs", "sweep-"+strings.TrimSuffix(filepath.Base(c.Spec), filepath.Ext(c.Spec)))
	if sweep.IsFolder(c.Spec) {
		out = c.Spec
	}
	results, err := sweep.Run(e.ctx, spec, sweep.Options{Flags: c.Flags, Out: cmp.Or(c.Out, out), Log: e.stderr, Detach: c.Detach})
	if results == nil {
		return err
	}
	return errors.Join(err, e.print(results, "%s", results))
}

type sweepWorkerCommand struct {
	Dir            string `arg:""`
	sweep.SlurmJob `embed:""`
}

func (c *sweepWorkerCommand) Run(e *environment) error {
	if c.Runs > 0 {
		return c.Perform(e.ctx, c.Dir, e.stderr)
	}
	return sweep.Serve(e.ctx, c.Dir, os.Stdin, e.stdout)
}
