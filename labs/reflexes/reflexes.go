package reflexes

import (
	"context"
	"path/filepath"

	"thalweg/data/tokenizer"
	"thalweg/labs/internal/study"
	"thalweg/labs/lab"
	"thalweg/train"
	"thalweg/train/diagnose"
	"thalweg/train/run"
	"thalweg/train/sweep"
)

// Lab holds the flags.
type Lab struct {
	study.Flags `embed:""`
}

// Validate implements [lab.Lab].
func (l *Lab) Validate() error { return l.Check("opt", "warmup", "schedule", "clip") }

// reflex is what became of one provocation, with a run for each seed.
type reflex struct {
	provocation
	provoked, cured []diagnose.Run
	// finding is the first seed's that names the trouble, or nil. There are no cured runs without it.
	finding *diagnose.Finding
	named   int // seeds on which the trouble was named, and no other
}

// Perform implements [lab.Lab].
func (l *Lab) Perform(ctx context.Context, n *lab.Notebook) error {
	s, err := l.Open(n)
	if err != nil {
		return err
	}
	seeds := s.SeedList(1)
	ordinary, err := s.Tune(ctx, sweep.Spec{Seeds: seeds, Base: sweep.Values{"noise-every": 10}})
	if err != nil {
		return err
	}
	healthy, err := examine(ordinary.Trials[0])
	if err != nil {
		return err
	}
	usual, err := train.ReadSettings(filepath.Join(healthy[0].Dir, run.ConfigFile))
	if err != nil {
		return err
	}
	texts := filepath.Join(n.Dir, "text")
	s.Share(sweep.Values{"tokenizer": filepath.Join(texts, tokenizer.FileName)})
	provocations, err := provoke(ctx, usual, texts)
	if err != nil {
		return err
	}
	reflexes, err := suffer(ctx, s, seeds, provocations)
	if err != nil {
		return err
	}
	if err := cure(ctx, s, seeds, reflexes); err != nil {
		return err
	}
	write(n, healthy, reflexes)
	return nil
}

// suffer runs the provocations, and diagnoses them.
func suffer(ctx context.Context, s *study.Study, seeds []int, provocations []provocation) ([]reflex, error) {
	var list []sweep.Values
	for _, p := range provocations {
		list = append(list, p.values())
	}
	trials, err := s.Follow(ctx, "troubles", seeds, nil, list)
	if err != nil {
		return nil, err
	}
	reflexes := make([]reflex, len(trials))
	for i, trial := range trials {
		r := &reflexes[i]
		r.provocation = provocations[i]
		if r.provoked, err = examine(trial); err != nil {
			return nil, err
		}
		for _, provoked := range r.provoked {
			if found := provoked.Diagnose().Findings; len(found) == 1 && found[0].Trouble == r.trouble {
				if r.named++; r.finding == nil {
					r.finding = &found[0]
				}
			}
		}
	}
	return reflexes, nil
}

// cure runs each provocation that was recognized again, with the change that its diagnosis gives.
func cure(ctx context.Context, s *study.Study, seeds []int, reflexes []reflex) error {
	var list []sweep.Values
	var treated []*reflex
	for i, r := range reflexes {
		if r.finding == nil {
			continue
		}
		values := r.values()
		for flag, value := range r.finding.Change {
			values[flag] = value
		}
		list, treated = append(list, values), append(treated, &reflexes[i])
	}
	if list == nil {
		return nil
	}
	trials, err := s.Follow(ctx, "cures", seeds, nil, list)
	for i := 0; i < len(trials) && err == nil; i++ {
		treated[i].cured, err = examine(trials[i])
	}
	return err
}

func examine(t sweep.Trial) (runs []diagnose.Run, err error) {
	runs = make([]diagnose.Run, len(t.Runs))
	for i, result := range t.Runs {
		if runs[i], err = train.Examine(result.Dir); err != nil {
			return nil, err
		}
	}
	return runs, nil
}
