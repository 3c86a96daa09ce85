package sweep

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"thalweg/internal/usage"
	"thalweg/train"
	"thalweg/train/console"
	"thalweg/train/sweep/search"
)

// prepare checks the trials that are known, fills the cache with the data that
// any trial may read, and estimates the disk space. It returns the data's hashes.
func (f *folder) prepare(ctx context.Context, log io.Writer, c *console.Console) (hashes []string, err error) {
	// A search that learns may reach any extreme of the space.
	var points []search.Point
	if f.Method == Bayes {
		points = f.space.Extremes()
	}
	for _, job := range f.method.Round(f.space, nil) {
		points = append(points, job.Point)
	}
	var shaping []string // the varied flags that may change what is read
	for _, name := range f.varied() {
		if flag, _ := flagNamed(name); slices.Contains([]string{"Model", "Data", "Budget"}, flag.Group) && name != "dropout" {
			shaping = append(shaping, name)
		}
	}
	var distinct []Values
	seen := map[string]bool{}
	for _, point := range points {
		values := f.valuesAt(point)
		settings, err := f.settings(values, 0)
		if err = cmp.Or(err, settings.Check()); err != nil {
			return nil, refusal(values, err)
		}
		if key := describe(values, shaping); !seen[key] {
			seen[key], distinct = true, append(distinct, values)
		}
	}
	parameters := 0
	for i, values := range distinct {
		settings, _ := f.settings(values, f.seeds()[0]) // It has passed above.
		prepared, err := train.Prepare(ctx, settings, log)
		if err != nil {
			return nil, refusal(values, err)
		}
		parameters += prepared.Parameters / len(distinct)
		if hashes = append(hashes, prepared.Hash); i == 0 {
			c.Printf("%s", strings.TrimSpace(prepared.Description))
		}
	}
	c.Printf("%s", f.outline())
	return slices.Compact(slices.Sorted(slices.Values(hashes))), f.checkDisk(parameters, c)
}

// diskUse estimates the most bytes that the sweep will hold: the weights, and a
// checkpoint of them with two optimizer states, for every run; and a second
// checkpoint for the runs that save more than once.
func (p *plan) diskUse(parameters int) uint64 {
	const float32Bytes, smallFiles, row = 4, 64 << 10, 200
	runs, twice := float64(p.trials()*len(p.seeds())), 0.0
	if p.Base.Float("save-every") > 0 {
		twice = runs
	} else if len(p.sizes) > 1 && p.Method != Bayes {
		twice = float64(p.sizes[1] * len(p.seeds()))
	}
	steps, _ := count(p.Base["steps"])
	weights := float32Bytes * float64(parameters)
	return uint64(min(runs*(4*weights+smallFiles+row*float64(min(steps, 1e6)))+twice*3*weights, 1<<62))
}

// checkDisk refuses to begin a sweep that cannot fit. One that is under way has part of its space already.
func (f *folder) checkDisk(parameters int, c *console.Console) error {
	needed := f.diskUse(parameters)
	dir := f.dir
	free, err := freeSpace(dir)
	for ; err != nil && dir != filepath.Dir(dir); free, err = freeSpace(dir) {
		dir = filepath.Dir(dir)
	}
	if err == nil && needed > free && !IsFolder(f.dir) {
		return usage.Errorf("the sweep needs about %s of disk, and %s has %s free: give fewer trials or seeds, or another --out",
			humanize.Bytes(needed), dir, humanize.Bytes(free))
	}
	c.Printf("It takes about %s of disk, in %s.", humanize.Bytes(needed), f.dir)
	return nil
}

// refusal names the trial that was refused.
func refusal(values Values, err error) error {
	if len(values) == 0 {
		return err
	}
	return fmt.Errorf("the trial with %s: %w", describe(values, sortedKeys(values)), err)
}

// describe spells those of the named settings that have a value.
func describe(values Values, names []string) string {
	var parts []string
	for _, name := range names {
		if values[name] != nil {
			parts = append(parts, name+"="+values.Text(name))
		}
	}
	return strings.Join(parts, " ")
}

// trials is how many the whole sweep has.
func (p *plan) trials() (n int) {
	if p.Method != Bayes {
		return p.sizes[0]
	}
	for _, size := range p.sizes {
		n += size
	}
	return n
}

func (p *plan) outline() string {
	names := map[string]string{Grid: "A grid", Random: "Random search", Halving: "Successive halving", Hyperband: "Hyperband", Bayes: "Bayesian search"}
	text := fmt.Sprintf("%s of %s with %s each", names[p.methodName()], counted(p.trials(), "trial"), counted(len(p.seeds()), "seed"))
	if len(p.sizes) > 1 {
		text += ", in " + counted(len(p.sizes), "round")
	}
	return fmt.Sprintf("%s, for the %s %s.", text, map[float64]string{1: "least", -1: "greatest"}[p.sign()], p.metric())
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}
