package main

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"thalweg/train"
)

type benchCommand struct {
	Job          string `default:"step" placeholder:"NAME" help:"What to time: step (the default), or hvp, a Hessian-vector product."`
	Profile      bool   `help:"Also split a step's time by kind of work."`
	SettingFlags `embed:""`
}

func (*benchCommand) Help() string {
	return examples("train bench", "train bench --dtype f32 --batch 8 --profile", "train bench --job hvp --model cifar-cnn")
}

func (c *benchCommand) Run(e *environment) error {
	settings, err := c.settings()
	if err != nil {
		return err
	}
	b, err := train.Bench(e.ctx, settings, train.BenchOptions{Job: c.Job, Profile: c.Profile})
	if err != nil {
		return err
	}
	var text strings.Builder
	each := "step"
	if b.Job == "hvp" {
		each = "product"
		fmt.Fprintf(&text, "Hessian-vector products of %s, batch %d, on %s\n", b.Model, b.Batch, b.Hardware)
	} else {
		fmt.Fprintf(&text, "%s with %s, batch %d in micro-batches of %d, on %s\n", b.Model, b.Opt, b.Batch, b.MicroBatch, b.Hardware)
	}
	fmt.Fprintf(&text, "%s %s/s, %.4g ms a %s, %.0f GFLOP/s", humanize.Comma(int64(b.ItemsPerSecond)), b.Unit, 1e3*b.StepSeconds, each, b.FLOPsPerSecond/1e9)
	if b.Peak > 0 {
		fmt.Fprintf(&text, ": %.0f%% of the measured peak of %.0f", 100*b.FLOPsPerSecond/b.Peak, b.Peak/1e9)
	}
	if len(b.Profile) > 0 {
		text.WriteString("\n\n" + profileTable(b.Profile))
	}
	return e.print(b, "%s", text.String())
}

func profileTable(profile []train.ProfileEntry) string {
	var total float64
	for _, entry := range profile {
		total += entry.Seconds
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprint(table, "ms\tshare\tcalls\tGFLOP/s\t  work")
	for _, entry := range profile {
		rate := ""
		if entry.FLOPs > 0 {
			rate = fmt.Sprintf("%.0f", entry.FLOPs/entry.Seconds/1e9)
		}
		fmt.Fprintf(table, "\n%.2f\t%.1f%%\t%d\t%s\t  %s", 1e3*entry.Seconds, 100*entry.Seconds/total, entry.Calls, rate, entry.Name)
	}
	table.Flush()
	return text.String()
}

type devicesCommand struct{}

func (devicesCommand) Run(e *environment) error {
	devices, err := train.Devices()
	if err != nil {
		return err
	}
	var lines []string
	for _, d := range devices {
		if !d.Available {
			lines = append(lines, fmt.Sprintf("%-5s not available: %s", d.Device, d.About))
			continue
		}
		lines = append(lines, fmt.Sprintf("%-5s %s", d.Device, d.About),
			"      dtypes: "+strings.Join(d.Dtypes, ", "),
			"      instruction sets: "+strings.Trim(fmt.Sprint(d.InstructionSets), "[]"))
	}
	return e.print(map[string]any{"devices": devices}, "%s", strings.Join(lines, "\n"))
}
