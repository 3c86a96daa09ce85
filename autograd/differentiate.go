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
	for _, v := range path {
		in := lookUp(tangents, v.inputs)
		if slices.ContainsFunc(in, func(t *Value) bool { return t != nil }) {
			tangents[v] = accumulate(tangents[v], v.op.forward(v, in))
		}
	}
	return lookUp(tangents, outs)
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
