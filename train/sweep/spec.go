package sweep

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"thalweg/internal/usage"
	"thalweg/train"
	"thalweg/train/console"
	"thalweg/train/sweep/search"
)

// Values gives training flags, named without their dashes, numbers, strings or booleans.
type Values = search.Point

// Space says which values each flag may take. See [search.Choice], [search.Range] and [search.LogRange].
type Space = search.Space

// Spec describes a sweep. A field that is zero gets its default.
type Spec struct {
	// Method is grid (the default), random, halving, hyperband or bayes.
	Method string `toml:"method,omitempty"`
	// Metric ranks the trials: val_loss by default. Goal is min, or max as it is for an accuracy.
	Metric string `toml:"metric,omitempty"`
	Goal   string `toml:"goal,omitempty"`
	// Seeds gives each trial a run for each. Its score is their mean.
	Seeds []int `toml:"seeds,omitempty"`
	// Trials is for random and bayes (20 by default), and for halving.
	Trials int `toml:"trials,omitempty"`
	// SearchSeed seeds the choice of trials.
	SearchSeed int `toml:"search-seed,omitempty"`
	// Factor (3 by default) and MinBudget set the rungs of halving and hyperband.
	// MinBudget is in steps or in tokens, as the budget in Base is.
	Factor    int `toml:"factor,omitempty"`
	MinBudget int `toml:"min-budget,omitempty"`
	// Parallel is how many trials bayes proposes at a time.
	Parallel int `toml:"parallel,omitempty"`

	// Base holds what all trials have in common.
	Base Values `toml:"-"`
	// Space holds what is searched.
	Space Space `toml:"-"`
	// For adds to the space, or replaces parts of it, for the trials in which a
	// setting has the value that is the key, such as "adamw".
	For map[string]Space `toml:"-"`
	// List holds settings that form no product. Each trial takes one entry, so a
	// grid crosses the list with the space. An entry may have a "name".
	List []Values `toml:"-"`

	Slurm Slurm `toml:"slurm,omitempty"`
}

// The methods.
const (
	Grid      = "grid"
	Random    = "random"
	Halving   = "halving"
	Hyperband = "hyperband"
	Bayes     = "bayes"
)

const (
	// nameKey labels an entry of the list, and entryKey is the dimension that picks one.
	nameKey, entryKey = "name", "#"
	defaultTrials     = 20
)

func (s Spec) metric() string { return cmp.Or(s.Metric, "val_loss") }

// sign turns the metric into a score, of which less is better.
func (s Spec) sign() float64 {
	if s.Goal == "max" || s.Goal == "" && (strings.Contains(s.Metric, "accuracy") || s.Metric == "items_per_s") {
		return -1
	}
	return 1
}

func (s Spec) seeds() []int {
	if len(s.Seeds) == 0 {
		return []int{0}
	}
	return s.Seeds
}

func (s Spec) methodName() string { return cmp.Or(s.Method, Grid) }

// budget is the full budget of a trial, and the flag that gives it, if Base has one.
func (s Spec) budget() (amount int, unit string) {
	for _, unit := range []string{"steps", "tokens"} {
		if amount := s.Base.Float(unit); amount > 0 {
			return int(amount), unit
		}
	}
	return 0, ""
}

// plan is a spec that has been checked, in the terms of package search.
type plan struct {
	Spec
	method search.Method
	space  search.Space
	sizes  []int // the trials in each round
}

func newPlan(given Spec) (*plan, error) {
	// By way of its file form, a spec from Go gets the same checks, spelling and number types.
	s, err := decode(given.tree())
	if err != nil {
		return nil, err
	}
	p := &plan{Spec: s}
	if err := s.check(); err != nil {
		return nil, err
	}
	if p.space, err = s.searchSpace(); err != nil {
		return nil, err
	}
	if p.method, err = s.searchMethod(); err != nil {
		return nil, err
	}
	if p.sizes, err = p.method.Plan(p.space); err != nil {
		return nil, usage.Errorf("%w", err)
	}
	if runs := p.sizes[0] * len(s.seeds()); runs > search.MostTrials {
		return nil, usage.Errorf("the sweep has %d runs, and the limit is %d: give fewer trials or seeds", runs, search.MostTrials)
	}
	return p, nil
}

// knownMetrics serve to catch a slip. Others are looked for in the first result.
var knownMetrics = []string{"loss", "val_loss", "val_bpb", "val_accuracy", "grad_norm", "sharpness", "items_per_s"}

func (s Spec) check() error {
	if methods := []string{Grid, Random, Halving, Hyperband, Bayes}; !slices.Contains(methods, s.methodName()) {
		return usage.Errorf("method %q is not one of %s%s", s.Method, strings.Join(methods, ", "), console.Suggestion(s.Method, methods))
	}
	for _, key := range []struct {
		name    string
		value   int
		methods []string
	}{
		{"trials", s.Trials, []string{Random, Halving, Bayes}},
		{"search-seed", s.SearchSeed, []string{Random, Halving, Hyperband, Bayes}},
		{"factor", s.Factor, []string{Halving, Hyperband}},
		{"min-budget", s.MinBudget, []string{Halving, Hyperband}},
		{"parallel", s.Parallel, []string{Bayes}},
	} {
		// A spec that changes method may keep its count of trials.
		if key.value != 0 && key.name != "trials" && !slices.Contains(key.methods, s.methodName()) {
			return usage.Errorf("%s has no effect with method %q, only with %s: leave it out", key.name, s.methodName(), strings.Join(key.methods, ", "))
		} else if key.value < 0 {
			return usage.Errorf("%s is %d, and must be positive", key.name, key.value)
		}
	}
	switch suggestion := console.Suggestion(s.metric(), knownMetrics); {
	case strings.HasPrefix(s.Metric, "test_"):
		return usage.Errorf("metric %q: choosing on the test split would spoil it; choose on val_%s, and the results give both", s.Metric, s.Metric[len("test_"):])
	case suggestion != "" && !slices.Contains(knownMetrics, s.metric()):
		return usage.Errorf("there is no metric %q%s", s.Metric, suggestion)
	case strings.HasPrefix(s.metric(), "val_") && s.Base.Float("eval-every") == 0:
		return usage.Errorf("eval-every = 0 leaves no %s to rank by: remove it, or set metric = \"loss\"", s.metric())
	case s.Goal != "" && s.Goal != "min" && s.Goal != "max":
		return usage.Errorf("goal %q is neither min nor max", s.Goal)
	case len(slices.Compact(slices.Sorted(slices.Values(s.Seeds)))) < len(s.Seeds) || slices.Min(s.seeds()) < 0:
		return usage.Errorf("seeds = %v: they must differ, and none may be negative", s.Seeds)
	case len(s.Space)+len(s.For)+len(s.List) == 0 && s.methodName() != Grid:
		return usage.Errorf("there is nothing to search: add a [space], such as lr = { min = 1e-4, max = 1e-1, log = true }")
	}
	return s.Slurm.check()
}

func (s Spec) searchMethod() (search.Method, error) {
	seed, trials := uint64(s.SearchSeed), cmp.Or(s.Trials, defaultTrials)
	switch s.methodName() {
	case Grid:
		return search.Grid{}, nil
	case Random:
		return search.Random{Trials: trials, Seed: seed}, nil
	case Bayes:
		return search.Bayes{Trials: trials, Parallel: s.Parallel, Seed: seed}, nil
	}
	full, unit := s.budget()
	if full == 0 || slices.ContainsFunc(s.varied(), isBudget) {
		return nil, usage.Errorf("method %q shares out one budget: give steps or tokens under [base], and nowhere else", s.Method)
	}
	// By default there are five rungs at a factor of 3, but none too short to tell anything.
	const span, fewestSteps = 81, 10
	least := max(full/span, 1)
	if unit == "steps" {
		least = min(max(least, fewestSteps), full)
	}
	rungs := search.Rungs{Min: cmp.Or(s.MinBudget, least), Max: full, Factor: cmp.Or(s.Factor, 3)}
	if s.Method == Halving {
		return search.Halving{Rungs: rungs, Trials: s.Trials, Seed: seed}, nil
	}
	return search.Hyperband{Rungs: rungs, Seed: seed}, nil
}

func isBudget(flag string) bool { return flag == "steps" || flag == "tokens" || flag == "epochs" }

// varied lists the flags that a trial may set, in the order of the command's help.
func (s Spec) varied() (names []string) {
	for _, flag := range train.Flags() {
		_, found := s.Space[flag.Name]
		for _, space := range s.For {
			_, ok := space[flag.Name]
			found = found || ok
		}
		if found || slices.ContainsFunc(s.List, func(v Values) bool { return v[flag.Name] != nil }) {
			names = append(names, flag.Name)
		}
	}
	return names
}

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
