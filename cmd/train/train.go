package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"

	"thalweg/train"
	"thalweg/train/console"
	"thalweg/train/report"
	"thalweg/train/run"
)

type runCommand struct {
	SettingFlags `embed:""`
	Config       *string `group:"Running" placeholder:"FILE.toml" help:"Take settings from a file, such as a run's config.toml. Flags win over it."`
}

func (*runCommand) Help() string {
	return examples("train --data demo", "train --data stories.txt --opt muon --tokens 20M --out runs/muon",
		"train --model cifar-cnn --data photos/ --augment", "train --model logreg --data people.csv --target income --standardize")
}

func (c *runCommand) Run(e *environment) error {
	settings, err := c.settings()
	if err != nil {
		return err
	}
	if c.Config != nil {
		base, err := train.ReadSettings(*c.Config)
		if err != nil {
			return err
		}
		settings = base.Override(settings)
	}
	return e.printRun(train.Run(e.ctx, settings, train.Options{Log: e.stderr}))
}

type resumeCommand struct {
	Dir          string `arg:"" name:"run" help:"The run's folder."`
	SettingFlags `embed:""`
}

func (*resumeCommand) Help() string {
	return examples("train resume runs/muon", "train resume runs/muon --data /new/place/stories.txt")
}

func (c *resumeCommand) Run(e *environment) error {
	changes, err := c.settings()
	if err != nil {
		return err
	}
	return e.printRun(train.Resume(e.ctx, c.Dir, changes, train.Options{Log: e.stderr}))
}

// printRun prints a run's summary, if it has one, and passes on its error.
func (e *environment) printRun(s run.Summary, err error) error {
	if s.Status == "" {
		return err
	}
	var text strings.Builder
	if sample, ok := s.Details["sample"]; ok {
		fmt.Fprintf(&text, "\nSample, after training on %s:\n\n%s\n\n", s.Details["data"], sample)
	}
	fmt.Fprintf(&text, "%s at step %d", s.Status, s.Steps)
	for _, name := range []string{"loss", "residual", "train_accuracy", "val_loss", "val_bpb", "val_accuracy", "test_accuracy", "train_gap", "val_gap", "test_gap", "multiplier", "sharpness"} {
		if value, ok := s.Metrics[name]; ok {
			fmt.Fprintf(&text, "  %s %.5g", name, value)
		}
	}
	if s.ItemsPerSecond > 0 {
		fmt.Fprintf(&text, "  %s %s/s", humanize.Comma(int64(s.ItemsPerSecond)), s.Details["unit"])
	}
	dir := console.ShellWord(fmt.Sprint(s.Details["out"]))
	switch saved, ok := s.Metrics["saved_step"]; {
	case s.Status == run.Finished && s.Details["sample"] == nil:
		fmt.Fprintf(&text, "\nSaved. The curves are in %s", console.ShellWord(filepath.Join(fmt.Sprint(s.Details["out"]), report.File)))
	case s.Status == run.Finished:
		fmt.Fprintf(&text, "\nSaved. For more text: train sample %s --prompt TEXT", dir)
	case s.Status == run.Interrupted:
		fmt.Fprintf(&text, "\nSaved. To continue: train resume %s", dir)
	case ok:
		fmt.Fprintf(&text, "\n%s holds the weights of step %.0f. To try the cure: train diagnose %[1]s --verify", dir, saved)
	}
	return errors.Join(err, e.print(s, "%s", text.String()))
}
