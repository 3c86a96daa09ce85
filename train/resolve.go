package train

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"

	"thalweg/data"
	"thalweg/internal/usage"
	"thalweg/schedules"
	"thalweg/train/console"
	"thalweg/train/sharpness"
)

// Settings are resolved in two rounds. resolve needs nothing but the settings,
// so that a mistake is refused before any data is read; plan needs the data.

// Check refuses all that can be refused without reading the data or opening a device.
func (s Settings) Check() error {
	p, err := presetOf(&s)
	if err != nil {
		return err
	}
	return s.resolve(p, false)
}

// resolve checks s, and gives it the defaults that do not depend on the data.
func (s *Settings) resolve(p preset, ownRule bool) error {
	if err := s.checkValues(); err != nil {
		return err
	}
	if ownRule {
		fill(&s.Opt, custom)
	}
	fill(&s.Opt, cmp.Or(p.opt, "adamw"))
	fill(&s.Schedule, string(cmp.Or(p.schedule, schedules.Cosine)))
	fill(&s.ScaleLR, string(schedules.NoScaling))
	if err := s.checkChoices(ownRule); err != nil {
		return err
	}
	for _, u := range s.unused() {
		if !s.field(u.flag).IsNil() {
			return usage.Errorf("--%s has no effect with %s: leave it out", u.flag, u.because)
		}
	}
	if err := s.resolveFair(); err != nil {
		return err
	}

	t := p.tuning
	rate, tuned := t.rates[*s.Opt]
	if s.LR == nil && !tuned {
		return usage.Errorf("no default learning rate suits a model or an optimizer of your own: set LR")
	}
	fill(&s.LR, rate)
	for flag, value := range t.hyperparameters(*s.Opt) {
		if setting := s.field(flag); setting.IsNil() {
			setting.Set(reflect.ValueOf(&value))
		}
	}
	fill(&s.Clip, t.clip)
	if s.Warmup == nil {
		fill(&s.WarmupShare, t.warmup)
	}
	if *s.ScaleLR != string(schedules.NoScaling) {
		fill(&s.BaseBatch, p.batch)
	}
	fill(&s.LogEvery, 1)
	fill(&s.Seed, 0)
	if _, err := s.schedule(0); err != nil {
		return err
	}
	return s.resolvePaths()
}

func (s *Settings) checkChoices(ownRule bool) error {
	var shapes []string
	for _, shape := range schedules.Shapes() {
		shapes = append(shapes, string(shape))
	}
	switch {
	case ownRule && *s.Opt != custom:
		return usage.Errorf("both the optimizer %q and a rule of your own are given: leave one out", *s.Opt)
	case !ownRule && *s.Opt == custom:
		return usage.Errorf("the optimizer %q is a Go program's own: only that program can train with it", custom)
	case count(s.Steps != nil, s.Tokens != nil, s.Epochs != nil) > 1:
		return usage.Errorf("give only one of --steps, --tokens and --epochs")
	case s.Warmup != nil && s.WarmupShare != nil:
		return usage.Errorf("give the warmup in steps or as a share, not both")
	}
	if s.SharpnessMethod != nil {
		if err := checkChoice("sharpness-method", *s.SharpnessMethod, []string{string(sharpness.Lanczos), string(sharpness.Power)}); err != nil {
			return err
		}
	}
	if !ownRule {
		if err := checkChoice("opt", *s.Opt, slices.Sorted(maps.Keys(s.rules()))); err != nil {
			return err
		}
	}
	if err := checkChoice("schedule", *s.Schedule, shapes); err != nil {
		return err
	}
	return checkChoice("scale-lr", *s.ScaleLR, []string{string(schedules.NoScaling), string(schedules.LinearScaling), string(schedules.SqrtScaling)})
}

func count(conditions ...bool) (n int) {
	for _, holds := range conditions {
		if holds {
			n++
		}
	}
	return n
}

// unusedFlag is a flag that another one makes pointless.
type unusedFlag struct{ flag, because string }

func (s *Settings) unused() (flags []unusedFlag) {
	for _, p := range presets {
		if p.name == valueOr(s.Model, "") {
			for _, flag := range p.foreignFlags() {
				flags = append(flags, unusedFlag{flag, "--model " + p.name})
			}
		}
	}
	flags = append(flags, s.unusedByMethod()...)
	if s.Opt != nil {
		has := tuning{}.hyperparameters(*s.Opt)
		for _, flag := range hyperparameterFlags {
			if _, ok := has[flag]; !ok {
				flags = append(flags, unusedFlag{flag, "--opt " + *s.Opt})
			}
		}
	}
	if valueOr(s.EvalEvery, 1) == 0 {
		flags = append(flags, unusedFlag{"eval-tokens", "--eval-every 0"})
	}
	if valueOr(s.SharpnessEvery, 1) == 0 {
		flags = append(flags, unusedFlag{"sharpness-method", "--sharpness-every 0"}, unusedFlag{"sharpness-batch", "--sharpness-every 0"})
	}
	if valueOr(s.Schedule, "") == string(schedules.Constant) {
		flags = append(flags, unusedFlag{"min-lr", "--schedule constant"})
	}
	if valueOr(s.ScaleLR, "") == string(schedules.NoScaling) {
		flags = append(flags, unusedFlag{"base-batch", "--scale-lr none"})
	}
	return flags
}

// resolvePaths makes paths absolute, so that the run resumes from any folder.
func (s *Settings) resolvePaths() error {
	paths := []**string{&s.Val, &s.Tokenizer, &s.Init}
	if s.Data != nil && !data.IsNamed(*s.Data) {
		if err := checkDataName(*s.Data); err != nil {
			return err
		}
		paths = append(paths, &s.Data)
	}
	for _, path := range paths {
		if *path != nil {
			absolute, err := filepath.Abs(**path)
			if err != nil {
				return err
			}
			*path = &absolute
		}
	}
	return nil
}

// checkDataName refuses what is no path and looks like a set's name mistyped.
func checkDataName(name string) error {
	if _, err := os.Lstat(name); !errors.Is(err, os.ErrNotExist) {
		return nil
	}
	inventory, _ := data.List() // Reading the data will report a bad cache.
	var names []string
	for _, set := range inventory.Sets {
		names = append(names, set.Name)
	}
	if suggestion := console.Suggestion(name, names); suggestion != "" {
		return usage.Errorf("--data %q is neither a path nor a named data set%s", name, suggestion)
	}
	return nil
}

// plan settles the rest, given the data, and returns the run's schedule.
func (s *Settings) plan(f facts) (schedules.Schedule, error) {
	if s.Tokens != nil {
		s.Steps, s.Tokens = new(ceilDiv(*s.Tokens, *s.Batch*f.itemsPerExample)), nil
	}
	steps := s.steps(f)
	if s.WarmupShare != nil {
		s.Warmup, s.WarmupShare = new(int(math.Round(*s.WarmupShare*float64(steps)))), nil
	}
	if f.whole {
		fill(&s.MicroBatch, *s.Batch)
	}
	s.MicroBatch = new(min(valueOr(s.MicroBatch, f.microBatch), *s.Batch))

	// Ten validations, or more in a long run, unless that is too few steps to pay for one.
	const validations, longestGap = 10, 500
	fill(&s.EvalEvery, max(min(ceilDiv(steps, validations), longestGap), ceilDiv(f.validationGap, *s.Batch), 1))

	schedule, err := s.schedule(steps)
	if schedule.Shape != schedules.Constant {
		s.MinLR = &schedule.Floor
	}
	return schedule, err
}

// steps is the run's length. Epochs stay in the settings, since they decide how much of a named set is read.
func (s *Settings) steps(f facts) int {
	if s.Epochs != nil {
		return int(math.Ceil(tidy(*s.Epochs * float64(f.examples) / float64(*s.Batch))))
	}
	return valueOr(s.Steps, 0)
}

func (s *Settings) schedule(steps int) (schedules.Schedule, error) {
	batch := valueOr(s.Batch, valueOr(s.BaseBatch, 1))
	factor, err := schedules.Scaling(*s.ScaleLR).Factor(batch, valueOr(s.BaseBatch, batch))
	if err != nil {
		return schedules.Schedule{}, err
	}
	schedule := schedules.Schedule{Shape: schedules.Shape(*s.Schedule), Peak: *s.LR * factor, Warmup: valueOr(s.Warmup, 0), Steps: steps}
	switch {
	case s.MinLR != nil:
		schedule.Floor = *s.MinLR
	case schedule.Shape == schedules.Step:
		schedule.Floor = tidy(schedule.Peak / 100) // where its two drops end
	case schedule.Shape != schedules.Constant:
		schedule.Floor = tidy(schedule.Peak / 10)
	}
	return schedule, schedule.Validate()
}

// tidy drops the rounding error of a product, so that a tenth of 0.003 reads 0.0003.
func tidy(x float64) float64 {
	rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.14g", x), 64) // It parses whatever is printed.
	return rounded
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
