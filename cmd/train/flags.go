package main

import (
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"thalweg/train"
	"thalweg/train/console"
)

const description = `Train a small neural network, fast, and keep the record of it.

Examples:

	train --model tinystories-10m --opt adamw --data demo
	train --data stories.txt --opt muon --tokens 20M --out runs/muon
	train --config runs/muon/config.toml --seed 1
	train resume runs/muon
	train eval runs/muon --data held-out.txt
	train sample runs/muon --prompt "Once upon a time"
	train export runs/muon exported
	train --model tanh-net --lr 1.5 --clip 0.5 --out runs/tanh
	train probe runs/tanh
	train diagnose runs/tanh --verify
	train report runs --out all.html
	train solve --data a9a --l2 1e-4
	train lab reddi --quick

Exit status: 0 done, 1 failure, 2 bad flag or input, 3 diverged, 4 a claim of a lab failed,
128 + signal when interrupted.`

type commands struct {
	JSON    bool             `help:"Print the result as one JSON object."`
	Version kong.VersionFlag `help:"Print the version."`

	Run         runCommand         `cmd:"" default:"withargs" help:"Train a model. This is the default command, so its name can be left out."`
	Resume      resumeCommand      `cmd:"" help:"Continue a stopped run exactly."`
	Eval        evalCommand        `cmd:"" help:"Measure a run's loss, and bits per byte or accuracy, on all of the given data."`
	Sample      sampleCommand      `cmd:"" help:"Write text with a run's model, or rows with a gan."`
	Export      exportCommand      `cmd:"" help:"Write a folder that Hugging Face transformers loads as GPT-2."`
	Probe       probeCommand       `cmd:"" help:"Find the eigenvalues of the Hessian at a run's saved weights."`
	Report      reportCommand      `cmd:"" help:"Write one self-contained HTML page for runs or a sweep."`
	Lab         labCommand         `cmd:"" help:"List the labs, or run one: experiments that check a published claim."`
	Sweep       sweepCommand       `cmd:"" help:"Train many runs to choose between settings, here or on Slurm."`
	SweepWorker sweepWorkerCommand `cmd:"" hidden:"" help:"Train some runs of a sweep. The sweep starts this by itself."`
	Diagnose    diagnoseCommand    `cmd:"" help:"Name what went wrong in a run, with the evidence and the command that cures it."`
	Solve       solveCommand       `cmd:"" help:"Fit a convex model: ridge, LASSO, elastic net, logistic regression or an SVM."`
	Data        dataCommand        `cmd:"" help:"List and fill the data cache. Training does this by itself."`
	Bench       benchCommand       `cmd:"" help:"Time the training step, beside the machine's measured peak."`
	Devices     devicesCommand     `cmd:"" help:"List the hardware that was found."`
}

func newCommands() *commands {
	c := new(commands)
	machine := []string{"device", "dtype", "threads"}
	c.Run.offer("Model", "Data", "Optimizer", "Fairness", "Schedule", "Budget", "Measuring", "Running")
	c.Resume.offer(append(machine, "data", "val", "offline", "stop-after", "save-every")...)
	c.Eval.offer(append(machine, "tokenizer", "offline")...)
	c.Probe.offer(append(machine, "data", "val", "offline", "sharpness-method", "sharpness-batch")...)
	c.Diagnose.offer(append(machine, "data", "val", "offline", "stop-after")...)
	c.Sample.offer(append(machine, "tokenizer")...)
	c.Data.Fetch.offer("data", "tokens")
	c.Data.Prepare.offer("Data", "model", "vocab", "context", "batch", "steps", "tokens", "epochs")
	c.Bench.offer(append(machine, "model", "layers", "width", "heads", "context", "vocab", "dropout", "opt", "batch", "micro-batch", "steps")...)
	return c
}

func newParser(c *commands, stdout, stderr io.Writer, exit func(int)) (*kong.Kong, error) {
	return kong.New(c, kong.Name("train"), kong.Description(description), kong.Vars(samplingDefaults()), kong.Vars{"version": version},
		kong.Writers(stdout, stderr), kong.Exit(exit), kong.Help(c.help), kong.WithHyphenPrefixedParameters(true))
}

// help shows the default command's flags on the front page too, since that is where they are typed.
func (*commands) help(options kong.HelpOptions, ctx *kong.Context) error {
	options.Compact, options.WrapUpperBound = true, 110
	if ctx.Selected() == nil {
		ctx.Model.Flags = append(ctx.Model.Flags, ctx.Model.DefaultCmd.Flags...)
	}
	return kong.DefaultHelpPrinter(options, ctx)
}

// suggestCommand does what kong does not where there is a default command.
func suggestCommand(parser *kong.Kong, args []string) string {
	var names []string
	for _, child := range parser.Model.Children {
		names = append(names, child.Name)
	}
	if len(args) == 0 || strings.HasPrefix(args[0], "-") || slices.Contains(names, args[0]) {
		return ""
	}
	return console.Suggestion(args[0], names)
}

// SettingFlags gives a command some of the training flags. Kong only collects
// their text: package train lists and parses them, as it does for a config file.
type SettingFlags struct {
	kong.Plugins
	flags []train.Flag
}

// offer adds the flags that have the given names or are in the given groups.
func (f *SettingFlags) offer(names ...string) {
	var fields []reflect.StructField
	for i, flag := range train.Flags() {
		if !slices.Contains(names, flag.Name) && !slices.Contains(names, flag.Group) {
			continue
		}
		kind := reflect.TypeFor[*string]()
		if flag.Argument == "" {
			kind = reflect.TypeFor[*bool]()
		}
		tag := fmt.Sprintf("name:%q group:%q help:%q placeholder:%q", flag.Name, flag.Group, flag.Help, flag.Argument)
		fields = append(fields, reflect.StructField{Name: fmt.Sprint("Flag", i), Type: kind, Tag: reflect.StructTag(tag)})
		f.flags = append(f.flags, flag)
	}
	f.Plugins = kong.Plugins{reflect.New(reflect.StructOf(fields)).Interface()}
}

// settings holds the flags that were given.
func (f *SettingFlags) settings() (s train.Settings, err error) {
	for i, flag := range f.flags {
		if given := reflect.ValueOf(f.Plugins[0]).Elem().Field(i); !given.IsNil() {
			if err := s.Set(flag.Name, fmt.Sprint(given.Elem())); err != nil {
				return s, err
			}
		}
	}
	return s, nil
}

// examples formats command lines for a command's help.
func examples(lines ...string) string { return "Examples:\n\n\t" + strings.Join(lines, "\n\t") }
