package cpu

import (
	"os"
	"runtime"
	"slices"

	"golang.org/x/sys/cpu"

	"thalweg/autograd"
	"thalweg/autograd/plan"
	"thalweg/cpu/internal/kernel"
	"thalweg/cpu/internal/native"
	"thalweg/cpu/internal/portable"
	"thalweg/internal/usage"
)

// InstructionSet is a family of kernels.
type InstructionSet string

// The instruction sets, best first.
const (
	// AVX512 uses the BF16 extension where the processor has it.
	AVX512 InstructionSet = "avx512"
	// AVX512F is AVX-512 without BF16.
	AVX512F InstructionSet = "avx512f"
	// AVX2 needs FMA as well.
	AVX2 InstructionSet = "avx2"
	// Portable is plain Go.
	Portable InstructionSet = "portable"
)

// InstructionSets lists those that this machine runs, best first.
func InstructionSets() (sets []InstructionSet) {
	x := cpu.X86
	if runtime.GOARCH != "amd64" {
		return []InstructionSet{Portable}
	}
	if x.HasAVX512F && x.HasAVX512VL && x.HasAVX512BW && x.HasAVX512DQ {
		sets = append(sets, AVX512, AVX512F)
	}
	if x.HasAVX2 && x.HasFMA {
		sets = append(sets, AVX2)
	}
	return append(sets, Portable)
}

// Best is the best instruction set that this machine runs and $TRAIN_CPU allows.
func Best() (InstructionSet, error) {
	// An Arm processor runs the portable kernels, so "neon" caps nothing more.
	ranking, limit := []InstructionSet{AVX512, AVX512F, AVX2, "neon", Portable}, InstructionSet(os.Getenv("TRAIN_CPU"))
	if limit != "" && !slices.Contains(ranking, limit) {
		return "", usage.Errorf("TRAIN_CPU=%q is not one of %v", limit, ranking)
	}
	sets := slices.DeleteFunc(InstructionSets(), func(s InstructionSet) bool {
		return slices.Index(ranking, s) < slices.Index(ranking, limit)
	})
	return sets[0], nil
}

// Supports reports whether the instruction set computes in a precision on this machine.
func (s InstructionSet) Supports(precision autograd.Precision) bool {
	if precision == autograd.BF16 {
		return s == AVX512 && cpu.X86.HasAVX512BF16
	}
	return precision == autograd.F32 || precision == autograd.F64
}

func (s InstructionSet) generator(float plan.Type) kernel.Generator {
	if s == Portable {
		return portable.Generator{Float: float}
	}
	return native.New(s != AVX2, float)
}
