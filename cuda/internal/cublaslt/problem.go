package cublaslt

import (
	"errors"
	"fmt"
	"math"
	"math/bits"

	"thalweg/cuda/internal/driver"
)

// A Type is the type of a matrix's elements.
type Type string

// The types.
const (
	Float16  Type = "f16"
	BFloat16 Type = "bf16"
	Float32  Type = "f32"
	Float64  Type = "f64"
)

var types = map[Type]struct {
	code  int32
	bytes int
}{Float16: {realFloat16, 2}, BFloat16: {realBFloat16, 2}, Float32: {realFloat32, 4}, Float64: {realFloat64, 8}}

// A Matrix says how an operand lies in memory.
type Matrix struct {
	Transposed  bool // it is stored column by column
	Stride      int  // elements from one stored row, or column, to the next
	BatchStride int  // elements from one matrix to the next; 0 repeats one
	Alignment   int  // bytes that divide its address; see [Alignment]
}

// A Problem is the shape of D[M, N] = alpha A[M, K] B[K, N] + beta C + bias[N],
// for each of Batch matrices. C lies as D does, and the bias has D's type.
type Problem struct {
	M, N, K, Batch int
	Input, Output  Type // Output is Input, or Float32 for a 16-bit Input
	A, B, D        Matrix
	Bias           bool // only if Batch is 1
}

const (
	bestAlignment = 256
	biasAlignment = 16
)

// Alignment returns the largest useful power of two that divides an address.
func Alignment(p driver.Pointer) int { return 1 << bits.TrailingZeros64(uint64(p)|bestAlignment) }

func (p Problem) validate() error {
	in, out := types[p.Input].bytes, types[p.Output].bytes
	switch {
	case in == 0 || p.Output != p.Input && (in != 2 || p.Output != Float32):
		return fmt.Errorf("%q cannot be multiplied into %q", p.Input, p.Output)
	case min(p.M, p.N, p.K, p.Batch) < 1:
		return errors.New("a size is below 1")
	case p.A.Alignment < in || p.B.Alignment < in || p.D.Alignment < out:
		return errors.New("an alignment is below the size of an element")
	case p.D.Transposed || p.Bias && p.Batch > 1:
		return fmt.Errorf("a transposed result, or a bias on a batch: %w", ErrUnsupported)
	case max(p.M, p.N, p.K, p.A.Stride, p.B.Stride, p.D.Stride) > math.MaxInt32 || p.Batch > math.MaxUint16:
		return fmt.Errorf("a size is too large: %w", ErrUnsupported)
	}
	return nil
}

// alignment returns the bytes that divide the address of every matrix in a
// batch. The library allows for the stride within a matrix by itself.
func (m Matrix) alignment(element Type, batch int) uint32 {
	address := m.Alignment
	if batch > 1 {
		address |= m.BatchStride * types[element].bytes
	}
	return uint32(Alignment(driver.Pointer(address)))
}

// A description is a Problem in the library's terms. Making one needs no GPU.
type description struct {
	operation, preference object
	first, second, result object // the layouts of B, A and D
}

// describe leaves what it made in d even if it fails, for d.destroy.
func (d *description) describe(api *functions, p Problem) error {
	compute, scale := int32(computeFloat32), int32(realFloat32)
	if p.Input == Float64 {
		compute, scale = computeFloat64, realFloat64
	}
	if err := errors.Join(
		api.check("cublasLtMatmulDescCreate", api.NewDescriptor(&d.operation, compute, scale)),
		api.check("cublasLtMatmulPreferenceCreate", api.NewPreference(&d.preference)),
		newLayout(api, &d.first, p.B, p.Input, p.K, p.N, p.Batch),
		newLayout(api, &d.second, p.A, p.Input, p.M, p.K, p.Batch),
		newLayout(api, &d.result, p.D, p.Output, p.M, p.N, p.Batch),
	); err != nil {
		return err
	}
	errs := []error{
		set(api, api.SetPreference, d.preference, preferWorkspace, uint64(WorkspaceBytes)),
		// The other ways to split a sum keep its parts in the output's type.
		set(api, api.SetPreference, d.preference, preferReduction, uint32(reduceComputeType)),
		set(api, api.SetPreference, d.preference, preferAlignmentA, p.B.alignment(p.Input, p.Batch)),
		set(api, api.SetPreference, d.preference, preferAlignmentB, p.A.alignment(p.Input, p.Batch)),
		set(api, api.SetPreference, d.preference, preferAlignmentC, p.D.alignment(p.Output, p.Batch)),
		set(api, api.SetPreference, d.preference, preferAlignmentD, p.D.alignment(p.Output, p.Batch)),
	}
	if p.B.Transposed {
		errs = append(errs, set(api, api.SetDescriptor, d.operation, descriptorTransposeA, int32(operationTranspose)))
	}
	if p.A.Transposed {
		errs = append(errs, set(api, api.SetDescriptor, d.operation, descriptorTransposeB, int32(operationTranspose)))
	}
	if p.Bias {
		// The choice of algorithm looks at this address for its alignment, and does not follow it.
		errs = append(errs,
			set(api, api.SetDescriptor, d.operation, descriptorEpilogue, uint32(epilogueBias)),
			set(api, api.SetDescriptor, d.operation, descriptorBias, uint64(biasAlignment)))
	}
	return errors.Join(errs...)
}

func newLayout(api *functions, layout *object, m Matrix, element Type, rows, columns, batch int) error {
	if m.Transposed {
		rows, columns = columns, rows
	}
	if rows == 1 {
		m.Stride = max(m.Stride, columns) // it is never used, but it is checked
	}
	if m.Stride < columns || m.BatchStride < 0 {
		return fmt.Errorf("rows that overlap or run backwards: %w", ErrUnsupported)
	}
	s := api.NewLayout(layout, types[element].code, uint64(columns), uint64(rows), int64(m.Stride))
	if s != success || batch == 1 {
		return api.check("cublasLtMatrixLayoutCreate", s)
	}
	return errors.Join(
		set(api, api.SetLayout, *layout, layoutBatchCount, int32(batch)),
		set(api, api.SetLayout, *layout, layoutBatchStride, int64(m.BatchStride)))
}

func (d *description) destroy(api *functions) error {
	var errs []error
	destroy := func(o object, with func(object) status) {
		if o != 0 {
			errs = append(errs, api.check("destroying a cuBLASLt descriptor", with(o)))
		}
	}
	destroy(d.operation, api.DestroyDescriptor)
	destroy(d.preference, api.DestroyPreference)
	for _, layout := range []object{d.first, d.second, d.result} {
		destroy(layout, api.DestroyLayout)
	}
	*d = description{}
	return errors.Join(errs...)
}
