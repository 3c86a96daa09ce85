package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"thalweg/internal/usage"
	"thalweg/train/console"
	"thalweg/train/report"
)

type reportCommand struct {
	Paths []string `arg:"" name:"path" help:"Runs, or folders that hold runs, such as runs/ or a sweep's."`
	Out   string   `default:"report.html" placeholder:"FILE" help:"The page to write; report.html by default."`
}

func (*reportCommand) Help() string {
	return examples("train report runs/adamw runs/muon --out both.html", "train report runs")
}

func (c *reportCommand) Run(e *environment) error {
	page, err := report.Runs(e.ctx, c.Paths, console.New(e.stderr).Logger())
	if err != nil {
		return err
	}
	if err := writePage(c.Out, page); err != nil {
		return err
	}
	return e.print(map[string]any{"out": c.Out}, "Wrote %s.", c.Out)
}

// writePage replaces no file but a page, so that a slip of the hand costs no data.
func writePage(path string, page []byte) error {
	isPage := slices.Contains([]string{".html", ".htm"}, strings.ToLower(filepath.Ext(path)))
	if info, err := os.Stat(path); err == nil && (info.IsDir() || info.Mode().IsRegular() && info.Size() > 0 && !isPage) {
		return usage.Errorf("--out %s exists and is not a page: give the name of an .html file", path)
	}
	err := os.MkdirAll(filepath.Dir(path), 0o777)
	if err == nil {
		err = os.WriteFile(path, page, 0o666)
	}
	if err != nil {
		return usage.Errorf("%w: give another --out", err)
	}
	return nil
}
