package study

import (
	"cmp"
	"context"
	"maps"
	"math"
	"path/filepath"

	"thalweg/data"
	"thalweg/internal/usage"
	"thalweg/labs/lab"
	"thalweg/train"
	"thalweg/train/sweep"
	"thalweg/train/sweep/search"
)

// Study runs a lab's sweeps.
type Study struct {
	*lab.Notebook
	flags Flags
	base  sweep.Values
	// first is the spec of the first sweep, as the user has changed it.
	first sweep.Spec
}

// Open settles the size. It writes nothing.
func (f Flags) Open(n *lab.Notebook) (*Study, error) {
	size, text := sizes[f.Model], "tinystories"
	if n.Quick && f.Model != "" {
		return nil, usage.Errorf("--quick has a tiny model of its own: for a short run of %s, leave it out and give --set steps=50", f.Model)
	} else if n.Quick {
		size, text = quickSize, data.Demo
	}
	const onlyAtTheEnd = 1_000_000_000
	s := &Study{Notebook: n, flags: f, base: With(size, sweep.Values{"data": cmp.Or(f.Data, text), "opt": "adamw", "eval-every": onlyAtTheEnd})}
	if f.Device != "" {
		s.base["device"] = f.Device
	}
	var err error
	s.first, err = sweep.Spec{Base: s.base}.With(f.Set...)
	return s, err
}

// With returns the values with the changes.
func With(values, changes sweep.Values) sweep.Values {
	all := sweep.Values{}
	maps.Copy(all, values)
	maps.Copy(all, changes)
	return all
}

// Setting spells what a flag is in a trial. For the zero Trial, that is what all trials have in common.
func (s *Study) Setting(t sweep.Trial, flag string) string { return s.settings(t).Text(flag) }

// Number is a [Study.Setting] that is a number.
func (s *Study) Number(t sweep.Trial, flag string) float64 { return s.settings(t).Float(flag) }

func (s *Study) settings(t sweep.Trial) sweep.Values { return With(s.first.Base, t.Settings) }

// Rates is a grid from a quarter of an optimizer's default rate to four times it.
func (s *Study) Rates(opt string) (sweep.Space, error) {
	rate, err := train.DefaultRate(s.base.Text("model"), opt)
	if s.Quick { // A tiny model takes larger steps.
		return sweep.Space{"lr": search.Choice(rate, 4*rate, 16*rate)}, err
	}
	return sweep.Space{"lr": search.Choice(rate/4, rate/2, rate, 2*rate, 4*rate)}, err
}

// Tune runs the first sweep, in the folder "tuning". The spec's Base adds to the size.
func (s *Study) Tune(ctx context.Context, spec sweep.Spec) (*sweep.Results, error) {
	spec.Base = With(s.base, spec.Base)
	results, err := s.run(ctx, "tuning", spec, s.flags.Set)
	if err == nil {
		s.first = results.Spec
	}
	return results, err
}

// Follow runs the listed trials in a folder, and returns them in the list's order.
// They have the settings of the first sweep, then the common ones, then their own.
func (s *Study) Follow(ctx context.Context, folder string, seeds []int, common sweep.Values, list []sweep.Values) ([]sweep.Trial, error) {
	spec := sweep.Spec{Seeds: seeds, Base: s.first.Base, Slurm: s.first.Slurm}
	for _, own := range list {
		spec.List = append(spec.List, With(common, own))
	}
	results, err := s.run(ctx, folder, spec, nil)
	if err != nil {
		return nil, err
	}
	trials := make([]sweep.Trial, len(list))
	for _, t := range results.Trials {
		trials[t.ID] = t
	}
	return trials, nil
}

func (s *Study) run(ctx context.Context, folder string, spec sweep.Spec, changes []string) (*sweep.Results, error) {
	options := sweep.Options{Flags: s.flags.Flags, Out: filepath.Join(s.Dir, folder), Log: s.Log}
	options.Set = changes
	results, err := sweep.Run(ctx, spec, options)
	if err != nil {
		return nil, err
	}
	// A divergence is a finding. A failure, such as a lack of memory, would pass for one.
	for _, t := range results.Trials {
		for _, r := range t.Runs {
			if r.Status == sweep.Failed {
				return nil, usage.Errorf("trial %d of %s failed: %s", t.ID, options.Out, r.Reason)
			}
		}
	}
	return results, nil
}

// SeedList is the seeds from 0, as many as the user asked for or else the usual number.
func (s *Study) SeedList(usual int) (seeds []int) {
	for seed := range s.Seeds(usual) {
		seeds = append(seeds, seed)
	}
	return seeds
}

// Every is the interval that cuts a run into about so many parts.
func Every(steps, parts int) int { return max(int(math.Round(float64(steps)/float64(parts))), 1) }
