package sweep

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"thalweg/data"
	"thalweg/internal/usage"
	"thalweg/train"
	"thalweg/train/console"
	"thalweg/train/sweep/search"
)

// table is a TOML table.
type table = map[string]any

const mostSpecBytes = 1 << 20

// ReadSpec reads a spec from a TOML file, or from a sweep's folder. Paths in it
// are relative to the working folder.
func ReadSpec(path string) (Spec, error) {
	if IsFolder(path) {
		_, spec, err := readHeader(path)
		return spec, err
	}
	file, err := os.Open(path)
	if err != nil {
		return Spec{}, usage.Errorf("reading the spec: %w", err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), mostSpecBytes+1))
	if err != nil {
		return Spec{}, usage.Errorf("reading the spec: %w", err)
	} else if len(text) > mostSpecBytes {
		return Spec{}, usage.Errorf("%s is over 1 MB, too large for a spec", path)
	}
	spec, err := ParseSpec(text)
	if err != nil {
		return Spec{}, fmt.Errorf("%s: %w", path, err)
	}
	return spec, nil
}

// ParseSpec reads a spec from TOML, and refuses an unknown key by name.
func ParseSpec(text []byte) (Spec, error) {
	var tree table
	if err := toml.Unmarshal(bytes.TrimPrefix(text, []byte("\uFEFF")), &tree); err != nil {
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := syntax.Position()
			return Spec{}, usage.Errorf("line %d: %w", line, err)
		}
		return Spec{}, usage.Errorf("%w", err)
	}
	return decode(tree)
}

// The keys of a spec that hold training flags.
const baseKey, spaceKey, listKey = "base", "space", "trial"

func decode(tree table) (s Spec, err error) {
	head := merged(tree, nil)
	for _, key := range []string{baseKey, spaceKey, listKey} {
		delete(head, key)
	}
	if err := decodeStruct("", head, &s, baseKey, spaceKey, listKey); err != nil {
		return s, err
	}
	base, err := as[table](baseKey, tree[baseKey], "a table, [base]")
	if err != nil {
		return s, err
	}
	if seed, ok := base["seed"]; ok && s.Seeds == nil {
		base = merged(base, nil)
		delete(base, "seed")
		if err := decodeValue("[base] seed", []any{seed}, reflect.ValueOf(&s.Seeds).Elem()); err != nil {
			return s, err
		}
	}
	if s.Base, err = decodeValues("[base]", base); err != nil {
		return s, err
	}
	if err := s.decodeList(tree[listKey]); err != nil {
		return s, err
	}
	return s, s.decodeSpace(tree[spaceKey])
}

// as gives a value that may be missing its type.
func as[T any](key string, value any, wanted string) (T, error) {
	typed, ok := value.(T)
	if !ok && value != nil {
		return typed, usage.Errorf("%s must be %s, not %s", key, wanted, spell(value))
	}
	return typed, nil
}

// decodeStruct fills the fields that tags name. Unlike the TOML package, it
// takes 20M for a count, and suggests the key that was meant.
func decodeStruct(where string, t table, into any, others ...string) error {
	fields := map[string]reflect.Value{}
	for field, value := range reflect.ValueOf(into).Elem().Fields() {
		if key := tagOf(field); key != "-" {
			fields[key] = value
		}
	}
	for _, key := range sortedKeys(t) {
		field, ok := fields[strings.ReplaceAll(key, "_", "-")]
		if !ok {
			advice := console.Suggestion(key, append(sortedKeys(fields), others...))
			if _, err := flagNamed(key); err == nil && where == "" && advice == "" {
				advice = "; a training flag belongs under [base] or [space]"
			}
			return usage.Errorf("%sthere is no key %q%s", where, key, advice)
		}
		if err := decodeValue(where+key, t[key], field); err != nil {
			return err
		}
	}
	return nil
}

func tagOf(field reflect.StructField) string {
	key, _, _ := strings.Cut(field.Tag.Get("toml"), ",")
	return key
}

func decodeValue(key string, value any, into reflect.Value) (err error) {
	switch target := into.Addr().Interface().(type) {
	case *string:
		if _, isNumber := value.(int64); isNumber {
			value = search.Text(value) // as a time in minutes is
		}
		*target, err = as[string](key, value, "text in quotes")
	case *bool:
		*target, err = as[bool](key, value, "true or false")
	case *int:
		var ok bool
		if *target, ok = count(value); !ok {
			_, err = as[struct{}](key, value, "a whole number")
		}
	case *float64:
		if n, ok := count(value); ok {
			value = float64(n)
		}
		*target, err = as[float64](key, value, "a number")
	case *Slurm:
		t, err := as[table](key, value, "a table, [slurm]")
		return errors.Join(err, decodeStruct("[slurm] ", t, target))
	default:
		var items []any
		items, err = as[[]any](key, value, "a list in brackets")
		for i := 0; i < len(items) && err == nil; i++ {
			into.Set(reflect.Append(into, reflect.Zero(into.Type().Elem())))
			err = decodeValue(key, items[i], into.Index(i))
		}
	}
	return err
}

// count reads a whole number as the flags do.
func count(value any) (int, bool) {
	var s train.Settings
	if s.Set("tokens", search.Text(value)) != nil {
		return 0, false
	}
	return *s.Tokens, true
}

func flagNamed(key string) (train.Flag, error) {
	flags := train.Flags()
	if i := slices.IndexFunc(flags, func(f train.Flag) bool { return f.Name == strings.ReplaceAll(key, "_", "-") }); i >= 0 {
		return flags[i], nil
	}
	return train.Flag{}, new(train.Settings).Set(key, "?")
}

// reserved are the flags that a sweep sets itself.
var reserved = map[string]string{
	"seed": "list the seeds at the top, as in seeds = [0, 1, 2]", "out": "give --out", "stop-after": "give steps or tokens",
}

func sweepFlag(where, key string) (train.Flag, error) {
	flag, err := flagNamed(key)
	if err != nil {
		return flag, fmt.Errorf("%s: %w", where, err)
	} else if advice, ok := reserved[flag.Name]; ok {
		return flag, usage.Errorf("%s: a sweep sets %s itself; %s", where, flag.Name, advice)
	}
	return flag, nil
}

func takesCount(flag train.Flag) bool  { return flag.Kind == reflect.Int }
func takesNumber(flag train.Flag) bool { return takesCount(flag) || flag.Kind == reflect.Float64 }

// decodeSetting makes every number a float64, as it is after a trip through
// JSON, and every path absolute, since workers start elsewhere.
func decodeSetting(where string, flag train.Flag, value any) (any, error) {
	switch value.(type) {
	case string, bool, int64, float64:
	default:
		return nil, usage.Errorf("%s: %s needs one value here, not %s; lists and ranges belong under [space]", where, flag.Name, spell(value))
	}
	text := search.Text(value)
	if err := new(train.Settings).Set(flag.Name, text); err != nil {
		return nil, fmt.Errorf("%s: %w", where, err)
	}
	if n, ok := count(value); ok && takesNumber(flag) {
		return float64(n), nil
	} else if x, ok := value.(float64); ok && (math.IsNaN(x) || math.IsInf(x, 0)) {
		return nil, usage.Errorf("%s: %s is %v, and must be finite", where, flag.Name, x)
	} else if n, ok := value.(int64); ok {
		return search.Text(n), nil
	}
	if strings.Contains(flag.Argument, "PATH") && (flag.Name != "data" || !data.IsNamed(text)) {
		if _, err := os.Stat(text); err == nil {
			return filepath.Abs(text)
		}
	}
	return value, nil
}

func decodeValues(where string, t table) (Values, error) {
	values := Values{}
	for _, key := range sortedKeys(t) {
		flag, err := sweepFlag(where, key)
		if err != nil {
			return nil, err
		}
		if values[flag.Name], err = decodeSetting(where, flag, t[key]); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (s *Spec) decodeList(value any) error {
	entries, err := as[[]any](listKey, value, "a list of tables, each under [[trial]]")
	for i, entry := range entries {
		where := fmt.Sprintf("[[trial]] %d", i+1)
		t, err := as[table](where, entry, "a table")
		if err != nil {
			return err
		}
		name, err := as[string](where+": name", t[nameKey], "text in quotes")
		if err != nil {
			return err
		}
		t = merged(t, nil)
		delete(t, nameKey)
		values, err := decodeValues(where, t)
		if err != nil {
			return err
		}
		if name != "" {
			values[nameKey] = name
		}
		s.List = append(s.List, values)
	}
	return err
}
