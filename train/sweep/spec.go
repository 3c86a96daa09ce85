package sweep

import (
	"cmp"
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

// Check says what is wrong with the spec itself. [Run] also checks each trial's settings and data.
func (s Spec) Check() error {
	_, err := newPlan(s)
	return err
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

// takenBy lists the methods that have a key.
var takenBy = map[string][]string{
	"trials": {Random, Halving, Bayes}, "search-seed": {Random, Halving, Hyperband, Bayes},
	"factor": {Halving, Hyperband}, "min-budget": {Halving, Hyperband}, "parallel": {Bayes},
}

// knownMetrics serve to catch a slip. Others are looked for in the first result.
var knownMetrics = []string{"loss", "val_loss", "val_bpb", "val_accuracy", "train_loss", "train_accuracy", "grad_norm", "sharpness", "items_per_s"}

func (s Spec) check() error {
	if methods := []string{Grid, Random, Halving, Hyperband, Bayes}; !slices.Contains(methods, s.methodName()) {
		return usage.Errorf("method %q is not one of %s%s", s.Method, strings.Join(methods, ", "), console.Suggestion(s.Method, methods))
	}
	head := plain(s).(table)
	for _, key := range sortedKeys(takenBy) {
		if value, given := head[key].(int64); given && !slices.Contains(takenBy[key], s.methodName()) {
			return usage.Errorf("%s has no effect with method %q, only with %s: leave it out", key, s.methodName(), strings.Join(takenBy[key], ", "))
		} else if value < 0 {
			return usage.Errorf("%s is %d, and must be positive", key, value)
		}
	}
	switch suggestion := console.Suggestion(s.metric(), knownMetrics); {
	case strings.HasPrefix(s.Metric, "test_"):
		return usage.Errorf("metric %q: choosing on the test split would spoil it; choose on val_%s, and the results give both", s.Metric, s.Metric[len("test_"):])
	case suggestion != "" && !slices.Contains(knownMetrics, s.metric()):
		return usage.Errorf("there is no metric %q%s", s.Metric, suggestion)
	case strings.HasPrefix(s.metric(), "val_") && s.Base.Float("eval-every") == 0:
		return usage.Errorf("eval-every = 0 leaves no %s to rank by: remove it, or set metric = \"loss\"", s.metric())
	case strings.HasSuffix(s.metric(), "loss") && (slices.Contains(s.varied(), "vocab") || slices.Contains(s.varied(), "tokenizer")):
		return usage.Errorf("losses under different tokenizers cannot be compared: set metric = \"val_bpb\"")
	case s.Goal != "" && s.Goal != "min" && s.Goal != "max":
		return usage.Errorf("goal %q is neither min nor max", s.Goal)
	case len(slices.Compact(slices.Sorted(slices.Values(s.Seeds)))) < len(s.Seeds) || slices.Min(s.seeds()) < 0:
		return usage.Errorf("seeds = %v: they must differ, and none may be negative", s.Seeds)
	case len(s.Space)+len(s.For)+len(s.List) == 0 && (s.methodName() != Grid || len(s.Base) == 0):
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
