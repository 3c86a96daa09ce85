package main

import (
	"strings"

	"github.com/dustin/go-humanize"

	"thalweg/data"
	"thalweg/internal/usage"
	"thalweg/train"
)

type dataCommand struct {
	List    listCommand    `cmd:"" default:"1" help:"Show the named data sets and what the cache holds."`
	Fetch   fetchCommand   `cmd:"" help:"Download a named set: all of it, or enough for --tokens."`
	Prepare prepareCommand `cmd:"" help:"Download, decode and tokenize, as a run with the same flags would."`
}

func (*dataCommand) Help() string {
	return examples("train data list", "train data fetch tinystories --tokens 20M", "train data prepare --data stories.txt")
}

type listCommand struct{}

func (listCommand) Run(e *environment) error {
	inventory, err := data.List()
	if err != nil {
		return err
	}
	return e.print(inventory, "%s", strings.TrimRight(inventory.String(), "\n"))
}

// NamedData lets a data command take its data as an argument too.
type NamedData struct {
	Name         string `arg:"" optional:"" help:"The same as --data."`
	SettingFlags `embed:""`
}

func (d *NamedData) settings() (train.Settings, error) {
	settings, err := d.SettingFlags.settings()
	if d.Name != "" && settings.Data != nil {
		return settings, usage.Errorf("give the data as an argument or with --data, not both")
	}
	if d.Name != "" {
		settings.Data = &d.Name
	}
	return settings, err
}

type fetchCommand struct {
	NamedData `embed:""`
}

func (c *fetchCommand) Run(e *environment) error {
	settings, err := c.settings()
	if err != nil {
		return err
	}
	set, err := train.Fetch(e.ctx, settings, e.stderr)
	if err != nil {
		return err
	}
	if set.Generated {
		return e.print(set, "%s is generated: there is nothing to download.", set.Name)
	}
	return e.print(set, "The cache holds %s of the %s of %s.", humanize.Bytes(uint64(set.Cached)), humanize.Bytes(uint64(set.Bytes)), set.Name)
}

type prepareCommand struct {
	NamedData `embed:""`
}

func (c *prepareCommand) Run(e *environment) error {
	settings, err := c.settings()
	if err != nil {
		return err
	}
	prepared, err := train.Prepare(e.ctx, settings, e.stderr)
	if err != nil {
		return err
	}
	return e.print(prepared, "%s", strings.TrimRight(prepared.Description, "\n"))
}
