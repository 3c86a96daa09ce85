package plan

import (
	"slices"

	"thalweg/autograd"
)

// roots knows which values are computed once. The others are leaves, views, or
// pointwise values that each formula computes for itself.
type roots struct {
	order []*autograd.Value // the roots, operands first
	is    map[*autograd.Value]bool
	uses  map[*autograd.Value]int // readers, counted through views
}

// maxRepeatedTerms bounds a formula that is computed again rather than stored.
const maxRepeatedTerms = 48

func findRoots(results []*autograd.Value) *roots {
	all := autograd.Walk(results...)
	r := &roots{is: map[*autograd.Value]bool{}, uses: map[*autograd.Value]int{}}
	addressed := map[*autograd.Value]bool{} // must be a root, whatever it costs
	for _, v := range results {
		r.uses[v]++
		addressed[under[autograd.View](v)] = true
	}
	for _, v := range slices.Backward(all) {
		for i, x := range v.Inputs() {
			if is[autograd.View](v) {
				r.uses[x] += r.uses[v]
			} else if !slices.Contains(v.Inputs()[:i], x) {
				r.uses[x]++
			}
			if !is[autograd.Pointwise](v) && !is[autograd.Reduce](v) && !keepsRows(v) || isMax(v) {
				addressed[under[autograd.View](x)] = true
			}
		}
	}
	depth := map[*autograd.Value]int{} // of the formula that computes a value from roots
	for _, v := range all {
		for _, x := range v.Inputs() {
			depth[v] = max(depth[v], depth[x]+1)
		}
		switch {
		case len(v.Inputs()) == 0 || is[autograd.View](v):
		case !is[autograd.Pointwise](v), addressed[v], isFunc(v, autograd.Narrow),
			r.uses[v] > 1 && (depth[v] > maxRepeatedTerms || !r.cheap(v)):
			r.order, r.is[v], depth[v] = append(r.order, v), true, 0
		}
	}
	return r
}

// isMax reports whether v is a maximum. Its derivative compares it with its
// operand, so the two must come from the very same numbers, not from a formula
// computed twice or from a value before and after rounding.
func isMax(v *autograd.Value) bool {
	op, ok := v.Op().(autograd.Reduce)
	return ok && op.Func == autograd.Max
}

// keepsRows reports whether v is a view that a formula sees through: one that
// regroups the rows, or repeats one number along each.
func keepsRows(v *autograd.Value) bool {
	if !is[autograd.Reshape](v) && !is[autograd.Broadcast](v) {
		return false
	}
	rows, _ := grid(v)
	inputRows, _ := grid(v.Inputs()[0])
	return rows == inputRows
}

// grid sees a value as rows of its last axis.
func grid(v *autograd.Value) (rows, cols int) { return v.Size() / v.Dim(-1), v.Dim(-1) }

// cheap reports whether computing v again reads no more memory than loading it
// would. Behind a product it is better to store v in place of the product.
func (r *roots) cheap(v *autograd.Value) bool {
	operands, terms := r.operands(v)
	large := 0
	for _, x := range operands {
		if is[autograd.Product](x) {
			return false
		}
		if isLarge(x, v) {
			large++
		}
	}
	return large <= 1 && terms <= maxRepeatedTerms
}

// isLarge reports whether operand x of v's formula has an element for each of v's.
func isLarge(x, v *autograd.Value) bool {
	return x.Size() >= v.Size() && under[autograd.View](x).Size() >= v.Size() && !is[autograd.Broadcast](x)
}

// inlined reports whether a formula that needs v computes it from its operands.
func (r *roots) inlined(v *autograd.Value) bool {
	return is[autograd.Pointwise](v) && !r.is[v] || keepsRows(v)
}

// operands lists what the formula of v starts from, and counts its terms.
func (r *roots) operands(v *autograd.Value) (found []*autograd.Value, terms int) {
	seen := map[*autograd.Value]bool{}
	for stack := slices.Clone(v.Inputs()); len(stack) > 0; {
		x := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		switch {
		case seen[x] || is[autograd.Fill](x):
		case r.inlined(x):
			stack, terms = append(stack, x.Inputs()...), terms+1
		default:
			found = append(found, x)
		}
		seen[x] = true
	}
	return found, terms
}
