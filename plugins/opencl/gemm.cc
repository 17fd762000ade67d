#include "plugins/portable/gemm.h"

#include "plugins/opencl/runtime.h"
#include "plugins/portable/items/product.h"
#include "plugins/portable/launch.h"
#include "plugins/portable/walk.h"

// After runtime.h, which chooses OpenCL's version.
#include <clblast.h>

namespace skiff::phi::portable {
namespace {

// In multiplications. Up to here a product has too few tiles to fill a device, and a model that
// has no larger one is spared the wait while CLBlast compiles its kernels.
constexpr int64_t kLargestSmallProduct = 1 << 21;

// The whole batch in one launch.
template <typename T>
void MultiplyByItems(const CustomContext& dev_ctx, const GemmSizes& sizes, T alpha,
                     const Matrices<T>& a, const Matrices<T>& b, T* c) {
  const auto [batch, m, n, k] = sizes;
  const Walk walk = MakeWalk({batch, m, n}, {{a.batch_stride, a.transposed ? 1 : a.row_stride, 0},
                                             {b.batch_stride, 0, b.transposed ? b.row_stride : 1}});
  Launch<Product<T>>(dev_ctx, batch * m * n,
                     {.walk = walk,
                      .depth = ToIndex(k),
                      .a_step = ToIndex(a.transposed ? a.row_stride : 1),
                      .b_step = ToIndex(b.transposed ? 1 : b.row_stride),
                      .alpha = static_cast<float>(alpha)},  // It comes from a float attribute.
                     a.data, b.data, c);
}

struct Operand {
  cl::Buffer buffer;
  size_t offset;  // In elements.
};

Operand Find(const float* matrix, int64_t size) {
  const auto [buffer, bytes] = opencl::Resolve(matrix);
  const size_t offset = bytes / sizeof(float);
  ToIndex(static_cast<int64_t>(offset) + size);  // CLBlast counts in int, from the buffer's start.
  return {buffer, offset};
}

clblast::Transpose TransposeOf(const Matrices<float>& matrices) {
  return matrices.transposed ? clblast::Transpose::kYes : clblast::Transpose::kNo;
}

}  // namespace

// One call for each product. CLBlast's batched routine refuses a stride of 0, and PoCL would take
// twice as long to compile it. For a large product CLBlast makes a temporary buffer, which OpenCL
// frees when the product has ended.
template <>
void Gemm(const CustomContext& dev_ctx, const GemmSizes& sizes, float alpha,
          const Matrices<float>& a, const Matrices<float>& b, float* c) {
  const auto [batch, m, n, k] = sizes;
  if (m * n * k <= kLargestSmallProduct) return MultiplyByItems(dev_ctx, sizes, alpha, a, b, c);
  SkiffStream* stream = dev_ctx.stream().handle();
  cl_command_queue queue = stream->queue()();
  for (int64_t i = 0; i < batch; ++i) {
    const Operand left = Find(a.data + i * a.batch_stride, (a.transposed ? k : m) * a.row_stride);
    const Operand right = Find(b.data + i * b.batch_stride, (b.transposed ? n : k) * b.row_stride);
    const Operand result = Find(c + i * m * n, m * n);
    cl::Event product;
    const clblast::StatusCode status =
        clblast::Gemm(clblast::Layout::kRowMajor, TransposeOf(a), TransposeOf(b), m, n, k, alpha,
                      left.buffer(), left.offset, a.row_stride, right.buffer(), right.offset,
                      b.row_stride, 0.0F, result.buffer(), result.offset, n, &queue, &product());
    PADDLE_ENFORCE_EQ(
        status, clblast::StatusCode::kSuccess,
        errors::External("CLBlast's Gemm: %s", opencl::Explain(static_cast<int>(status))));
    opencl::Checked([&] { stream->Track(product); });
  }
}

// CLBlast would compile all of its kernels again, which is too dear for a rare dtype.
template <>
void Gemm(const CustomContext& dev_ctx, const GemmSizes& sizes, double alpha,
          const Matrices<double>& a, const Matrices<double>& b, double* c) {
  MultiplyByItems(dev_ctx, sizes, alpha, a, b, c);
}

// CLBlast has no epilogues.
bool TryGemmWithEpilogue(const CustomContext& /*dev_ctx*/, const GemmSizes& /*sizes*/,
                         const Matrices<float>& /*a*/, const Matrices<float>& /*b*/,
                         const float* /*bias*/, const float* /*residual*/,
                         const Epilogue& /*epilogue*/, float* /*c*/) {
  return false;
}

}  // namespace skiff::phi::portable
