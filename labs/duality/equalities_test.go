package duality

import (
	"slices"
	"testing"

	"thalweg/internal/reference"
)

func TestConditionNumbersMatchTheReference(t *testing.T) {
	want := reference.JSON[struct {
		Exercises struct {
			Constraints struct {
				A       [][]float64
				B       []float64
				Penalty []struct{ Rho, Condition float64 }
			}
		}
	}](t, "course").Exercises.Constraints
	s, err := newSystem(slices.Concat(want.A...), want.B)
	if err != nil || len(want.Penalty) == 0 {
		t.Fatalf("%d penalties: %v", len(want.Penalty), err)
	}
	for _, p := range want.Penalty {
		got, err := s.condition(p.Rho)
		if err != nil {
			t.Fatal(err)
		}
		reference.AllCloseRelative(t, "condition number", []float64{got}, []float64{p.Condition}, 1e-8)
	}
}
