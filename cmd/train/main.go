// Train trains small neural networks, and evaluates, samples and exports them.
// Run it with --help, or see docs/training.md.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"thalweg/internal/usage"
	"thalweg/labs/lab"
	"thalweg/train"
	"thalweg/train/console"
	"thalweg/train/solve"
)

// The exit statuses. A signal gives 128 plus its number.
const (
	exitFailure  = 1
	exitUsage    = 2
	exitDiverged = 3
	exitClaim    = 4
	exitSignal   = 128
)

// version is set by scripts/release.
var version = "unreleased"

func main() { os.Exit(execute(untilSignal(), os.Args[1:], os.Stdout, os.Stderr)) }

// execute runs a command line and returns its exit status.
func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	commands := newCommands()
	helped := false
	parser, err := newParser(commands, stdout, stderr, func(int) { helped = true })
	if err != nil {
		return conclude(err, stderr)
	}
	chosen, err := parser.Parse(args)
	if helped {
		return 0
	}
	if err != nil {
		return conclude(usage.Errorf("%w%s (see train --help)", err, suggestCommand(parser, args)), stderr)
	}
	return conclude(chosen.Run(&environment{ctx, stdout, stderr, commands.JSON}), stderr)
}

// conclude prints an error, and returns the exit status that it stands for.
func conclude(err error, stderr io.Writer) int {
	if err == nil {
		return 0
	}
	status := exitFailure
	if _, ok := errors.AsType[*train.Divergence](err); ok || errors.Is(err, solve.ErrDiverged) {
		status = exitDiverged
	} else if stop, ok := errors.AsType[interrupt](err); ok {
		err, status = stop, stop.status()
	} else if errors.Is(err, lab.ErrClaimFailed) {
		status = exitClaim
	} else if usage.Is(err) {
		status = exitUsage
	}
	console.New(stderr).Printf("train: %v", err)
	return status
}

// environment is what every command runs in.
type environment struct {
	ctx            context.Context
	stdout, stderr io.Writer
	json           bool
}

// print writes a command's result: as JSON with --json, and otherwise as the given text.
func (e *environment) print(result any, format string, args ...any) error {
	if e.json {
		return console.WriteJSON(e.stdout, result)
	}
	_, err := fmt.Fprintln(e.stdout, console.Safe(fmt.Sprintf(format, args...)))
	return err
}
