package sweep

import (
	"maps"
	"slices"

	"thalweg/internal/usage"
	"thalweg/train"
	"thalweg/train/console"
	"thalweg/train/sweep/search"
)

// searchSpace hangs each part of For on the choices that have its value.
func (s Spec) searchSpace() (search.Space, error) {
	space := search.Space{}
	maps.Copy(space, s.Space)
	if len(s.List) > 0 {
		var entries search.Dimension
		for i, entry := range s.List {
			entries.Values = append(entries.Values, search.Text(i))
			for _, name := range sortedKeys(entry) {
				if _, both := s.Space[name]; both {
					return nil, usage.Errorf("%s is set by a [[trial]] and searched in [space]: leave it out of one", name)
				}
			}
		}
		space[entryKey] = entries
	}
	for _, value := range sortedKeys(s.For) {
		used := false
		for _, name := range sortedKeys(space) {
			d := space[name]
			for i, listed := range d.Values {
				if name != entryKey && search.Text(listed) == value || name == entryKey && holds(s.List[i], value) {
					if d.If == nil {
						d.If = map[string]search.Space{}
					}
					d.If[search.Text(listed)], used = merged(d.If[search.Text(listed)], s.For[value]), true
				}
			}
			space[name] = d
		}
		if !used && holds(s.Base, value) {
			maps.Copy(space, s.For[value])
		} else if !used {
			return nil, usage.Errorf("[space.%s] applies to no trial, since no setting has the value %[1]q%s", value, console.Suggestion(value, s.words()))
		}
	}
	if err := space.Validate(); err != nil {
		return nil, usage.Errorf("[space] %w", err)
	}
	return space, nil
}

// words lists the values that a part of For may be named after.
func (s Spec) words() (words []string) {
	for _, values := range append([]Values{s.Base}, s.List...) {
		for _, name := range sortedKeys(values) {
			words = append(words, values.Text(name))
		}
	}
	for _, name := range sortedKeys(s.Space) {
		for _, value := range s.Space[name].Values {
			words = append(words, search.Text(value))
		}
	}
	return words
}

func holds(values Values, text string) bool {
	return slices.ContainsFunc(sortedKeys(values), func(name string) bool { return values.Text(name) == text })
}

// valuesAt spells out a point of the search space.
func (s Spec) valuesAt(point search.Point) Values {
	var entry Values
	for i := range s.List {
		if point.Text(entryKey) == search.Text(i) {
			entry = s.List[i]
		}
	}
	values := merged(entry, point)
	delete(values, entryKey)
	return values
}

// settings are those of a trial's run. What the trial makes pointless in Base,
// such as a beta that its optimizer lacks, is left out.
func (s Spec) settings(values Values, seed int) (train.Settings, error) {
	var layers [2]train.Settings
	for i, layer := range []Values{s.Base, values} {
		for _, name := range sortedKeys(layer) {
			if name == nameKey {
				continue
			}
			if err := layers[i].Set(name, layer.Text(name)); err != nil {
				return train.Settings{}, err
			}
		}
	}
	settings := layers[0].Override(layers[1]).ForTuning()
	if settings.Holdout != nil && *settings.Holdout == 0 {
		return settings, usage.Errorf("holdout = 0 would choose on the test split: give a share above 0, or leave it out")
	}
	settings.Seed = &seed
	return settings, nil
}

func sortedKeys[M ~map[string]V, V any](m M) []string { return slices.Sorted(maps.Keys(m)) }

func merged[M ~map[string]V, V any](below, above M) M {
	all := M{}
	maps.Copy(all, below)
	maps.Copy(all, above)
	return all
}
