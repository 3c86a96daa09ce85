package main

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"thalweg/train"
)

type benchCommand struct {
	Job          string `default:"step" placeholder:"NAME" help:"What to time: step (the default), or hvp, a Hessian-vector product."`
	Profile      bool   `help:"Also split a step's time by kind of work."`
	Plan         bool   `help:"Count a step's launches, bytes and FLOPs on a GPU, and time nothing. It needs no GPU."`
	SettingFlags `embed:""`
}

func (*benchCommand) Help() string {
	return examples("train bench", "train bench --dtype f32 --batch 8 --profile", "train bench --job hvp --model cifar-cnn",
		"train bench --device cuda --batch 64", "train bench --plan --profile")
}

func (c *benchCommand) Run(e *environment) error {
	settings, err := c.settings()
	if err != nil {
		return err
	}
	b, err := train.Bench(e.ctx, settings, train.BenchOptions{Job: c.Job, Profile: c.Profile, Plan: c.Plan, Log: e.stderr})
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
	if p := b.Plan; p != nil {
		fmt.Fprintf(&text, "a %s in %s: %d launches in %s, %s moved, %s; %s of memory", each, b.Dtype, p.Launches, english.Plural(p.Graphs, "graph", ""),
			humanize.Bytes(uint64(p.Bytes)), humanize.SIWithDigits(p.FLOPs, 1, "FLOP"), humanize.IBytes(uint64(p.MemoryBytes)))
	} else {
		fmt.Fprintf(&text, "%s %s/s, %.4g ms a %s, %.0f GFLOP/s", humanize.Comma(int64(b.ItemsPerSecond)), b.Unit, 1e3*b.StepSeconds, each, b.FLOPsPerSecond/1e9)
	}
	if b.Peak > 0 {
		fmt.Fprintf(&text, ": %.0f%% of the measured peak of %.0f", 100*b.FLOPsPerSecond/b.Peak, b.Peak/1e9)
	}
	if len(b.Profile) > 0 {
		text.WriteString("\n\n" + profileTable(b.Profile, b.Plan != nil))
	}
	return e.print(b, "%s", text.String())
}

// profileTable shows times and speeds, or for a plan bytes and FLOPs.
func profileTable(profile []train.ProfileEntry, planned bool) string {
	header, cost := "ms\tshare\tcalls\tGFLOP/s\t  work", func(e train.ProfileEntry) (float64, float64) { return 1e3 * e.Seconds, e.FLOPs / e.Seconds / 1e9 }
	if planned {
		header, cost = "MB\tshare\tcalls\tMFLOP\t  work", func(e train.ProfileEntry) (float64, float64) { return float64(e.Bytes) / 1e6, e.FLOPs / 1e6 }
	}
	var total float64
	for _, entry := range profile {
		amount, _ := cost(entry)
		total += amount
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprint(table, header)
	for _, entry := range profile {
		amount, arithmetic := cost(entry)
		shown := ""
		if entry.FLOPs > 0 {
			shown = fmt.Sprintf("%.0f", arithmetic)
		}
		fmt.Fprintf(table, "\n%.3f\t%.1f%%\t%d\t%s\t  %s", amount, 100*amount/total, entry.Calls, shown, entry.Name)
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
			lines = append(lines, fmt.Sprintf("%-7s not available: %s", d.Device, d.About))
			continue
		}
		lines = append(lines, fmt.Sprintf("%-7s %s", d.Device, d.About), "        dtypes: "+strings.Trim(fmt.Sprint(d.Dtypes), "[]"))
		if d.Libraries != "" {
			lines = append(lines, "        "+d.Libraries)
		} else {
			lines = append(lines, "        instruction sets: "+strings.Trim(fmt.Sprint(d.InstructionSets), "[]"))
		}
	}
	return e.print(map[string]any{"devices": devices}, "%s", strings.Join(lines, "\n"))
}
