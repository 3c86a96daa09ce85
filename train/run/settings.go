package run

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"thalweg/internal/usage"
)

// Settings decodes config.toml into the struct that into points at. Fields that
// the file does not name are left alone; a key with no field is an error.
func (f *Folder) Settings(into any) error {
	text, err := f.config()
	if err != nil {
		return err
	}
	return decodeSettings(f.path(ConfigFile), text, into)
}

func encodeSettings(settings any) ([]byte, error) {
	text, err := toml.Marshal(settings)
	if err != nil {
		return nil, fmt.Errorf("encoding the settings: %w", err)
	}
	return fmt.Appendf(nil, "%s%d\n%s", markPrefix, Format, text), nil
}

func decodeSettings(path string, text []byte, into any) error {
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(into)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return usage.Errorf("%s:%d: this release has no setting %q", path, line, strings.Join(unknown.Errors[0].Key(), "."))
	}
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		return usage.Errorf("%s:%d: %w", path, line, err)
	}
	if err != nil {
		return usage.Errorf("%s: %w", path, err)
	}
	return nil
}

// settings is what a Writer was started with.
type settings struct {
	kind      reflect.Type
	text      []byte // as config.toml holds it
	mayDiffer []string
}

// differences lists, one a line, how stored differs from s.
func (s settings) differences(path string, stored []byte) (string, error) {
	before, err := s.flatten(path, stored)
	if err != nil {
		return "", err
	}
	after, err := s.flatten("the settings", s.text)
	if err != nil {
		return "", err
	}
	all := maps.Clone(before)
	maps.Copy(all, after)
	var lines strings.Builder
	for _, key := range slices.Sorted(maps.Keys(all)) {
		exempt := slices.ContainsFunc(s.mayDiffer, func(k string) bool { return strings.HasPrefix(key+".", k+".") })
		if !exempt && before[key] != after[key] {
			fmt.Fprintf(&lines, "  %s: was %s, now %s\n", key, cmp.Or(before[key], "unset"), cmp.Or(after[key], "unset"))
		}
	}
	return lines.String(), nil
}

// flatten spells each value in text under its dotted key. It goes by way of the
// caller's type, so that spelling does not matter, and a setting newer than the
// run counts as that field's zero.
func (s settings) flatten(path string, text []byte) (map[string]string, error) {
	typed := reflect.New(s.kind).Interface()
	if err := decodeSettings(path, text, typed); err != nil {
		return nil, err
	}
	text, err := encodeSettings(typed)
	if err != nil {
		return nil, err
	}
	var tree map[string]any
	if err := decodeSettings(path, text, &tree); err != nil {
		return nil, err
	}
	flat := map[string]string{}
	flattenInto(flat, "", tree)
	return flat, nil
}

func flattenInto(flat map[string]string, prefix string, tree map[string]any) {
	for key, value := range tree {
		if table, ok := value.(map[string]any); ok {
			flattenInto(flat, prefix+key+".", table)
		} else {
			flat[prefix+key] = spell(value)
		}
	}
}

func spell(value any) string {
	switch v := value.(type) {
	case string:
		return fmt.Sprintf("%q", v)
	case []any:
		items := make([]string, len(v))
		for i, item := range v {
			items[i] = spell(item)
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	return fmt.Sprint(value)
}
