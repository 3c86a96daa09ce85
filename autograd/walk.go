package autograd

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Walk lists the valid values roots and all that they need, in the order in
// which they were built. Operands therefore come before their users.
func Walk(roots ...*Value) []*Value {
	seen := map[*Value]bool{}
	var all []*Value
	for stack := slices.Clone(roots); len(stack) > 0; {
		v := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if !seen[v] && v.err == nil {
			seen[v], all, stack = true, append(all, v), append(stack, v.inputs...)
		}
	}
	slices.SortFunc(all, func(x, y *Value) int { return cmp.Compare(x.serial, y.serial) })
	return all
}

// Rewrite builds a graph again. It calls replace for each value in order, with
// the replacements of its operands, and returns the replacements of roots.
func Rewrite(roots []*Value, replace func(v *Value, in []*Value) *Value) []*Value {
	replaced := map[*Value]*Value{}
	for _, root := range roots {
		replaced[root] = root // stays so if it is invalid
	}
	for _, v := range Walk(roots...) {
		replaced[v] = replace(v, lookUp(replaced, v.inputs))
	}
	return lookUp(replaced, roots)
}

// Expand replaces each named value by its definition, except those that keep accepts.
func Expand(roots []*Value, keep func(Definition) bool) []*Value {
	for again := true; again; {
		again = false // a definition may call others
		calls := map[*call][]*Value{}
		roots = Rewrite(roots, func(v *Value, in []*Value) *Value {
			named, ok := v.op.(Named)
			switch {
			case !ok:
				return v.With(in...)
			case calls[named.call] != nil:
			case keep(named.Definition):
				calls[named.call] = Call(named.Definition, in...)
			default:
				calls[named.call], again = named.Definition.Forward(in), true
			}
			return calls[named.call][named.Index]
		})
	}
	return roots
}

func lookUp[V any](table map[*Value]V, keys []*Value) []V {
	found := make([]V, len(keys))
	for i, key := range keys {
		found[i] = table[key]
	}
	return found
}

// Format prints the graph of roots, one value a line.
func Format(roots ...*Value) string {
	var text strings.Builder
	names := map[*Value]string{}
	for i, v := range Walk(roots...) {
		names[v] = fmt.Sprint("v", i)
		fmt.Fprintln(&text, strings.Join(append([]string{names[v], "=", v.String()}, lookUp(names, v.inputs)...), " "))
	}
	return text.String()
}
