package labs

import (
	"context"
	"fmt"
	"io"
	"reflect"
	"strings"

	"thalweg/internal/usage"
	"thalweg/labs/lab"
)

// Command is the options that all labs take, and each lab with its own. Its
// tags let kong read a command line into it.
type Command struct {
	lab.Options `embed:""`

	CurvatureLabs   `embed:""`
	TransformerLabs `embed:""`
	ReflexLabs      `embed:""`
	ConvexLabs      `embed:""`
	GameLabs        `embed:""`
	FairLabs        `embed:""`
	LiftedLabs      `embed:""`
}

// Entry describes a lab.
type Entry struct {
	Name  string `json:"name"`
	About string `json:"about"`
	lab   lab.Lab
}

// List is all the labs.
type List struct {
	Labs []Entry `json:"labs"`
}

// List returns the labs, in the order of their fields.
func (c *Command) List() (list List) {
	command := reflect.ValueOf(c).Elem()
	for _, field := range reflect.VisibleFields(command.Type()) {
		if l, ok := command.FieldByIndex(field.Index).Addr().Interface().(lab.Lab); ok {
			list.Labs = append(list.Labs, Entry{field.Tag.Get("name"), field.Tag.Get("help"), l})
		}
	}
	return list
}

func (l List) String() string {
	var text strings.Builder
	for _, entry := range l.Labs {
		fmt.Fprintf(&text, "%-12s %s\n", entry.Name, entry.About)
	}
	return text.String() + "\nRun one with: train lab NAME [--quick]"
}

// Perform runs the named lab, with progress on log. If a claim fails, the
// outcome is whole and the error matches [lab.ErrClaimFailed].
func (c *Command) Perform(ctx context.Context, name string, log io.Writer) (*lab.Outcome, error) {
	for _, entry := range c.List().Labs {
		if entry.Name == name {
			return lab.Run(ctx, entry.Name, entry.About, entry.lab, c.Options, log)
		}
	}
	return nil, usage.Errorf("there is no lab %q: train lab lists them", name)
}
