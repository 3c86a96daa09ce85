package lab

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"thalweg/internal/page"
	"thalweg/internal/usage"
)

const (
	pageFile    = "report.html"
	resultsFile = "results.json"
	// format is the version of results.json.
	format = 1
)

// claimFolder makes sure that the folder is new, empty or this lab's own, so
// that nothing of the user's is overwritten. It returns the files of the last time.
func (o *Outcome) claimFolder() (earlier []string, err error) {
	if err := os.MkdirAll(o.Out, 0o777); err != nil {
		return nil, usage.Errorf("%w: give another --out", err)
	}
	var stored Outcome
	if text, err := os.ReadFile(filepath.Join(o.Out, resultsFile)); err == nil && json.Unmarshal(text, &stored) == nil && stored.Lab == o.Lab {
		if stored.Format > format {
			return nil, usage.Errorf("%s has format %d, and this release writes format %d: give another --out", o.Out, stored.Format, format)
		}
		return stored.Files, nil
	}
	entries, err := os.ReadDir(o.Out)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			return nil, usage.Errorf("%s holds %s, and is not the folder of lab %s: give an --out that is new or empty", o.Out, entry.Name(), o.Lab)
		}
	}
	// Without claims as yet, this marks the folder for a lab that is stopped and run again.
	return nil, o.writeFile(resultsFile, o.encode)
}

func (o *Outcome) encode(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(o)
}

// write stores the outcome, and removes the earlier plots that it does not replace.
func (o *Outcome) write(p page.Page, figures []figure, earlier []string) error {
	plotFile := regexp.MustCompile(`^[a-z0-9-]+\.(pdf|png|csv)$`)
	files := map[string]func(io.Writer) error{pageFile: func(w io.Writer) error {
		content, err := p.HTML()
		if err == nil {
			_, err = w.Write(content)
		}
		return err
	}}
	for _, f := range figures {
		if !plotFile.MatchString(f.name+".pdf") || files[f.name+".pdf"] != nil {
			return fmt.Errorf("plot %q needs a name of its own, in lower-case letters, digits and hyphens", f.name)
		}
		files[f.name+".pdf"], files[f.name+".png"], files[f.name+".csv"] = f.chart.PDF, f.chart.PNG, f.chart.CSV
	}
	o.Files = slices.Sorted(maps.Keys(files))
	for _, name := range o.Files {
		if err := o.writeFile(name, files[name]); err != nil {
			return err
		}
	}
	for _, name := range earlier {
		if files[name] == nil && plotFile.MatchString(name) {
			if err := os.Remove(filepath.Join(o.Out, name)); err != nil && !errors.Is(err, os.ErrNotExist) {
				return err
			}
		}
	}
	return o.writeFile(resultsFile, o.encode)
}

// writeFile replaces a file by a whole one, or leaves it as it was.
func (o *Outcome) writeFile(name string, fill func(io.Writer) error) error {
	var content bytes.Buffer
	if err := fill(&content); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	partial := filepath.Join(o.Out, "."+name+".partial")
	if err := os.WriteFile(partial, content.Bytes(), 0o666); err != nil {
		return err
	}
	return os.Rename(partial, filepath.Join(o.Out, name))
}
