// cuBLASLt's stand-in: column-major products, and the refusals that its manual lists.
#include "driver.h"

// Attributes holds the values of those attributes that the stand-in knows, and their sizes.
struct Attributes {
  struct Value { size_t bytes; u64 bits; };
  std::map<int, Value> values;

  u64 operator[](int attribute) const { return values.at(attribute).bits; }
  void set(int attribute, const void* from, size_t bytes) {
    require(values.count(attribute), CUBLAS_STATUS_INVALID_VALUE, "the host driver lacks the attribute");
    require(from && bytes == values[attribute].bytes, CUBLAS_STATUS_INVALID_VALUE, "the attribute has another size");
    memcpy(&values[attribute].bits, from, bytes);
  }
};

static size_t bytesOf(cudaDataType type) { return type == CUDA_R_64F ? 8 : type == CUDA_R_32F ? 4 : type == CUDA_R_16F || type == CUDA_R_16BF ? 2 : 0; }

struct Layout : Attributes {
  cudaDataType type;
  int64_t rows, cols, stride;

  int64_t batch() const { return int((*this)[CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT]); }
  int64_t batchBytes() const { return (*this)[CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET] * bytesOf(type); }
  size_t extent() const { return (batch() - 1) * batchBytes() + ((cols - 1) * stride + rows) * bytesOf(type); }
};

struct Operation : Attributes {
  cublasComputeType_t compute;
  cudaDataType scale;
};

struct cublasLtContext { const Device* device; };

static Handles<cublasLtContext, CUBLAS_STATUS_NOT_INITIALIZED> libraries;
static Handles<Layout, CUBLAS_STATUS_INVALID_VALUE> layouts;
static Handles<Operation, CUBLAS_STATUS_INVALID_VALUE> operations;
static Handles<Attributes, CUBLAS_STATUS_INVALID_VALUE> preferences;

template <class Body> static cublasStatus_t blas(Body body) { return call<cublasStatus_t>(body); }

size_t cublasLtGetVersion() { return 0; }
const char* cublasLtGetStatusName(cublasStatus_t) { return lastReason.c_str(); }
cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) { return blas([&] { forbidInCapture(), *handle = libraries.add({&current()}); }); }
cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) { return blas([&] { forbidInCapture(), libraries.remove(handle); }); }

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* to, cublasComputeType_t compute, cudaDataType_t scale) {
  const Attributes defaults = {{{CUBLASLT_MATMUL_DESC_TRANSA, {4, CUBLAS_OP_N}}, {CUBLASLT_MATMUL_DESC_TRANSB, {4, CUBLAS_OP_N}},
                                {CUBLASLT_MATMUL_DESC_EPILOGUE, {4, CUBLASLT_EPILOGUE_DEFAULT}}, {CUBLASLT_MATMUL_DESC_BIAS_POINTER, {8, 0}}}};
  return blas([&] { *to = (cublasLtMatmulDesc_t)operations.add({defaults, compute, scale}); });
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* to, cudaDataType type, uint64_t rows, uint64_t cols, int64_t stride) {
  const Attributes defaults = {{{CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, {4, 1}}, {CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, {8, 0}}}};
  return blas([&] { *to = (cublasLtMatrixLayout_t)layouts.add({defaults, type, int64_t(rows), int64_t(cols), stride}); });
}

static const int alignmentOf[] = {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
                                  CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES};

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* to) {
  Attributes defaults = {{{CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, {8, 0}}, {CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, {4, CUBLASLT_REDUCTION_SCHEME_MASK}}}};
  for (int attribute : alignmentOf) defaults.values[attribute] = {4, 256};
  return blas([&] { *to = (cublasLtMatmulPreference_t)preferences.add(defaults); });
}

#define DESCRIPTOR(Name, Attribute, handles) \
  cublasStatus_t Name##SetAttribute(Name##_t of, Attribute attribute, const void* value, size_t bytes) { \
    return blas([&] { handles[of].set(attribute, value, bytes); }); \
  } \
  cublasStatus_t Name##Destroy(Name##_t of) { return blas([&] { handles.remove(of); }); }
DESCRIPTOR(cublasLtMatmulDesc, cublasLtMatmulDescAttributes_t, operations)
DESCRIPTOR(cublasLtMatrixLayout, cublasLtMatrixLayoutAttribute_t, layouts)
DESCRIPTOR(cublasLtMatmulPreference, cublasLtMatmulPreferenceAttributes_t, preferences)
#undef DESCRIPTOR

// An Algorithm needs all the workspace and alignment that the preference offered.
struct Algorithm {
  u64 signature, workspace, alignments[4], unused[2];
  static constexpr u64 ours = 0x686f7374;
};

// A Problem is a product whose descriptors agree.
struct Problem {
  Layout a, b, c, d;
  bool flipA, flipB, biased;
  u64 bias;
  int64_t depth;

  Problem(cublasLtHandle_t handle, const void* operation, const void* first, const void* second, const void* addend, const void* result)
      : a(layouts[first]), b(layouts[second]), c(layouts[addend]), d(layouts[result]) {
    const Operation& op = operations[operation];
    const u64 epilogue = op[CUBLASLT_MATMUL_DESC_EPILOGUE];
    flipA = op[CUBLASLT_MATMUL_DESC_TRANSA] == CUBLAS_OP_T, flipB = op[CUBLASLT_MATMUL_DESC_TRANSB] == CUBLAS_OP_T;
    biased = epilogue == CUBLASLT_EPILOGUE_BIAS, bias = op[CUBLASLT_MATMUL_DESC_BIAS_POINTER], depth = flipA ? a.rows : a.cols;
    const bool wide = a.type == CUDA_R_64F;
    const int invalid = CUBLAS_STATUS_INVALID_VALUE, unsupported = CUBLAS_STATUS_NOT_SUPPORTED;
    require(libraries[handle].device == &current(), invalid, "the handle belongs to another context");
    for (const Layout* m : {&a, &b, &c, &d})
      require(m->rows > 0 && m->cols > 0 && m->stride >= m->rows && m->batch() == d.batch(), invalid, "a layout is impossible");
    require((flipA ? a.cols : a.rows) == d.rows && (flipB ? b.rows : b.cols) == d.cols && (flipB ? b.cols : b.rows) == depth &&
            c.rows == d.rows && c.cols == d.cols, invalid, "the sizes do not agree");
    require(bytesOf(a.type) && a.type == b.type && c.type == d.type && (d.type == a.type || (bytesOf(a.type) == 2 && d.type == CUDA_R_32F)) &&
            op.compute == (wide ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F) && op.scale == (wide ? CUDA_R_64F : CUDA_R_32F), unsupported, "the types");
    require(a.type != CUDA_R_16BF || current().capability >= 80, unsupported, "bf16 needs sm_80");
    require(biased ? bias && bias % 16 == 0 : epilogue == CUBLASLT_EPILOGUE_DEFAULT, unsupported, "the epilogue");
    require(d.batch() == 1 || d.batchBytes() != 0, unsupported, "the results of a batch overlap");
  }

  template <class Real> static Real get(cudaDataType type, const char* from, int64_t i) {
    if (type == CUDA_R_64F) return ((const double*)from)[i];
    if (type == CUDA_R_32F) return ((const float*)from)[i];
    return type == CUDA_R_16F ? fromF16(((const unsigned short*)from)[i]) : fromBf16(((const unsigned short*)from)[i]);
  }

  static void put(cudaDataType type, char* to, int64_t i, double x) {
    if (type == CUDA_R_64F) ((double*)to)[i] = x;
    else if (type == CUDA_R_32F) ((float*)to)[i] = x;
    else ((unsigned short*)to)[i] = type == CUDA_R_16F ? host_to_f16(x) : host_to_bf16(x);
  }

  template <class Real> void multiply(Real alpha, const char* as, const char* bs, Real beta, const char* cs, char* ds) const {
    std::vector<Real> left(d.rows * depth), sums(d.rows);
    for (int64_t i = 0; i < d.batch(); i++, as += a.batchBytes(), bs += b.batchBytes(), cs += c.batchBytes(), ds += d.batchBytes()) {
      for (int64_t k = 0; k < depth; k++)
        for (int64_t m = 0; m < d.rows; m++) left[k * d.rows + m] = get<Real>(a.type, as, flipA ? m * a.stride + k : k * a.stride + m);
      for (int64_t n = 0; n < d.cols; n++) {
        std::fill(sums.begin(), sums.end(), 0);
        for (int64_t k = 0; k < depth; k++) {
          const Real right = get<Real>(b.type, bs, flipB ? k * b.stride + n : n * b.stride + k);
          for (int64_t m = 0; m < d.rows; m++) sums[m] += left[k * d.rows + m] * right;
        }
        for (int64_t m = 0; m < d.rows; m++)
          put(d.type, ds, n * d.stride + m,
              alpha * sums[m] + (beta != 0 ? beta * get<Real>(c.type, cs, n * c.stride + m) : 0) + (biased ? get<Real>(d.type, (char*)bias, m) : 0));
      }
    }
  }
};

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d, cublasLtMatmulPreference_t preference, int wanted,
                                              cublasLtMatmulHeuristicResult_t* results, int* found) {
  return blas([&] {
    require(wanted > 0, CUBLAS_STATUS_INVALID_VALUE, "no algorithm was asked for");
    Problem(handle, operation, a, b, c, d);
    Algorithm algorithm = {Algorithm::ours, preferences[preference][CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES], {}, {}};
    for (int i = 0; i < 4; i++) algorithm.alignments[i] = preferences[preference][alignmentOf[i]];
    *results = {__builtin_bit_cast(cublasLtMatmulAlgo_t, algorithm), algorithm.workspace, CUBLAS_STATUS_SUCCESS, 1, {}}, *found = 1;
  });
}

static Algorithm chosen(const cublasLtMatmulAlgo_t* algo) {
  require(algo && algo->data[0] == Algorithm::ours, CUBLAS_STATUS_INVALID_VALUE, "the algorithm did not come from this library");
  return __builtin_bit_cast(Algorithm, *algo);
}

cublasStatus_t cublasLtMatmulAlgoCheck(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                       cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d, const cublasLtMatmulAlgo_t* algo, cublasLtMatmulHeuristicResult_t* result) {
  return blas([&] { Problem(handle, operation, a, b, c, d), result->workspaceSize = chosen(algo).workspace; });
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, const void* alpha, const void* a, cublasLtMatrixLayout_t aLayout,
                              const void* b, cublasLtMatrixLayout_t bLayout, const void* beta, const void* c, cublasLtMatrixLayout_t cLayout, void* d,
                              cublasLtMatrixLayout_t dLayout, const cublasLtMatmulAlgo_t* algo, void* workspace, size_t workspaceBytes, cudaStream_t stream) {
  return blas([&] {
    const Problem p(handle, operation, aLayout, bLayout, cLayout, dLayout);
    const Algorithm algorithm = chosen(algo);
    const Allocations& memory = current().allocations;
    require(workspaceBytes >= algorithm.workspace && u64(workspace) % 256 == 0 && (!workspaceBytes || memory.hold(u64(workspace), workspaceBytes)),
            CUBLAS_STATUS_INVALID_VALUE, "the workspace is too small, or not aligned to 256 bytes");
    const std::pair<const void*, const Layout*> operands[] = {{a, &p.a}, {b, &p.b}, {c, &p.c}, {d, &p.d}};
    for (int i = 0; i < 4; i++) {
      const auto [start, layout] = operands[i];
      require((u64(start) | (p.d.batch() > 1 ? layout->batchBytes() : 0)) % algorithm.alignments[i] == 0, CUBLAS_STATUS_NOT_SUPPORTED, "the alignment");
      require(memory.hold(u64(start), layout->extent()), CUBLAS_STATUS_EXECUTION_FAILED, "a matrix reaches outside its allocation");
    }
    require(!p.biased || memory.hold(p.bias, p.d.rows * bytesOf(p.d.type)), CUBLAS_STATUS_EXECUTION_FAILED, "the bias reaches outside its allocation");
    require(d != a && d != b, CUBLAS_STATUS_EXECUTION_FAILED, "the result overwrites a factor");
    auto start = [&](auto alpha, auto beta) { enqueue(stream, [=] { p.multiply(alpha, (char*)a, (char*)b, beta, (char*)c, (char*)d); }); };
    try {
      p.a.type == CUDA_R_64F ? start(*(double*)alpha, *(double*)beta) : start(*(float*)alpha, *(float*)beta);
    } catch (const Refusal& refusal) {
      throw Refusal{CUBLAS_STATUS_EXECUTION_FAILED, refusal.reason};
    }
  });
}
