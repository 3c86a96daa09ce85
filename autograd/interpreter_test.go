package autograd_test

import (
	"fmt"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/internal/reference"
)

func TestAssignmentsHappenAtOnce(t *testing.T) {
	machine, v := autograd.NewInterpreter(), autograd.NewVariable("x", autograd.Float, 2, 3)
	x := v.Value()
	left, right := x.Slice(1, 0, 2), x.Slice(1, 2, 3)
	program, err := machine.Compile(left.T().Assign(left), right.Assign(x.Slice(1, 1, 2).Neg()))
	if err != nil {
		t.Fatal(err)
	}
	if err := machine.Write(v, 0, tensor.New(tensor.WithBacking([]int32{1, 2, 3, 4, 5, 6}))); err != nil {
		t.Fatal(err)
	}
	for _, want := range [][]float64{{1, 4, -2, 2, 5, -5}, {1, 2, -4, 4, 5, -5}} {
		if err := program.Run(); err != nil {
			t.Fatal(err)
		}
		got, _ := machine.Eval(x)
		reference.AllClose(t, "x", got, want, 0)
	}
}

func TestBadTargetsAndTransfersGiveErrors(t *testing.T) {
	machine, v := autograd.NewInterpreter(), autograd.NewVariable("x", autograd.Float, 2, 3)
	compile := func(a autograd.Assignment) error {
		_, err := machine.Compile(a)
		return err
	}
	x, host := v.Value(), tensor.New(tensor.WithShape(2, 3), tensor.Of(tensor.Float32))
	column, err := host.Slice(nil, tensor.S(1))
	if err != nil {
		t.Fatal(err)
	}
	for want, err := range map[string]error{
		"comes from neg":       compile(x.Neg().Assign(x)),
		"comes from broadcast": compile(x.BroadcastTo(2, 2, 3).Assign(x)),
		"does not stretch":     compile(x.Assign(x.T())),
		"of shape [3 2]":       compile(autograd.Assignment{Target: x, Value: x.T()}),
		"not a float target":   compile(autograd.NewVariable("i", autograd.Int).Value().Assign(autograd.Const(1))),
		"from element 1":       machine.Write(v, 1, host),
		"from element -1":      machine.Read(v, -1, host),
		"materialize":          machine.Write(v, 0, column.(*tensor.Dense)),
		"holds int64":          machine.Read(v, 0, tensor.New(tensor.WithBacking([]int64{1}))),
	} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got the error %v, want one about %q", err, want)
		}
	}
}

func TestLayoutSpansAndRefusals(t *testing.T) {
	w := autograd.Parameter{Name: "w", Shape: autograd.Shape{2, 3}, Role: autograd.Outer}
	layout, err := autograd.NewLayout([]autograd.Parameter{{Name: "b", Role: autograd.Bias}, w})
	if err != nil {
		t.Fatal(err)
	}
	for roles, want := range map[[2]autograd.Role][2]int{
		{autograd.Hidden, autograd.Hidden}: {0, 0}, {autograd.Hidden, autograd.Outer}: {0, 6},
		{autograd.Gain, autograd.Gain}: {6, 6}, {autograd.Gain, autograd.Bias}: {6, 7},
	} {
		if start, end := layout.Span(roles[0], roles[1]); [2]int{start, end} != want {
			t.Errorf("roles %v span %d:%d, want %v", roles, start, end, want)
		}
	}
	for want, bad := range map[string]autograd.Parameter{
		"two parameters": w, "no elements": {Name: "v", Shape: autograd.Shape{-1, -2}}, "role": {Name: "v", Role: autograd.Bias + 1},
	} {
		if _, err := autograd.NewLayout([]autograd.Parameter{w, bad}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got the error %v, want one about %q", err, want)
		}
	}
}
