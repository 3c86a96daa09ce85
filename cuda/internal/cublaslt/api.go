package cublaslt

import (
	"errors"
	"fmt"
	"sync"
	"unsafe"

	"thalweg/cuda/internal/library"
)

// ErrUnsupported is the error of a problem that cuBLASLt has no algorithm for on this card.
var ErrUnsupported = errors.New("cuBLASLt has no algorithm for it")

// A status is a cublasStatus_t.
type status int32

// An object is a handle or a descriptor of the library.
type object uintptr

// A test holds each of these to the name beside it in NVIDIA's header.
const (
	success      status = 0  // CUBLAS_STATUS_SUCCESS
	archMismatch status = 8  // CUBLAS_STATUS_ARCH_MISMATCH
	notSupported status = 15 // CUBLAS_STATUS_NOT_SUPPORTED

	realFloat32  = 0  // CUDA_R_32F
	realFloat64  = 1  // CUDA_R_64F
	realFloat16  = 2  // CUDA_R_16F
	realBFloat16 = 14 // CUDA_R_16BF

	computeFloat32 = 68 // CUBLAS_COMPUTE_32F
	computeFloat64 = 70 // CUBLAS_COMPUTE_64F

	operationTranspose = 1 // CUBLAS_OP_T
	epilogueBias       = 4 // CUBLASLT_EPILOGUE_BIAS
	reduceComputeType  = 2 // CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE

	descriptorTransposeA = 3 // CUBLASLT_MATMUL_DESC_TRANSA
	descriptorTransposeB = 4 // CUBLASLT_MATMUL_DESC_TRANSB
	descriptorEpilogue   = 7 // CUBLASLT_MATMUL_DESC_EPILOGUE
	descriptorBias       = 8 // CUBLASLT_MATMUL_DESC_BIAS_POINTER

	layoutBatchCount  = 5 // CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT
	layoutBatchStride = 6 // CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET

	preferWorkspace  = 1 // CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES
	preferReduction  = 3 // CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK
	preferAlignmentA = 5 // CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES
	preferAlignmentB = 6 // CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES
	preferAlignmentC = 7 // CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES
	preferAlignmentD = 8 // CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES
)

// An algorithm is a cublasLtMatmulAlgo_t. It may be stored, for the same
// version of the library.
type algorithm [8]uint64

// A heuristic is a cublasLtMatmulHeuristicResult_t.
type heuristic struct {
	Algorithm algorithm `c:"algo"`
	Workspace uint64    `c:"workspaceSize"`
	State     status    `c:"state"`
	Waves     float32   `c:"wavesCount"`
	Reserved  [4]int32  `c:"reserved"`
}

type setter func(o object, attribute int32, value unsafe.Pointer, bytes uint64) status

type functions struct {
	Version    func() uint64               `symbol:"cublasLtGetVersion"`
	StatusName func(status) string         `symbol:"cublasLtGetStatusName"`
	Create     func(handle *object) status `symbol:"cublasLtCreate"`
	Destroy    func(handle object) status  `symbol:"cublasLtDestroy"`

	NewDescriptor     func(o *object, compute, scale int32) status `symbol:"cublasLtMatmulDescCreate"`
	SetDescriptor     setter                                       `symbol:"cublasLtMatmulDescSetAttribute"`
	DestroyDescriptor func(object) status                          `symbol:"cublasLtMatmulDescDestroy"`

	NewLayout     func(o *object, element int32, rows, columns uint64, stride int64) status `symbol:"cublasLtMatrixLayoutCreate"`
	SetLayout     setter                                                                    `symbol:"cublasLtMatrixLayoutSetAttribute"`
	DestroyLayout func(object) status                                                       `symbol:"cublasLtMatrixLayoutDestroy"`

	NewPreference     func(o *object) status `symbol:"cublasLtMatmulPreferenceCreate"`
	SetPreference     setter                 `symbol:"cublasLtMatmulPreferenceSetAttribute"`
	DestroyPreference func(object) status    `symbol:"cublasLtMatmulPreferenceDestroy"`

	Suggest func(handle, descriptor, a, b, c, d, preference object, wanted int32, results *heuristic, found *int32) status `symbol:"cublasLtMatmulAlgoGetHeuristic"`

	Check func(handle, descriptor, a, b, c, d object, algo *algorithm, result *heuristic) status `symbol:"cublasLtMatmulAlgoCheck"`

	Multiply func(handle, descriptor object, alpha unsafe.Pointer, a uintptr, aLayout object, b uintptr, bLayout object,
		beta unsafe.Pointer, c uintptr, cLayout object, d uintptr, dLayout object,
		algo *algorithm, workspace uintptr, workspaceBytes uint64, stream uintptr) status `symbol:"cublasLtMatmul"`
}

var load = sync.OnceValues(func() (*functions, error) {
	l, err := library.Toolkit("libcublasLt", "libcublas")
	if err != nil {
		return nil, err
	}
	api := new(functions)
	return api, l.Bind(api)
})

func (api *functions) check(call string, s status) error {
	switch s {
	case success:
		return nil
	case notSupported, archMismatch:
		return fmt.Errorf("%s: %w", call, ErrUnsupported)
	}
	return fmt.Errorf("%s: %s", call, api.StatusName(s))
}

// set sets an attribute. The library refuses a value of the wrong size.
func set[T int32 | uint32 | int64 | uint64](api *functions, to setter, o object, attribute int32, value T) error {
	if s := to(o, attribute, unsafe.Pointer(&value), uint64(unsafe.Sizeof(value))); s != success {
		return fmt.Errorf("setting cuBLASLt attribute %d to the %T %d: %s", attribute, value, value, api.StatusName(s))
	}
	return nil
}
