#include <optional>

#include "skiff/phi/infermeta/reshape.h"
#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/funcs/copy_axes.h"
#include "skiff/phi/kernels/funcs/strided_copy.h"
#include "skiff/phi/kernels/funcs/strided_loop.h"

namespace skiff::phi {
namespace {

// The strides with which the memory of `x`, which is not empty, is that of x reshaped to `dims`.
// There are none if one of those would span axes that are apart in memory.
std::optional<DDim> ReshapedStrides(const MetaTensor& x, const DDim& dims) {
  const funcs::StridedLoop<1> runs(x.dims(), {Strides(x)});
  DDim strides = DDim::Filled(dims.size(), 0);
  int run = 0;
  int64_t covered = 1;  // Of that run, by the axes so far.
  for (int axis = dims.size() - 1; axis >= 0; --axis) {
    if (dims[axis] == 1) continue;
    strides[axis] = runs.strides(run)[0] * covered;
    covered *= dims[axis];
    if (covered > runs.size(run)) return std::nullopt;
    if (covered == runs.size(run)) {
      ++run;
      covered = 1;
    }
  }
  return strides;
}

// A reshape, a transpose and perhaps another reshape, as one copy. Only a reshape that
// channels-last memory cannot express costs another, by way of row-major order.
void CopyPermuted(const CPUContext& dev_ctx, const DenseTensor& x, const DDim& reshaped,
                  const DDim& permutation, DenseTensor* out) {
  const int rank = reshaped.size();
  DDim transposed;
  for (int64_t axis : permutation) transposed.push_back(reshaped[axis]);
  const std::optional<DDim> x_strides = ReshapedStrides(x, reshaped);
  const std::optional<DDim> out_strides = ReshapedStrides(*out, transposed);
  const DDim from_strides = x_strides.value_or(RowMajorStrides(reshaped));
  const DDim to_strides = out_strides.value_or(RowMajorStrides(transposed));
  std::array<funcs::CopyAxis, DDim::kMaxRank> axes{};
  for (int i = 0; i < rank; ++i) {
    axes[i] = {transposed[i], from_strides[permutation[i]], to_strides[i]};
  }

  ScratchGuard scratch(dev_ctx);
  const auto bytes = static_cast<int64_t>(x.nbytes());
  const std::byte* from = x.bytes();
  if (!x_strides) {
    auto* row_major = scratch.Alloc<std::byte>(bytes);
    funcs::StridedCopy(dev_ctx, x.dims(), x.element_size(), from, Strides(x), row_major,
                       RowMajorStrides(x.dims()));
    from = row_major;
  }
  std::byte* to = out_strides ? dev_ctx.Alloc(out) : scratch.Alloc<std::byte>(bytes);
  funcs::CopyAxes(dev_ctx, std::span(axes).first(rank), x.element_size(), from, to);
  if (!out_strides) funcs::GatherStrided(dev_ctx, to, RowMajorStrides(out->dims()), out);
}

DDim ReshapedDims(const MetaTensor& x, const IntArray& shape) {
  MetaTensor reshaped;
  ReshapeInferMeta({x.dtype(), x.dims()}, shape, &reshaped, {});
  return reshaped.dims();
}

template <typename... OutShape>
void ReshapeTransposeKernel(const CPUContext& dev_ctx, const DenseTensor& x, const IntArray& shape,
                            const std::vector<int>& axes, OutShape... /*unused*/,
                            DenseTensor* out) {
  const DDim reshaped = ReshapedDims(x, shape);
  DDim permutation;
  for (int axis : axes) permutation.push_back(NormalizeAxis(axis, reshaped.size()));
  CopyPermuted(dev_ctx, x, reshaped, permutation, out);
}

void ShuffleGradKernel(const CPUContext& dev_ctx, const DenseTensor& x, const DenseTensor& out_grad,
                       const IntArray& shape, const std::vector<int>& axes, DenseTensor* x_grad) {
  const DDim reshaped = ReshapedDims(x, shape);
  DDim transposed;
  DDim inverse = reshaped;
  for (int axis : axes) {
    const int from = NormalizeAxis(axis, reshaped.size());
    inverse[from] = transposed.size();
    transposed.push_back(reshaped[from]);
  }
  CopyPermuted(dev_ctx, out_grad, transposed, inverse, x_grad);
}

}  // namespace

PD_REGISTER_KERNEL_FOR_ALL_DTYPE(fused_shuffle, CPU, ALL_LAYOUT,
                                 ReshapeTransposeKernel<const IntArray&>) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(fused_shuffle, CPU, NHWC,
                                 ReshapeTransposeKernel<const IntArray&>) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(fused_shuffle_grad, CPU, ALL_LAYOUT, ShuffleGradKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(fused_shuffle_grad, CPU, NHWC, ShuffleGradKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(fused_reshape_transpose, CPU, ALL_LAYOUT,
                                 ReshapeTransposeKernel<>) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(fused_reshape_transpose, CPU, NHWC, ReshapeTransposeKernel<>) {
  kernel->OutputAt(0).SetDataLayout(DataLayout::NCHW);
}

}  // namespace skiff::phi
