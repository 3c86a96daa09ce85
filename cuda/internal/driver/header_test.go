package driver

import (
	"reflect"
	"testing"

	"thalweg/cuda/internal/library/headertest"
)

// The C compiler checks the calls that go through cu.
func TestMatchesTheHeader(t *testing.T) {
	var claims headertest.Claims
	claims.Constants(t, "api.go")
	claims.Functions(reflect.TypeFor[loaded]())
	if err := claims.Check(t, "cuda.h"); err != nil {
		t.Error(err)
	}
}
