package main

import (
	"errors"

	"github.com/alecthomas/kong"

	"thalweg/labs"
)

type labCommand struct {
	labs.Command `embed:""`
	Index        struct{} `cmd:"" name:"list" default:"1" help:"List the labs."`
}

func (*labCommand) Help() string {
	return examples("train lab", "train lab reddi --quick", "train lab reddi --out runs/reddi --json")
}

// Run serves every lab, since kong runs each command on the path to the chosen one.
func (c *labCommand) Run(e *environment, chosen *kong.Context) error {
	name := chosen.Selected().Name
	if name == "list" {
		list := c.List()
		return e.print(list, "%s", list)
	}
	outcome, err := c.Perform(e.ctx, name, e.stderr)
	if outcome == nil {
		return err
	}
	return errors.Join(err, e.print(outcome, "%s", outcome))
}
