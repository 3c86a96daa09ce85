package autograd

import "slices"

// Grad returns the gradient of a loss of one element with respect to each of wrt.
func Grad(loss *Value, wrt ...*Value) []*Value {
	if loss.Size() != 1 {
		loss = Invalid("grad: the loss has shape %v, and must be a single number", loss.shape)
	}
	return PullBack(loss, Const(1, loss.shape...), wrt...)
}

// PullBack is reverse mode: the gradient of sum(weight * out), with weight held
// constant, with respect to each of wrt.
func PullBack(out, weight *Value, wrt ...*Value) []*Value {
	weight = weight.BroadcastTo(out.shape...)
	if bad := firstInvalid(append([]*Value{out, weight}, wrt...)...); bad != nil {
		return slices.Repeat([]*Value{bad}, len(wrt))
	}
	return orZeros(pullBack(out, weight, wrt), wrt)
}

func pullBack(out, weight *Value, wrt []*Value) []*Value {
	path, varies := dependents([]*Value{out}, wrt)
	grads := map[*Value]*Value{out: weight}
	for _, v := range slices.Backward(path) {
		if grads[v] == nil {
			continue
		}
		for i, share := range v.op.reverse(v, grads[v]) {
			if x := v.inputs[i]; varies[x] {
				grads[x] = accumulate(grads[x], share)
			}
		}
	}
	return lookUp(grads, wrt)
}

// Tangents is forward mode: the derivative of each of outs as each of wrt moves
// along its direction.
func Tangents(outs, wrt, directions []*Value) []*Value {
	bad := firstInvalid(slices.Concat(outs, wrt, directions)...)
	sameShape := func(x, y *Value) bool { return x.shape.Equal(y.shape) }
	if bad == nil && !slices.EqualFunc(wrt, directions, sameShape) {
		bad = Invalid("tangents: the directions %v do not match %v", directions, wrt)
	}
	if bad != nil {
		return slices.Repeat([]*Value{bad}, len(outs))
	}
	return orZeros(pushForward(outs, wrt, directions), outs)
}

func pushForward(outs, wrt, directions []*Value) []*Value {
	tangents := map[*Value]*Value{}
	for i, x := range wrt {
		tangents[x] = accumulate(tangents[x], directions[i])
	}
	path, _ := dependents(outs, wrt)
	slopes := map[*Value]slope{}
	for _, v := range path {
		in := lookUp(tangents, v.inputs)
		if !slices.ContainsFunc(in, func(t *Value) bool { return t != nil }) {
			continue
		}
		tangent := v.op.forward(v, in)
		if s, ok := slopeOf(v, in, slopes); ok && tangents[v] == nil {
			if slopes[v] = s; s.branched {
				tangent = s.source.Mul(s.factor)
			}
		}
		tangents[v] = accumulate(tangents[v], tangent)
	}
	return lookUp(tangents, outs)
}

// slope is the tangent of a formula of one varying value, as a factor times that
// value's tangent. Where the formula branches, as GELU's does, this form is far
// cheaper to repeat for many directions: the factor depends on none of them.
type slope struct {
	factor, source *Value
	branched       bool
}

func slopeOf(v *Value, tangents []*Value, known map[*Value]slope) (s slope, ok bool) {
	if _, ok := v.op.(Pointwise); !ok {
		return s, false
	}
	factors := make([]*Value, len(tangents))
	for i, tangent := range tangents {
		if tangent == nil {
			continue
		}
		operand, ok := known[v.inputs[i]]
		if !ok {
			operand = slope{factor: Const(1, v.shape...), source: tangent}
		}
		if s.source != nil && s.source != operand.source {
			return s, false
		}
		factors[i], s.source, s.branched = operand.factor, operand.source, operand.branched || s.source != nil
	}
	s.factor = v.op.forward(v, factors)
	return s, s.factor != nil
}

// dependents lists in order the real values that outs need and that have an
// operand that varies with wrt. The set has those and wrt.
func dependents(outs, wrt []*Value) (path []*Value, varies map[*Value]bool) {
	varies = map[*Value]bool{}
	for _, x := range wrt {
		varies[x] = x.kind == Float
	}
	for _, v := range Walk(outs...) {
		if v.kind == Float && slices.ContainsFunc(v.inputs, func(x *Value) bool { return varies[x] }) {
			path, varies[v] = append(path, v), true
		}
	}
	return path, varies
}

// accumulate adds two values, of which either may be nil for zero.
func accumulate(sum, term *Value) *Value {
	switch {
	case sum == nil:
		return term
	case term == nil:
		return sum
	}
	return sum.Add(term)
}

func orZero(x, like *Value) *Value {
	if x == nil {
		return Const(0, like.shape...)
	}
	return x
}

func orZeros(values, like []*Value) []*Value {
	for i, x := range values {
		values[i] = orZero(x, like[i])
	}
	return values
}
