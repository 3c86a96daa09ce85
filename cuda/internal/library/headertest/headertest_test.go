package headertest

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"
)

func TestWrongClaimsAreRefused(t *testing.T) {
	function := func(f any) func(*Claims) {
		return func(c *Claims) {
			c.Functions(reflect.StructOf([]reflect.StructField{{Name: "F", Type: reflect.TypeOf(f), Tag: `symbol:"cuDeviceTotalMem"`}}))
		}
	}
	constant := func(line string) func(*Claims) {
		return func(c *Claims) {
			path := filepath.Join(t.TempDir(), "api.go")
			if err := os.WriteFile(path, []byte("package api\n"+line+"\n"), 0o666); err != nil {
				t.Fatal(err)
			}
			c.Constants(t, path)
		}
	}
	type tooShort struct {
		Bytes [12]byte `c:"bytes"`
	}
	for name, c := range map[string]struct {
		claim func(*Claims)
		right bool
	}{
		"function":            {function(func(*uint64, int32) int32 { return 0 }), true},
		"narrow target":       {function(func(*uint32, int32) int32 { return 0 }), false},
		"missing parameter":   {function(func(*uint64) int32 { return 0 }), false},
		"constant":            {constant("const noDevice = 100 // CUDA_ERROR_NO_DEVICE"), true},
		"wrong constant":      {constant("const noDevice = 101 // CUDA_ERROR_NO_DEVICE"), false},
		"constant of no name": {constant("const noDevice = 100"), false},
		"short struct":        {func(c *Claims) { c.Struct(reflect.TypeFor[tooShort](), "CUuuid") }, false},
	} {
		var claims Claims
		c.claim(&claims)
		if err := claims.Check(t, "cuda.h"); (err == nil) != c.right {
			t.Errorf("%s: %v", name, err)
		}
	}
}
