package sweep

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"thalweg/internal/usage"
	"thalweg/train/sweep/search"
)

// tree is the spec as the TOML package would read it.
func (s Spec) tree() table {
	tree, space := plain(s).(table), spaceTree(s.Space)
	for value, section := range s.For {
		space[value] = spaceTree(section)
	}
	tree[baseKey], tree[spaceKey], tree[listKey] = plain(s.Base), space, plain(s.List)
	return tree
}

func spaceTree(space Space) table {
	t := table{}
	for name, d := range space {
		if t[name] = plain(d.Values); d.Values == nil {
			t[name] = plain(bounds{d.Min, d.Max, d.Log, d.Points})
		}
	}
	return t
}

// plain converts a Go value to the types that the TOML package reads into.
func plain(value any) any {
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return v.Int()
	case v.CanUint():
		return int64(v.Uint())
	case v.Kind() == reflect.String:
		return v.String()
	case v.Kind() == reflect.Slice:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = plain(v.Index(i).Interface())
		}
		return items
	case v.Kind() == reflect.Map:
		t := table{}
		for key, item := range v.Seq2() {
			t[key.String()] = plain(item.Interface())
		}
		return t
	case v.Kind() == reflect.Struct:
		t := table{}
		for field, item := range v.Fields() {
			if tag := field.Tag.Get("toml"); tag != "" && tag != "-" && (!item.IsZero() || tag == tagOf(field)) {
				t[tagOf(field)] = plain(item.Interface())
			}
		}
		return t
	}
	return value
}

// TOML spells the spec as a person would, for [ParseSpec] to read.
func (s Spec) TOML() []byte {
	var text bytes.Buffer
	write := func(header string, t table) {
		if header != "" {
			fmt.Fprintf(&text, "\n%s\n", header)
		}
		for _, key := range inOrder(t) {
			fmt.Fprintf(&text, "%s = %s\n", spellKey(key), spell(t[key]))
		}
	}
	head := plain(s).(table)
	delete(head, "slurm")
	write("", head)
	write("[base]", plain(s.Base).(table))
	if len(s.Space) > 0 {
		write("[space]", spaceTree(s.Space))
	}
	for _, value := range sortedKeys(s.For) {
		write("[space."+spellKey(value)+"]", spaceTree(s.For[value]))
	}
	for _, entry := range s.List {
		write("[[trial]]", plain(entry).(table))
	}
	if slurm := plain(s.Slurm).(table); len(slurm) > 0 {
		write("[slurm]", slurm)
	}
	return bytes.TrimLeft(text.Bytes(), "\n")
}

// inOrder sorts keys, after those that a reader looks for first.
func inOrder(t table) []string {
	first := []string{nameKey, "method", "metric", "model", "data", "opt", "min", "max"}
	keys := slices.DeleteFunc(slices.Clone(first), func(key string) bool { return t[key] == nil })
	return append(keys, slices.DeleteFunc(sortedKeys(t), func(key string) bool { return slices.Contains(first, key) })...)
}

var bareKey = regexp.MustCompile(`^[\w-]+$`)

func spellKey(key string) string {
	if bareKey.MatchString(key) {
		return key
	}
	return spell(key)
}

// spell writes a value as TOML, on one line.
func spell(value any) string {
	var parts []string
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			parts = append(parts, spell(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case table:
		for _, key := range inOrder(v) {
			parts = append(parts, spellKey(key)+" = "+spell(v[key]))
		}
		return "{ " + strings.Join(parts, ", ") + " }"
	case string:
		if quoted := strconv.Quote(v); !strings.Contains(quoted, `\`) {
			return quoted
		}
		line, _ := toml.Marshal(table{"k": v}) // Go's escapes are not all TOML's. A string cannot fail.
		return strings.TrimSpace(strings.TrimPrefix(string(line), "k = "))
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return strings.ToLower(fmt.Sprint(v))
		}
	}
	return search.Text(value)
}

// With returns the spec with changes, each key=value. A key is one of the spec's
// own (seeds=[0,1], slurm.partition=gpu, space.adamw.beta2=0.99) or a training
// flag. One value fixes that flag for all trials (steps=300), and a list or a
// range searches it (lr=[0.001,0.01]). Text needs no quotes.
func (s Spec) With(changes ...string) (Spec, error) {
	for _, change := range changes {
		key, text, ok := strings.Cut(change, "=")
		if !ok {
			return s, usage.Errorf("%q is not key=value, as steps=300 and lr=[0.001,0.01] are", change)
		}
		tree := s.tree()
		set(tree, strings.Split(strings.TrimSpace(key), "."), parseValue(strings.TrimSpace(text)))
		changed, err := decode(tree)
		if err != nil {
			return s, fmt.Errorf("%s: %w", change, err)
		}
		// Fewer optimizers leave some parts of the space without a trial.
		before, after := s.words(), changed.words()
		for value := range changed.For {
			if slices.Contains(before, value) && !slices.Contains(after, value) {
				delete(changed.For, value)
			}
		}
		s = changed
	}
	return s, nil
}

// parseValue reads TOML, in which a word need not be quoted.
func parseValue(text string) any {
	var t table
	if toml.Unmarshal([]byte("value = "+text), &t) == nil && len(t) == 1 {
		switch t["value"].(type) {
		case string, bool, int64, float64, []any, table:
			return t["value"]
		}
	}
	if inner, ok := strings.CutPrefix(text, "["); ok && strings.HasSuffix(inner, "]") {
		var items []any
		for item := range strings.SplitSeq(strings.TrimSuffix(inner, "]"), ",") {
			items = append(items, parseValue(strings.TrimSpace(item)))
		}
		return items
	}
	return text
}

func set(tree table, path []string, value any) {
	last := len(path) - 1
	if path[last] = strings.ReplaceAll(path[last], "_", "-"); last == 0 && path[0] == "seed" {
		path[0], value = "seeds", []any{value}
	}
	// Another method drops the keys that only the old one had.
	if method, ok := value.(string); ok && last == 0 && path[0] == "method" {
		maps.DeleteFunc(tree, func(key string, _ any) bool { return takenBy[key] != nil && !slices.Contains(takenBy[key], method) })
	}
	own := slices.ContainsFunc(reflect.VisibleFields(reflect.TypeFor[Spec]()), func(f reflect.StructField) bool { return tagOf(f) == path[0] })
	if last == 0 && !own && path[0] != baseKey && path[0] != spaceKey && path[0] != listKey {
		unset(tree, path[0])
		switch value.(type) {
		case []any, table:
			path = []string{spaceKey, path[0]}
		default:
			path = []string{baseKey, path[0]}
		}
	}
	for ; len(path) > 1; path = path[1:] {
		if _, ok := tree[path[0]].(table); !ok {
			tree[path[0]] = table{}
		}
		tree = tree[path[0]].(table)
	}
	tree[path[0]] = value
}

// unset takes a flag out of the whole spec; for a budget, every other budget too.
func unset(tree table, flag string) {
	tables := append([]any{tree[baseKey], tree[spaceKey]}, tree[listKey].([]any)...)
	for _, value := range tree[spaceKey].(table) {
		if isSection(value) {
			tables = append(tables, value)
		}
	}
	for _, t := range tables {
		for key, value := range t.(table) {
			if (key == flag || isBudget(key) && isBudget(flag)) && !isSection(value) {
				delete(t.(table), key)
			}
		}
	}
}
