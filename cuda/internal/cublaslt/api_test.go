package cublaslt

import (
	"errors"
	"reflect"
	"testing"

	"thalweg/cuda/internal/library"
	"thalweg/cuda/internal/library/headertest"
)

func TestMatchesTheHeader(t *testing.T) {
	var claims headertest.Claims
	claims.Constants(t, "api.go")
	claims.Functions(reflect.TypeFor[functions]())
	claims.Struct(reflect.TypeFor[heuristic](), "cublasLtMatmulHeuristicResult_t")
	if err := claims.Check(t, "cublasLt.h"); err != nil {
		t.Error(err)
	}
}

// The real library checks each attribute's size, and needs no GPU for that.
func TestTheLibraryTakesOurDescriptions(t *testing.T) {
	api, err := load()
	if errors.Is(err, library.ErrNotBuilt) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	m := Matrix{Stride: 8, BatchStride: 64, Alignment: 16}
	flipped := m
	flipped.Transposed = true
	for element := range types {
		var d description
		if err := d.describe(api, Problem{M: 3, N: 5, K: 7, Batch: 2, Input: element, Output: element, A: flipped, B: flipped, D: m, Bias: true}); err != nil {
			t.Error(err)
		}
		if set(api, api.SetPreference, d.preference, preferWorkspace, uint32(1)) == nil || set(api, api.SetLayout, d.first, layoutBatchCount, int64(1)) == nil {
			t.Error("an attribute of the wrong size was taken")
		}
		if err := d.destroy(api); err != nil {
			t.Error(err)
		}
	}
}
