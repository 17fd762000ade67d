#include <algorithm>
#include <bit>

#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/cpu/simd/binary.h"
#include "skiff/phi/kernels/cpu/simd/upsample.h"

namespace skiff::phi::fused {
namespace {

// A row of a channels-last tensor, in which a size of 1 stretches.
const float* RowOf(const DenseTensor& tensor, int64_t image, int64_t y) {
  const DDim& dims = tensor.dims();
  const int64_t row = (dims[0] == 1 ? 0 : image) * dims[2] + (dims[2] == 1 ? 0 : y);
  return tensor.data<float>() + row * dims[3] * dims[1];
}

// Adds up, into `sums`, the rows of the window that lie over the output's row `y`.
void SumWindowRows(const DenseTensor& x, int64_t image, int64_t y, int shift, float* sums) {
  const int64_t width = x.dims()[3];
  const int64_t pixel_size = x.dims()[1];
  const int64_t third = pixel_size / 3;
  simd::Rows so_far{RowOf(x, image, y >> shift) + third, pixel_size, false};
  for (int64_t side : {-1, 1}) {
    if (y + side < 0 || y + side >= x.dims()[2] << shift) continue;
    const float* taps = RowOf(x, image, (y + side) >> shift) + (side + 1) * third;
    simd::Combine(simd::BinaryOp::kAdd, width, third, so_far, {taps, pixel_size, false}, sums);
    so_far = {sums, third, false};
  }
}

template <typename T, typename Context>
void FusedUpsampleKernel(const Context& dev_ctx, TensorList x, const DenseTensor* addend,
                         const DenseTensor* gate, const DenseTensor* /*like*/,
                         const std::vector<int>& scales, int window, DenseTensor* out) {
  const int64_t channels = out->dims()[1];
  const int64_t height = out->dims()[2];
  const int64_t width = out->dims()[3];
  T* result = dev_ctx.template Alloc<T>(out);
  const int64_t share = window == 1 ? 0 : RoundUp(width / 2 * window * channels, kAlignment);
  ScratchGuard scratch(dev_ctx);
  T* shares = scratch.Alloc<T>(share * dev_ctx.threads());

  const auto make_row = [&](int64_t image, int64_t y, T* sums) {
    simd::UpsampledRow row{width, channels, window};
    row.low_stride = window * channels;
    row.out = result + (image * height + y) * width * channels;
    if (addend != nullptr) {
      row.addend = RowOf(*addend, image, y);
      row.addend_stride = addend->dims()[3] == 1 ? 0 : channels;
    }
    if (gate != nullptr) row.gate = RowOf(*gate, image, 0);
    for (int i = 0; i < x.size(); ++i) {
      row.shift = std::countr_zero(static_cast<unsigned>(scales[i]));
      if (window != 1) SumWindowRows(*x[i], image, y, row.shift, sums);
      row.low = window == 1 ? RowOf(*x[i], image, y >> row.shift) : sums;
      simd::AddUpsampledRow(row);
      row.addend = row.out;
      row.addend_stride = channels;
      row.gate = nullptr;
    }
  };
  dev_ctx.ParallelFor(out->dims()[0] * height, width * channels * x.size(),
                      [&](int64_t begin, int64_t end, int worker) {
                        for (int64_t row = begin; row < end; ++row) {
                          make_row(row / height, row % height, shares + worker * share);
                        }
                      });
}

}  // namespace

PD_REGISTER_KERNEL(fused_upsample, CPU, NHWC, FusedUpsampleKernel, float) {}

}  // namespace skiff::phi::fused
