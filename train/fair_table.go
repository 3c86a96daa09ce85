package train

import (
	"context"
	"maps"
	"slices"

	"thalweg/data"
)

// population reads the groups from the column that --fair names. An empty cell,
// a question mark and a value that the training rows lack are unknown.
func (t *labelledTask) population() population {
	p, places := population{classes: t.set.Classes}, map[string]int32{}
	for _, cell := range t.set.Train.Raw() {
		if cell != "" && cell != "?" {
			places[cell] = 0
		}
	}
	p.groups = slices.Sorted(maps.Keys(places))
	for i, name := range p.groups {
		places[name] = int32(i)
	}
	add := func(name string, examples *data.Examples) {
		if examples == nil {
			return
		}
		of := splitOf(name, t.set.Shape, examples)
		for _, cell := range examples.Raw() {
			group, known := places[cell]
			if !known {
				group = data.Unknown
			}
			of.groups = append(of.groups, group)
		}
		p.splits = append(p.splits, of)
	}
	add("train", t.set.Train)
	add("val", t.set.Val)
	if add("test", t.set.Test); t.set.TestValidates {
		add("test", t.set.Val)
	}
	return p
}

func (t *labelledTask) example(step, i int) int { return t.batches.At(step).Example(i) }

func (t *labelledTask) score(ctx context.Context, n *Network, of split, s *Step, predictions []int32) error {
	return t.scorers.record(ctx, n, of, s, predictions, t.console)
}
