package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"thalweg/internal/usage"
	"thalweg/train/console"
	"thalweg/train/report"
	"thalweg/train/sweep"
)

type reportCommand struct {
	Paths []string `arg:"" name:"path" help:"A sweep; or runs, or folders that hold runs, such as runs/ or a sweep's trials/."`
	Out   string   `default:"report.html" placeholder:"FILE" help:"The page to write; report.html by default."`
}

func (*reportCommand) Help() string {
	return examples("train report runs/adamw runs/muon --out both.html", "train report runs")
}

func (c *reportCommand) Run(e *environment) error {
	page, err := c.page(e)
	if err != nil {
		return err
	}
	if err := writePage(c.Out, page); err != nil {
		return err
	}
	return e.print(map[string]any{"out": c.Out}, "Wrote %s.", c.Out)
}

func (c *reportCommand) page(e *environment) ([]byte, error) {
	if len(c.Paths) > 1 || !sweep.IsFolder(c.Paths[0]) {
		return report.Runs(e.ctx, c.Paths, console.New(e.stderr).Logger())
	}
	results, err := sweep.Open(c.Paths[0])
	if err != nil {
		return nil, err
	}
	return results.HTML()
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
