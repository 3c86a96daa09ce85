package autograd

import (
	"fmt"
	"math"
	"slices"
)

// Reduce folds its operand with Add or Max along Axes, which ascend and stay with extent 1.
type Reduce struct {
	Func Func
	Axes []int
}

// Sum adds along the axes, which stay with extent 1.
func (x *Value) Sum(axes ...int) *Value { return x.Reduce(Add, axes...) }

// MaxOver is the largest element along the axes, which stay with extent 1.
// Ties share the derivative evenly. Whether it passes a NaN on is not defined.
func (x *Value) MaxOver(axes ...int) *Value { return x.Reduce(Max, axes...) }

// Reduce is Sum for f = Add, and MaxOver for f = Max.
func (x *Value) Reduce(f Func, axes ...int) *Value {
	if x.err != nil || f != Add && f != Max {
		return invalid([]*Value{x}, "reduce: %v is neither add nor max", f)
	}
	shape := slices.Clone(x.shape)
	var folded []int
	for _, axis := range axes {
		at, ok := shape.axis(axis)
		if !ok {
			return Invalid("reduce: %v has no axis %d", x.shape, axis)
		}
		if shape[at] > 1 {
			folded, shape[at] = append(folded, at), 1
		}
	}
	if len(folded) == 0 {
		return x
	}
	slices.Sort(folded)
	return newValue(Reduce{f, folded}, Float, shape, x)
}

// Identity is the number that a reduction with f starts from.
func (f Func) Identity() float64 { return choose(f == Max, math.Inf(-1), 0) }

func (r Reduce) String() string                     { return fmt.Sprintf("reduce %v %v", r.Func, r.Axes) }
func (r Reduce) apply(_ *Value, in []*Value) *Value { return in[0].Reduce(r.Func, r.Axes...) }

func (r Reduce) eval(out *Value, in [][]float64) []float64 {
	result := slices.Repeat([]float64{r.Func.Identity()}, out.Size())
	for i, at := range repeatedOffsets(out.shape, out.inputs[0].shape) {
		result[at] = r.Func.Eval(result[at], in[0][i], 0)
	}
	return result
}

// weigh multiplies t by the derivative of the result in each element of the operand.
func (r Reduce) weigh(out, t *Value) *Value {
	x := out.inputs[0]
	if r.Func == Add {
		return t.BroadcastTo(x.shape...)
	}
	winners := x.Equal(out)
	return winners.Select(t.Div(winners.Sum(r.Axes...)), Const(0))
}

func (r Reduce) reverse(out, grad *Value) []*Value { return []*Value{r.weigh(out, grad)} }

func (r Reduce) forward(out *Value, tangents []*Value) *Value {
	return r.weigh(out, tangents[0]).Sum(r.Axes...)
}
