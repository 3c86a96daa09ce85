package cpu

import (
	"os"
	"runtime"
	"slices"

	"golang.org/x/sys/cpu"

	"thalweg/autograd"
	"thalweg/autograd/plan"
	"thalweg/cpu/internal/arm"
	"thalweg/cpu/internal/kernel"
	"thalweg/cpu/internal/native"
	"thalweg/cpu/internal/portable"
	"thalweg/cpu/internal/x86"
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
	// NEON is 64-bit Arm's.
	NEON InstructionSet = "neon"
	// Portable is plain Go.
	Portable InstructionSet = "portable"
)

// InstructionSets lists those that this machine runs, best first.
func InstructionSets() (sets []InstructionSet) {
	x := cpu.X86
	switch runtime.GOARCH {
	case "amd64":
	case "arm64":
		return []InstructionSet{NEON, Portable}
	default:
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
	ranking, limit := []InstructionSet{AVX512, AVX512F, AVX2, NEON, Portable}, InstructionSet(os.Getenv("TRAIN_CPU"))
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

// narrow reports whether a row of a register tile is a single cache line.
func (s InstructionSet) narrow() bool { return s == AVX2 || s == NEON }

func (s InstructionSet) generator(float plan.Type) kernel.Generator {
	switch s {
	case Portable:
		return portable.Generator{Float: float}
	case NEON:
		return native.New(arm.NEON, float)
	case AVX2:
		return native.New(x86.AVX2, float)
	}
	return native.New(x86.AVX512, float)
}
