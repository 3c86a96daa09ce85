package train

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/big"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"thalweg/internal/usage"
	"thalweg/train/console"
)

// Flag describes a setting to a command line or a sweep.
type Flag struct {
	Name, Group, Help string
	// Argument names the value in help, such as PATH. A switch has none.
	Argument string
	// Kind is that of its value: Int, Float64, String or Bool.
	Kind reflect.Kind
}

// field is a field of Settings.
type field struct {
	Flag
	index    int
	interval string
}

func (f field) in(s *Settings) reflect.Value { return reflect.ValueOf(s).Elem().Field(f.index) }

const warmupShare = "warmup (as a share)"

var fields = func() (all []field) {
	arguments := map[reflect.Kind]string{reflect.Int: "N", reflect.Float64: "X"}
	for f := range reflect.TypeFor[Settings]().Fields() {
		kind := f.Type.Elem().Kind()
		flag := Flag{f.Tag.Get("toml"), f.Tag.Get("group"), f.Tag.Get("help"), cmp.Or(f.Tag.Get("arg"), arguments[kind]), kind}
		if f.Name == "WarmupShare" {
			flag.Name = warmupShare
		}
		all = append(all, field{flag, f.Index[0], f.Tag.Get("in")})
	}
	return all
}()

// Flags lists the names that [Settings.Set] takes.
func Flags() (flags []Flag) {
	for _, f := range fields {
		if f.Name != warmupShare {
			flags = append(flags, f.Flag)
		}
	}
	return flags
}

// field is the pointer that holds a flag, or the zero Value if there is no such flag.
func (s *Settings) field(flag string) reflect.Value {
	i := slices.IndexFunc(fields, func(f field) bool { return f.Name == flag })
	if i < 0 {
		return reflect.Value{}
	}
	return fields[i].in(s)
}

// Set gives a flag, named without its dashes, a value spelt as on the command line.
func (s *Settings) Set(flag, text string) error {
	flag = strings.ReplaceAll(flag, "_", "-")
	target := s.field(flag)
	if !target.IsValid() {
		var names []string
		for _, f := range Flags() {
			names = append(names, f.Name)
		}
		return usage.Errorf("there is no setting %q%s", flag, console.Suggestion(flag, names))
	}
	if flag == "warmup" {
		s.Warmup, s.WarmupShare = nil, nil
		if number, ok := strings.CutSuffix(text, "%"); ok {
			percent, err := strconv.ParseFloat(number, 64)
			if err != nil || !(percent >= 0 && percent <= 100) {
				return usage.Errorf("--warmup: %q is not a share from 0%% to 100%%", text)
			}
			s.WarmupShare = new(percent / 100)
			return nil
		}
	}
	value, err := parse(target.Type().Elem().Kind(), text)
	if err != nil {
		return usage.Errorf("--%s: %q is not %w", flag, text, err)
	}
	target.Set(reflect.ValueOf(value))
	return nil
}

// parse returns a pointer to a value of the given kind, or what text should have been.
func parse(kind reflect.Kind, text string) (any, error) {
	switch kind {
	case reflect.Int:
		n, ok := parseCount(text)
		if !ok {
			return nil, errors.New("a whole number, such as 300 or 20M")
		}
		return &n, nil
	case reflect.Float64:
		x, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return nil, errors.New("a number")
		}
		return &x, nil
	case reflect.Bool:
		b, err := strconv.ParseBool(text)
		if err != nil {
			return nil, errors.New("true or false")
		}
		return &b, nil
	}
	return &text, nil
}

var countPattern = regexp.MustCompile(`^([-+]?\d[\d_]{0,30}(?:\.\d{1,20})?(?:e[-+]?\d{1,2})?)([kmbg]?)$`)

// parseCount reads 300, 1e6, 2.5k, 20M or 1B exactly.
func parseCount(text string) (int, bool) {
	match := countPattern.FindStringSubmatch(strings.ToLower(text))
	if match == nil {
		return 0, false
	}
	n, ok := new(big.Rat).SetString(strings.ReplaceAll(match[1], "_", ""))
	if !ok {
		return 0, false
	}
	n.Mul(n, big.NewRat(map[string]int64{"": 1, "k": 1e3, "m": 1e6, "b": 1e9, "g": 1e9}[match[2]], 1))
	return int(n.Num().Int64()), n.IsInt() && n.Num().IsInt64()
}

// ReadSettings reads a TOML file whose keys are flags, such as a run's config.toml.
func ReadSettings(path string) (s Settings, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return s, usage.Errorf("reading the settings: %w", err)
	}
	var table map[string]any
	if err := toml.Unmarshal(bytes.TrimPrefix(text, []byte("\uFEFF")), &table); err != nil {
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := syntax.Position()
			path += ":" + strconv.Itoa(line)
		}
		return s, usage.Errorf("%s: %w", path, err)
	}
	for _, key := range slices.Sorted(maps.Keys(table)) {
		switch value := table[key].(type) {
		case string, int64, float64, bool:
			err = s.Set(key, fmt.Sprint(value))
		default:
			err = usage.Errorf("%q needs one value, such as lr = 1e-3; tables and lists have no meaning here", key)
		}
		if err != nil {
			return s, fmt.Errorf("%s: %w", path, err)
		}
	}
	return s, nil
}

// checkValues refuses an empty name, and a number outside its interval.
func (s *Settings) checkValues() error {
	for _, f := range fields {
		value := f.in(s).Elem()
		switch {
		case !value.IsValid():
		case value.Kind() == reflect.String && value.IsZero():
			return usage.Errorf("--%s is empty", f.Name)
		case f.interval != "":
			if wanted, ok := within(value.Convert(reflect.TypeFor[float64]()).Float(), f.interval); !ok {
				return usage.Errorf("--%s is %v, and must be %s", f.Name, value, wanted)
			}
		}
	}
	return nil
}

// within reports whether x lies in an interval such as [0,1), and says the interval in words.
func within(x float64, interval string) (words string, ok bool) {
	var low, high float64
	var end rune
	_, err := fmt.Sscanf(interval, "[%g,%g%c", &low, &high, &end)
	ok = err == nil && x >= low && (x < high || x == high && end == ']')
	switch {
	case math.IsInf(high, 1):
		return fmt.Sprintf("finite and at least %g", low), ok
	case end == ')':
		return fmt.Sprintf("at least %g and below %g", low, high), ok
	}
	return fmt.Sprintf("from %g to %.0f", low, high), ok
}

// checkChoice refuses a flag's value unless it is one of the choices.
func checkChoice(flag, value string, choices []string) error {
	if slices.Contains(choices, value) {
		return nil
	}
	return usage.Errorf("--%s %q is not one of %s%s", flag, value, strings.Join(choices, ", "), console.Suggestion(value, choices))
}

// spell lists the settings of a group that have a value, as name=value.
func (s *Settings) spell(group string) string {
	var parts []string
	for _, f := range fields {
		if value := f.in(s); f.Group == group && !value.IsNil() {
			parts = append(parts, fmt.Sprintf("%s=%v", f.Name, value.Elem()))
		}
	}
	return strings.Join(parts, " ")
}
