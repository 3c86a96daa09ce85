// Package nvrtctest checks kernel source with NVIDIA's own compilers, which
// need no GPU.
package nvrtctest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"thalweg/cuda/internal/library"
	"thalweg/cuda/internal/nvrtc"
)

// Compiler returns the real NVRTC. It skips the test in a build without the
// back end, and on the host driver.
func Compiler(t testing.TB) *nvrtc.Compiler {
	t.Helper()
	compiler, err := nvrtc.Open("")
	if errors.Is(err, library.ErrNotBuilt) {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	if compiler.Version() == "0.0" {
		t.Skip("the host driver stands in for NVRTC")
	}
	return compiler
}

// NoSpills fails the test unless NVRTC compiles the source, and ptxas fits
// each of its kernels into registers.
func NoSpills(t testing.TB, source string, capability int) {
	t.Helper()
	if err := Assemble(t, source, capability); err != nil {
		t.Error(err)
	}
}

// Assemble returns what NVRTC or ptxas has against the source. It skips the
// test if $CUDA_HOME, which scripts/with-cuda sets, is not set.
func Assemble(t testing.TB, source string, capability int) error {
	t.Helper()
	compiler, toolkit := Compiler(t), os.Getenv("CUDA_HOME")
	if toolkit == "" {
		t.Skip("CUDA_HOME is not set")
	}
	ptx, err := compiler.PTX(source, capability)
	if err != nil {
		return err
	}
	path := filepath.Join(t.TempDir(), "kernels.ptx")
	if err := os.WriteFile(path, []byte(ptx), 0o666); err != nil {
		return err
	}
	output, err := exec.CommandContext(t.Context(), filepath.Join(toolkit, "bin", "ptxas"), fmt.Sprintf("--gpu-name=sm_%d", capability),
		"--warn-on-spills", "--warning-as-error", "--output-file", path+".cubin", path).CombinedOutput()
	if err != nil {
		return fmt.Errorf("ptxas for sm_%d: %w\n%s", capability, err, output)
	}
	return nil
}
