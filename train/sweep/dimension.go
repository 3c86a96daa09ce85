package sweep

import (
	"math"

	"thalweg/internal/usage"
	"thalweg/train/sweep/search"
)

func (s *Spec) decodeSpace(value any) error {
	t, err := as[table](spaceKey, value, "a table, [space]")
	if err != nil {
		return err
	}
	s.Space, s.For = Space{}, map[string]Space{}
	for _, key := range sortedKeys(t) {
		if !isSection(t[key]) {
			if err := addDimension(s.Space, "[space]", key, t[key]); err != nil {
				return err
			}
			continue
		}
		section := t[key].(table)
		s.For[key] = Space{}
		for _, name := range sortedKeys(section) {
			if err := addDimension(s.For[key], "[space."+key+"]", name, section[name]); err != nil {
				return err
			}
		}
	}
	return nil
}

// isSection tells a table of flags from a range. The name cannot, since
// momentum is both a flag and an optimizer.
func isSection(value any) bool {
	t, ok := value.(table)
	return ok && t["min"] == nil && t["max"] == nil && t["log"] == nil && t["points"] == nil
}

// bounds is a range, as a spec spells it.
type bounds struct {
	Min    float64 `toml:"min"`
	Max    float64 `toml:"max"`
	Log    bool    `toml:"log,omitempty"`
	Points int     `toml:"points,omitempty"`
}

func addDimension(space Space, where, key string, value any) error {
	flag, err := sweepFlag(where, key)
	if err != nil {
		return err
	}
	t, isRange := value.(table)
	if !isRange {
		items, isList := value.([]any)
		if !isList {
			items = []any{value}
		}
		values := make([]any, len(items))
		for i, item := range items {
			if values[i], err = decodeSetting(where, flag, item); err != nil {
				return err
			}
		}
		space[flag.Name] = search.Choice(values...)
		return nil
	}
	var b bounds
	if err := decodeStruct(where+" "+key+": ", t, &b); err != nil {
		return err
	}
	if t["min"] == nil || t["max"] == nil {
		return usage.Errorf("%s %s: a range needs both min and max", where, key)
	} else if !takesNumber(flag) {
		return usage.Errorf("%s %s: it is no number, so give it a list and not a range", where, key)
	}
	// A rate of 0.003162 is as good as one of 17 digits, and can be typed. A narrow range needs more.
	narrowness := min(max(math.Abs(b.Min), math.Abs(b.Max))/(b.Max-b.Min), 1e12)
	digits := 4
	for ; narrowness >= 10; narrowness /= 10 {
		digits++
	}
	space[flag.Name] = search.Dimension{Min: b.Min, Max: b.Max, Log: b.Log, Points: b.Points, Integer: takesCount(flag), Digits: digits}
	return nil
}
