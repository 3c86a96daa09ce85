package main

import (
	"errors"

	"thalweg/internal/usage"
	"thalweg/train"
)

type diagnoseCommand struct {
	Dir          string  `arg:"" name:"run" help:"The run's folder."`
	Verify       bool    `help:"Replay the run with each cure, and say whether it helped. The other flags are for the replays."`
	Out          *string `placeholder:"DIR" help:"A folder for the replays; by default each lies beside the run, as RUN-verify-TROUBLE."`
	SettingFlags `embed:""`
}

func (*diagnoseCommand) Help() string {
	return examples("train diagnose runs/muon", "train diagnose runs/muon --verify", "train diagnose runs/long --verify --stop-after 2000 --json")
}

func (c *diagnoseCommand) Run(e *environment) error {
	changes, err := c.settings()
	if err != nil {
		return err
	}
	if changes.Out = c.Out; !c.Verify {
		if changes != (train.Settings{}) {
			return usage.Errorf("without --verify nothing is trained, so the other flags have no effect: add --verify, or leave them out")
		}
		diagnosis, err := train.Diagnose(c.Dir)
		if err != nil {
			return err
		}
		return e.print(diagnosis, "%s", diagnosis)
	}
	diagnosis, err := train.Verify(e.ctx, c.Dir, changes, e.stderr)
	if diagnosis.Status == "" {
		return err
	}
	// What was found is printed also if a replay has failed.
	return errors.Join(err, e.print(diagnosis, "%s", diagnosis))
}
