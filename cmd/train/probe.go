package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"thalweg/internal/usage"
	"thalweg/train"
	"thalweg/train/console"
)

type probeCommand struct {
	SavedRun  `embed:""`
	Top       int      `default:"3" help:"How many of the largest eigenvalues to find."`
	Products  int      `default:"300" help:"The most Hessian-vector products in one search."`
	Tolerance *float64 `placeholder:"X" help:"The residual to reach, as a share of the top eigenvalue; 1e-3 by default, and 1e-6 in f64."`
	Out       string   `placeholder:"FILE" help:"The page with the spectral density; probe.html in the run's folder by default."`
}

func (*probeCommand) Help() string {
	return examples("train probe runs/muon", "train probe runs/cnn --top 10 --sharpness-batch 256 --json")
}

func (c *probeCommand) Run(e *environment) error {
	changes, err := c.settings()
	if err != nil {
		return err
	}
	options := train.ProbeOptions{Top: c.Top, Products: c.Products, Log: e.stderr}
	if c.Tolerance != nil {
		options.Tolerance = *c.Tolerance
	}
	if c.Top == 0 || c.Products == 0 || c.Tolerance != nil && *c.Tolerance == 0 {
		return usage.Errorf("--top, --products and --tolerance must be above 0")
	}
	found, err := train.Probe(e.ctx, c.Dir, changes, options)
	if err != nil {
		return err
	}
	result := struct {
		train.Curvature
		Page string `json:"page,omitempty"`
	}{Curvature: found}
	text := describeCurvature(found)
	// The figures are printed also if the page cannot be written.
	path := cmp.Or(c.Out, filepath.Join(c.Dir, "probe.html"))
	page, err := found.Spectrum.HTML()
	if err == nil {
		err = writePage(path, page)
	}
	if err == nil {
		result.Page, text = path, text+"\nThe spectral density is in "+console.ShellWord(path)
	}
	return errors.Join(err, e.print(result, "%s", text))
}

func describeCurvature(c train.Curvature) string {
	var text strings.Builder
	line := func(name, format string, args ...any) {
		fmt.Fprintf(&text, "%-26s%s\n", name, fmt.Sprintf(format, args...))
	}
	fmt.Fprintf(&text, "The Hessian at step %d, on a batch of %d, from %d products:\n\n", c.Step, c.Batch, c.Products)
	line("top", "%s", strings.Trim(fmt.Sprintf("%.6g", c.Top), "[]"))
	line("bottom", "%.6g", c.Bottom)
	if c.Converged {
		line("residual", "%.2g (converged)", c.Residual)
	} else {
		line("residual", "%.2g (not converged: allow more --products)", c.Residual)
	}
	if c.TraceError > 0 {
		line("trace", "%.4g ± %.2g", c.Trace, c.TraceError)
	} else {
		line("trace", "%.6g", c.Trace)
	}
	line("along the gradient", "%.6g", c.BatchCurvature)
	if c.Preconditioned != nil {
		line("preconditioned sharpness", "%.6g", *c.Preconditioned)
	}
	if c.StabilityLimit != nil {
		line("stability limit", "%.6g", *c.StabilityLimit)
	}
	return text.String()
}
