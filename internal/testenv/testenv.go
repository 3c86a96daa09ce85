// Package testenv finds what some tests need beyond Go, and skips them visibly
// where it is missing.
package testenv

import (
	"cmp"
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

// Data returns a path inside the folder of real data sets, $TRAIN_TEST_DATA.
func Data(t testing.TB, elem ...string) string {
	t.Helper()
	return filepath.Join(require(t, "TRAIN_TEST_DATA"), filepath.Join(elem...))
}

// Python returns $TRAIN_TEST_PYTHON, an interpreter that has PyTorch,
// transformers and TensorBoard.
func Python(t testing.TB) string {
	t.Helper()
	return require(t, "TRAIN_TEST_PYTHON")
}

// Isolate gives the test an empty cache, and points downloads at a closed
// loopback port.
func Isolate(t testing.TB) {
	t.Helper()
	t.Setenv("TRAIN_CACHE", t.TempDir())
	t.Setenv("TRAIN_MIRROR", "http://127.0.0.1:1")
}

// SameRounding makes every x86 machine compute the same bits, for a test whose
// runs are chaotic: with other rounding they are as if drawn from another seed.
func SameRounding(t testing.TB) {
	t.Helper()
	t.Setenv("TRAIN_CPU", "avx2")
}

// Kills is how often a test should kill a process at a random moment: $TRAIN_TEST_KILLS, or 4.
func Kills(t testing.TB) int {
	t.Helper()
	kills, err := strconv.Atoi(cmp.Or(os.Getenv("TRAIN_TEST_KILLS"), "4"))
	if err != nil {
		t.Fatal(err)
	}
	return kills
}

func require(t testing.TB, variable string) string {
	t.Helper()
	value := os.Getenv(variable)
	if value == "" {
		t.Skipf("%s is not set", variable)
	}
	return value
}
