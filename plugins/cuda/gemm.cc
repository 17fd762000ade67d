// Matrix products on cuBLASLt: the portable kernels' Gemm, with and without an epilogue.

#include "plugins/portable/gemm.h"

#include "plugins/cuda/conventions.h"
#include "plugins/cuda/stream.h"
#include "plugins/portable/launch.h"

namespace skiff::cuda {
namespace {

using namespace phi;
using namespace phi::portable;

constexpr uint64_t kMostWorkspace = uint64_t{32} << 20;
// Some algorithms lay the batch along a dimension of the grid, which ends here.
constexpr int64_t kLongestBatch = 65535;

template <typename T>
constexpr cudaDataType kElementType = std::is_same_v<T, float> ? CUDA_R_32F : CUDA_R_64F;
// Only CUBLAS_COMPUTE_32F_FAST_TF32 and its kin would round the operands.
template <typename T>
constexpr cublasComputeType_t kComputeType =
    std::is_same_v<T, float> ? CUBLAS_COMPUTE_32F : CUBLAS_COMPUTE_64F;

// cuBLASLt checks only the size of a value, so each call names the type that its manual gives.
template <typename Value>
void Set(cublasLtMatrixLayout_t layout, cublasLtMatrixLayoutAttribute_t name,
         std::type_identity_t<Value> value) {
  SKIFF_CUDA_CALL(cublasLtMatrixLayoutSetAttribute, layout, name, &value, sizeof(value));
}
template <typename Value>
void Set(cublasLtMatmulDesc_t product, cublasLtMatmulDescAttributes_t name,
         std::type_identity_t<Value> value) {
  SKIFF_CUDA_CALL(cublasLtMatmulDescSetAttribute, product, name, &value, sizeof(value));
}
template <typename Value>
void Set(cublasLtMatmulPreference_t preference, cublasLtMatmulPreferenceAttributes_t name,
         std::type_identity_t<Value> value) {
  SKIFF_CUDA_CALL(cublasLtMatmulPreferenceSetAttribute, preference, name, &value, sizeof(value));
}

// One call of cuBLASLt. Its descriptors lie in the object, so it allocates nothing. The algorithm
// is looked up for each call, since it depends on addresses; cuBLASLt keeps a cache of bounded
// size.
template <typename T>
class Product {
 public:
  Product(const GemmSizes& sizes, const Matrices<T>& a, const Matrices<T>& b, T* c) : result_(c) {
    const auto [left, right, result] = ToColumnMajor(sizes, a, b, c);
    left_ = left.data;
    right_ = right.data;
    Describe(left, sizes.batch, &left_layout_);
    Describe(right, sizes.batch, &right_layout_);
    Describe(result, sizes.batch, &result_layout_);
    SKIFF_CUDA_CALL(cublasLtMatmulDescInit, &desc_, kComputeType<T>, kElementType<T>);
    Set<int32_t>(&desc_, CUBLASLT_MATMUL_DESC_TRANSA, left.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
    Set<int32_t>(&desc_, CUBLASLT_MATMUL_DESC_TRANSB, right.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
  }

  // The result becomes activation(product + bias + residual). Either may be null, and the residual
  // may be the result.
  void SetEpilogue(const T* bias, const T* residual, int activation) {
    uint32_t flags = activation == kRelu       ? CUBLASLT_EPILOGUE_RELU
                     : activation == kGeluTanh ? CUBLASLT_EPILOGUE_GELU
                                               : 0;
    if (bias != nullptr) {
      flags |= CUBLASLT_EPILOGUE_BIAS;
      Set<const void*>(&desc_, CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
    }
    if (flags != 0) Set<uint32_t>(&desc_, CUBLASLT_MATMUL_DESC_EPILOGUE, flags);
    residual_ = residual;
  }

  // False, with nothing queued, if cuBLASLt has no algorithm for it.
  bool TryRun(const CustomContext& dev_ctx, T alpha) {
    SkiffStream& stream = StreamOf(dev_ctx);
    const DeviceScope scope(stream.device());
    // With a beta of 0, the addend is not read.
    const T beta = residual_ != nullptr ? 1 : 0;
    const T* addend = residual_ != nullptr ? residual_ : result_;

    cublasLtMatmulPreferenceOpaque_t wishes;
    SKIFF_CUDA_CALL(cublasLtMatmulPreferenceInit, &wishes);
    Set<uint64_t>(&wishes, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kMostWorkspace);
    Set<uint32_t>(&wishes, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, AlignmentOf(left_));
    Set<uint32_t>(&wishes, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, AlignmentOf(right_));
    Set<uint32_t>(&wishes, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, AlignmentOf(addend));
    Set<uint32_t>(&wishes, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, AlignmentOf(result_));
    cublasLtMatmulHeuristicResult_t best{};
    int found = 0;
    const cublasStatus_t status =
        cublasLtMatmulAlgoGetHeuristic(stream.cublas(), &desc_, &left_layout_, &right_layout_,
                                       &result_layout_, &result_layout_, &wishes, 1, &best, &found);
    if (status == CUBLAS_STATUS_NOT_SUPPORTED) return false;
    Check("cublasLtMatmulAlgoGetHeuristic", status);
    if (found == 0) return false;

    ScratchGuard scratch(dev_ctx);
    SKIFF_CUDA_CALL(cublasLtMatmul, stream.cublas(), &desc_, &alpha, left_, &left_layout_, right_,
                    &right_layout_, &beta, addend, &result_layout_, result_, &result_layout_,
                    &best.algo, TakeWorkspace(scratch, best.workspaceSize), best.workspaceSize,
                    stream.queue());
    return true;
  }

 private:
  static void Describe(const ColumnMajor<T>& x, int64_t batch, cublasLtMatrixLayout_t layout) {
    SKIFF_CUDA_CALL(cublasLtMatrixLayoutInit, layout, kElementType<T>, x.rows, x.columns,
                    x.column_stride);
    if (batch == 1) return;
    Set<int32_t>(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, ToIndex(batch));
    Set<int64_t>(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, x.batch_stride);
  }

  const T* left_;
  const T* right_;
  const T* residual_ = nullptr;
  T* result_;
  cublasLtMatrixLayoutOpaque_t left_layout_;
  cublasLtMatrixLayoutOpaque_t right_layout_;
  cublasLtMatrixLayoutOpaque_t result_layout_;
  cublasLtMatmulDescOpaque_t desc_;
};

}  // namespace
}  // namespace skiff::cuda

namespace skiff::phi::portable {

template <typename T>
void Gemm(const CustomContext& dev_ctx, const GemmSizes& sizes, T alpha, const Matrices<T>& a,
          const Matrices<T>& b, T* c) {
  for (int64_t first = 0; first < sizes.batch; first += cuda::kLongestBatch) {
    const auto from_first = [&](Matrices<T> x) {
      x.data += first * x.batch_stride;
      return x;
    };
    GemmSizes part = sizes;
    part.batch = std::min(cuda::kLongestBatch, sizes.batch - first);
    cuda::Product<T> product(part, from_first(a), from_first(b), c + first * sizes.m * sizes.n);
    PADDLE_ENFORCE(product.TryRun(dev_ctx, alpha),
                   errors::Unimplemented("cuBLASLt has no algorithm for [%d, %d] times [%d, %d]",
                                         sizes.m, sizes.k, sizes.k, sizes.n));
  }
}

template void Gemm(const CustomContext&, const GemmSizes&, float, const Matrices<float>&,
                   const Matrices<float>&, float*);
template void Gemm(const CustomContext&, const GemmSizes&, double, const Matrices<double>&,
                   const Matrices<double>&, double*);

bool TryGemmWithEpilogue(const CustomContext& dev_ctx, const GemmSizes& sizes,
                         const Matrices<float>& a, const Matrices<float>& b, const float* bias,
                         const float* residual, const Epilogue& epilogue, float* c) {
  if (!cuda::CublasCanFinish({epilogue, bias != nullptr, /*residual_broadcasts=*/false})) {
    return false;
  }
  cuda::Product<float> product(sizes, a, b, c);
  product.SetEpilogue(bias, residual, epilogue.activation);
  return product.TryRun(dev_ctx, 1);
}

}  // namespace skiff::phi::portable
