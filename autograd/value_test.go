package autograd_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"thalweg/autograd"
	"thalweg/internal/reference"
)

func floatTable(numbers []float64, shape ...int) *autograd.Value {
	return autograd.NewTable(autograd.Float, numbers, shape...)
}

func indexTable(numbers ...float64) *autograd.Value {
	return autograd.NewTable(autograd.Int, numbers, len(numbers))
}

// Everything else is held to the interpreter, so this holds it to results worked out on paper.
func TestWhatEachOperationMeans(t *testing.T) {
	x, row, inf := floatTable([]float64{1, 2, 3, 4, 5, 6}, 2, 3), floatTable([]float64{-1.5, 2, 4}, 3), math.Inf(1)
	tails, nan := floatTable([]float64{-700, 0, 1000}, 3), floatTable([]float64{math.NaN()})
	isNaN := func(x *autograd.Value) *autograd.Value { return x.Equal(x).Equal(autograd.Const(0)) }
	for name, c := range map[string]struct {
		value *autograd.Value
		shape autograd.Shape
		want  []float64
	}{
		"add":          {x.Add(row), []int{2, 3}, []float64{-0.5, 4, 7, 2.5, 7, 10}},
		"sub":          {x.Sub(x.Slice(1, 0, 1)), []int{2, 3}, []float64{0, 1, 2, 0, 1, 2}},
		"mul":          {row.Mul(row), []int{3}, []float64{2.25, 4, 16}},
		"div":          {autograd.Const(3).Div(row), []int{3}, []float64{-2, 1.5, 0.75}},
		"max":          {x.Max(row), []int{2, 3}, []float64{1, 2, 4, 4, 5, 6}},
		"min":          {x.Min(row), []int{2, 3}, []float64{-1.5, 2, 3, -1.5, 2, 4}},
		"max of NaN":   {isNaN(nan.Max(row)).Sub(isNaN(row.Max(nan))), []int{3}, []float64{1, 1, 1}},
		"min of NaN":   {isNaN(nan.Min(row)).Sub(isNaN(row.Min(nan))), []int{3}, []float64{1, 1, 1}},
		"select":       {x.Less(row).Select(x, row.Neg()), []int{2, 3}, []float64{1.5, -2, 3, 1.5, -2, -4}},
		"floor":        {row.Floor().Abs(), []int{3}, []float64{2, 2, 4}},
		"sqrt":         {row.ReLU().Sqrt(), []int{3}, []float64{0, math.Sqrt2, 2}},
		"log":          {row.ReLU().Log(), []int{3}, []float64{-inf, math.Ln2, 2 * math.Ln2}},
		"tanh":         {floatTable([]float64{math.Ln2}).Tanh(), nil, []float64{0.6}},
		"sigmoid":      {tails.Sigmoid(), []int{3}, []float64{math.Exp(-700), 0.5, 1}},
		"softplus":     {tails.Slice(0, 1, 3).Softplus(), []int{2}, []float64{math.Ln2, 1000}},
		"softmax":      {x.Log().Softmax(0), []int{2, 3}, []float64{0.2, 2.0 / 7, 1.0 / 3, 0.8, 5.0 / 7, 2.0 / 3}},
		"log-sum-exp":  {tails.LogSumExp(0), []int{1}, []float64{1000}},
		"sum":          {x.Sum(0), []int{1, 3}, []float64{5, 7, 9}},
		"mean":         {x.Mean(-1, 1), []int{2, 1}, []float64{2, 5}},
		"largest":      {x.Neg().MaxAll(), nil, []float64{-1}},
		"matmul":       {x.MatMul(x.T()), []int{2, 2}, []float64{14, 32, 32, 77}},
		"batched":      {x.Reshape(2, 1, 3).MatMul(x.Reshape(2, 3, 1)), []int{2, 1, 1}, []float64{14, 77}},
		"transpose":    {x.Reshape(2, 3, 1).Transpose(1, 2, 0), []int{3, 1, 2}, []float64{1, 4, 2, 5, 3, 6}},
		"broadcast":    {row.Reshape(3, 1).BroadcastTo(1, 3, 2), []int{1, 3, 2}, []float64{-1.5, -1.5, 2, 2, 4, 4}},
		"join":         {autograd.Join(1, x.Slice(-1, 2, 3), x), []int{2, 4}, []float64{3, 1, 2, 3, 6, 4, 5, 6}},
		"pad":          {row.Pad(0, 1, 2, 9), []int{6}, []float64{9, -1.5, 2, 4, 9, 9}},
		"gather":       {x.T().Gather(indexTable(2, -1, 3, 2)), []int{4, 2}, []float64{3, 6, 0, 0, 0, 0, 3, 6}},
		"scatter-add":  {row.ScatterAdd(indexTable(1, 1, 3, -1), autograd.Const(10, 4)), []int{3}, []float64{-1.5, 22, 4}},
		"range":        {autograd.Range(3).Scale(2), []int{3}, []float64{0, 2, 4}},
		"folded fills": {autograd.Const(2, 2).Sub(autograd.Const(5)).Reshape(2, 1), []int{2, 1}, []float64{-3, -3}},
	} {
		got, err := autograd.NewInterpreter().Eval(c.value)
		if err != nil || !c.value.Shape().Equal(c.shape) {
			t.Errorf("%s: got %v, want shape %v", name, c.value, c.shape)
		}
		reference.AllCloseRelative(t, name, got, c.want, 1e-15)
	}
}

func TestMistakesGiveErrors(t *testing.T) {
	x, index := autograd.NewVariable("x", autograd.Float, 2, 3).Value(), indexTable(0, 1)
	one := []*autograd.Value{x}
	for _, c := range []struct {
		value *autograd.Value
		want  string
	}{
		{x.Add(x.T()), "add: shapes [2 3] and [3 2] do not broadcast"},
		{x.Select(x, index), "select"},
		{x.MatMul(x), "matmul"},
		{x.Reshape(6).MatMul(x), "matmul"},
		{index.Reshape(1, 2).MatMul(x), "matmul"},
		{x.Reshape(2, 1, 3).MatMul(autograd.Const(1, 3, 3, 1)), "leading axes"},
		{x.Reshape(4), "reshape"},
		{x.Reshape(-2, -3), "no elements"},
		{x.Transpose(0, 0), "transpose"},
		{x.Transpose(0), "transpose"},
		{x.BroadcastTo(3), "broadcast"},
		{x.Slice(1, 2, 4), "slice"},
		{x.Slice(1, 1, 1), "slice"},
		{x.Slice(-3, 0, 1), "slice"},
		{x.Sum(2), "no axis 2"},
		{x.Reduce(autograd.Mul, 0), "neither add nor max"},
		{x.Softmax(5), "no axis 5"},
		{autograd.Join(0), "no operands"},
		{autograd.Join(1, x, x.T()), "join"},
		{autograd.Join(1, x, x.Reshape(6)), "join"},
		{autograd.Join(0, index, x.Reshape(6)), "join"},
		{x.Pad(2, 1, 1, 0), "pad"},
		{x.Pad(0, -1, 0, 0), "no elements"},
		{x.Gather(x), "gather"},
		{x.SumAll().Gather(index), "gather"},
		{x.ScatterAdd(index, x.T()), "scatter-add"},
		{x.Split(0), "no elements"},
		{x.Dropout(1, x), "dropout"},
		{x.Dropout(-0.5, x), "dropout"},
		{x.Dropout(math.NaN(), x), "dropout"},
		{floatTable([]float64{1}, 2), "table"},
		{autograd.Range(-1), "table"},
		{autograd.NewVariable("empty", autograd.Float, 0).Value(), "no elements"},
		{autograd.Grad(x, x)[0], "single number"},
		{autograd.PullBack(x, x.T(), x)[0], "broadcast"},
		{autograd.Tangents(one, one, []*autograd.Value{x.T()})[0], "directions"},
		{autograd.Tangents(one, one, nil)[0], "directions"},
	} {
		if err := c.value.Err(); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("got %v, want an error about %q", c.value, c.want)
		}
	}
}

func TestTheFirstMistakeSpreads(t *testing.T) {
	bad, x := autograd.Invalid("the cause"), autograd.NewVariable("x", autograd.Float, 2, 2).Value()
	one, index := []*autograd.Value{x}, indexTable(0, 1)
	for i, y := range []*autograd.Value{
		bad.Exp(), x.Add(bad), x.Select(x, bad), bad.Sigmoid(), bad.Softmax(1), bad.Mean(0), bad.MaxAll(), bad.T(), bad.Reshape(),
		bad.Transpose(), bad.BroadcastTo(2), bad.Slice(0, 0, 1), bad.Pad(0, 1, 1, 0), bad.MatMul(x), x.MatMul(bad), bad.Split(2),
		autograd.Join(0, bad), autograd.Join(0, x, bad), bad.Gather(index), x.Gather(bad), x.ScatterAdd(bad, x), x.ScatterAdd(index, bad),
		x.Dropout(0.5, bad), bad.Dropout(2, x), bad.With(x), x.Neg().With(bad), autograd.Call(product{}, x, bad)[0],
		autograd.Grad(bad, x)[0], autograd.Grad(x.SumAll(), bad)[0], autograd.PullBack(x, bad, x)[0],
		autograd.Tangents(one, one, []*autograd.Value{bad})[0],
		autograd.Expand([]*autograd.Value{bad}, func(autograd.Definition) bool { return false })[0],
	} {
		machine := autograd.NewInterpreter()
		_, evalErr := machine.Eval(y)
		_, compileErr := machine.Compile(x.Assign(y))
		if fmt.Sprint(y.Err(), evalErr, compileErr) != "the cause the cause the cause" {
			t.Errorf("case %d reports %v, %v and %v", i, y.Err(), evalErr, compileErr)
		}
	}
}
