package nvrtc

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"thalweg/cuda/internal/library/headertest"
)

func TestMatchesTheHeader(t *testing.T) {
	var claims headertest.Claims
	claims.Constants(t, "nvrtc.go")
	claims.Functions(reflect.TypeFor[functions]())
	if err := claims.Check(t, "nvrtc.h"); err != nil {
		t.Error(err)
	}
}

func TestTheCacheDropsADamagedEntry(t *testing.T) {
	c, key, image := cache(filepath.Join(t.TempDir(), "kernels")), cacheKey("13.0", nil, "source"), []byte("image")
	c.write(key, image)
	if got, ok := c.read(key); !ok || !bytes.Equal(got, image) {
		t.Fatalf("read %q", got)
	}
	for _, other := range []string{cacheKey("12.9", nil, "source"), cacheKey("13.0", []string{"-G"}, "source"), cacheKey("13.0", nil, "other")} {
		if _, ok := c.read(other); ok {
			t.Error("another compilation found the entry")
		}
	}
	for _, size := range []int64{35, 3} {
		if err := os.Truncate(filepath.Join(string(c), key), size); err != nil {
			t.Fatal(err)
		}
		if _, ok := c.read(key); ok {
			t.Errorf("an entry cut to %d bytes was read", size)
		}
	}
}
