package plan

import (
	"slices"

	"thalweg/autograd"
)

// Hoist splits a program that is run many times while only some variables
// change, such as a Hessian-vector product and its vector. After one run of
// once, each run of repeated has the effect of the assignments. Once saves what
// repeated needs in new variables, and must run again when another variable changes.
//
// Named operations are expanded, and nothing is narrowed.
func Hoist(changing []*autograd.Variable, assignments ...autograd.Assignment) (once, repeated []autograd.Assignment) {
	var values []*autograd.Value
	for _, a := range assignments {
		if a.Value.Err() != nil {
			return nil, assignments
		}
		values = append(values, a.Value)
	}
	values = canonical(values, Options{Precision: autograd.F32})
	saved := chooseSaved(values, changing)
	values = autograd.Rewrite(values, func(v *autograd.Value, in []*autograd.Value) *autograd.Value {
		if !saved[v] {
			return v.With(in...)
		}
		variable := autograd.NewVariable("hoisted", autograd.Float, v.Shape()...).Value()
		once = append(once, variable.Assign(v))
		return variable
	})
	for i, a := range assignments {
		repeated = append(repeated, a.Target.Assign(values[i]))
	}
	return once, repeated
}

// maxUnsavedTerms bounds a fixed formula that every run computes again.
const maxUnsavedTerms = 6

// chooseSaved picks the fixed values to keep. Each that a changing value reads
// is kept, unless it is a cheap formula of others that are.
func chooseSaved(results []*autograd.Value, changing []*autograd.Variable) map[*autograd.Value]bool {
	all := autograd.Walk(results...)
	changes, asTerm := map[*autograd.Value]bool{}, map[*autograd.Value]bool{}
	for _, v := range changing {
		changes[v.Value()] = true
	}
	// As roots, the saved values are where a formula's operands are found.
	saved := &roots{is: map[*autograd.Value]bool{}}
	isNew := func(x *autograd.Value) bool {
		x = under[autograd.View](x)
		return !saved.is[x] && len(x.Inputs()) > 0 && x.Kind() == autograd.Float
	}
	save := func(x *autograd.Value) {
		if isNew(x) {
			saved.is[under[autograd.View](x)] = true
		}
	}
	for _, v := range all {
		changes[v] = changes[v] || slices.ContainsFunc(v.Inputs(), func(x *autograd.Value) bool { return changes[x] })
		for _, x := range v.Inputs() {
			for keepsRows(x) {
				x = x.Inputs()[0]
			}
			switch {
			case !changes[v] || changes[x]:
			case is[autograd.Pointwise](v) && is[autograd.Pointwise](x) && x.Size() == v.Size():
				asTerm[x] = true
			default:
				save(x)
			}
		}
	}
	for _, v := range all {
		if !asTerm[v] || saved.is[v] {
			continue
		}
		operands, terms := saved.operands(v)
		large := slices.DeleteFunc(slices.Clone(operands), func(x *autograd.Value) bool { return !isLarge(x, v) })
		if terms > maxUnsavedTerms || len(large) > 2 || len(large) == 2 && isNew(large[0]) && isNew(large[1]) {
			operands = []*autograd.Value{v}
		}
		for _, x := range operands {
			save(x)
		}
	}
	return saved.is
}
