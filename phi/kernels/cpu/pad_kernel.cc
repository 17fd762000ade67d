// Along each axis, the output divides into a few runs that read the input forwards, backwards, at
// one place or not at all. Each combination of runs is one strided copy.
#include <algorithm>
#include <cstring>
#include <limits>
#include <numeric>

#include "skiff/phi/infermeta/common.h"
#include "skiff/phi/infermeta/pad.h"
#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/funcs/gradient.h"
#include "skiff/phi/kernels/funcs/strided_copy.h"

namespace skiff::phi {
namespace {

struct Run {
  int64_t longest;  // The output may end sooner.
  int64_t source = 0;
  int64_t step = 0;
  bool constant = false;
};

// The run that starts at `position`, which counts from the start of an input of `size`.
Run RunFrom(int64_t position, int64_t size, PadMode mode) {
  if (mode == PadMode::kCircular) position = (position % size + size) % size;
  if (position >= 0 && position < size) return {size - position, position, 1};
  const bool before = position < 0;
  const int64_t longest = before ? -position : std::numeric_limits<int64_t>::max();
  if (mode == PadMode::kConstant) return {.longest = longest, .constant = true};
  const int64_t edge = before ? 0 : size - 1;
  if (mode == PadMode::kReplicate) return {longest, edge, 0};
  return {longest, 2 * edge - position, -1};
}

// All of these are in the order of memory.
struct Padder {
  const CPUContext& dev_ctx;
  PadMode mode;
  int64_t element_size;
  const std::byte* constant;
  DDim sizes;
  DDim before;
  DDim to_strides;

  // Fills a block that lies within one run on each axis before `axis`, and is whole on the others.
  void Fill(int axis, DDim block, const std::byte* from, DDim from_strides, std::byte* to) const {
    if (axis == block.size()) {
      return funcs::StridedCopy(dev_ctx, block, element_size, from, from_strides, to, to_strides);
    }
    const int64_t length = block[axis];
    const int64_t stride = from_strides[axis];
    for (int64_t done = 0; done < length; done += block[axis]) {
      const Run run = RunFrom(done - before[axis], sizes[axis], mode);
      block[axis] = std::min(run.longest, length - done);
      from_strides[axis] = run.step * stride;
      std::byte* target = to + done * to_strides[axis] * element_size;
      if (run.constant) {
        Fill(block.size(), block, constant, DDim::Filled(block.size(), 0), target);
      } else {
        Fill(axis + 1, block, from + run.source * stride * element_size, from_strides, target);
      }
    }
  }
};

void Pad(const CPUContext& dev_ctx, const DenseTensor& x, const Margins& margins, PadMode mode,
         const Scalar& value, DenseTensor* out) {
  alignas(double) std::byte constant[kAlignment] = {};
  VisitDataType(x.dtype(), [&]<typename T>() {
    const T element = value.to<T>();
    std::memcpy(constant, &element, sizeof(T));
  });
  const Padder padder{dev_ctx,
                      mode,
                      static_cast<int64_t>(x.element_size()),
                      constant,
                      MemoryDims(x),
                      InMemoryOrder(x, margins.before),
                      RowMajorStrides(MemoryDims(*out))};
  padder.Fill(0, MemoryDims(*out), x.bytes(), RowMajorStrides(padder.sizes), dev_ctx.Alloc(out));
}

void PadKernel(const CPUContext& dev_ctx, const DenseTensor& x, const IntArray& paddings,
               const Scalar& value, DenseTensor* out) {
  Pad(dev_ctx, x, TensorMargins(paddings), PadMode::kConstant, value, out);
}

void PadImageKernel(const CPUContext& dev_ctx, const DenseTensor& x, const IntArray& paddings,
                    PadMode mode, const Scalar& value, DataFormat format, DenseTensor* out) {
  Pad(dev_ctx, x, ImageMargins(paddings, format), mode, value, out);
}

// Adds each element of the padded tensor to the one that it was copied from. Sizes are in the
// order of memory.
template <typename T>
struct Unpadder {
  PadMode mode;
  DDim sizes;
  DDim padded;
  DDim before;

  // Within one block of each tensor, by their positions among the blocks that start at `axis`.
  void Fold(int axis, const T* terms, int64_t from, T* sums, int64_t to) const {
    const bool is_last = axis + 1 == sizes.size();
    for (int64_t done = 0; done < padded[axis];) {
      const Run run = RunFrom(done - before[axis], sizes[axis], mode);
      const int64_t length = std::min(run.longest, padded[axis] - done);
      const int64_t source = from * padded[axis] + done;
      const int64_t target = to * sizes[axis] + run.source;
      done += length;
      if (run.constant) continue;
      for (int64_t i = 0; i < length; ++i) {
        if (is_last) {
          sums[target + i * run.step] += terms[source + i];
        } else {
          Fold(axis + 1, terms, source + i, sums, target + i * run.step);
        }
      }
    }
  }
};

void PadGradKernel(const CPUContext& dev_ctx, const DenseTensor& out_grad, const IntArray& paddings,
                   const Scalar& /*value*/, DenseTensor* x_grad) {
  const DDim before = TensorMargins(paddings).before;
  const DDim strides = Strides(out_grad);
  const int64_t first =
      std::inner_product(before.begin(), before.end(), strides.begin(), int64_t{0});
  funcs::GatherStrided(dev_ctx, out_grad.bytes() + first * out_grad.element_size(), strides,
                       x_grad);
}

template <typename T, typename Context>
void PadImageGradKernel(const Context& dev_ctx, const DenseTensor& /*x*/,
                        const DenseTensor& out_grad, const IntArray& paddings, PadMode mode,
                        const Scalar& /*value*/, DataFormat format, DenseTensor* x_grad) {
  T* sums = funcs::AllocZeros<T>(dev_ctx, x_grad);
  if (out_grad.numel() == 0) return;
  const Unpadder<T> unpadder{mode, MemoryDims(*x_grad), MemoryDims(out_grad),
                             InMemoryOrder(out_grad, ImageMargins(paddings, format).before)};
  unpadder.Fold(0, out_grad.data<T>(), 0, sums, 0);
}

}  // namespace

PD_REGISTER_KERNEL_FOR_ALL_DTYPE(pad, CPU, ALL_LAYOUT, PadKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(pad, CPU, NHWC, PadKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(pad_image, CPU, ALL_LAYOUT, PadImageKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(pad_image, CPU, NHWC, PadImageKernel) {}

PD_REGISTER_KERNEL_FOR_ALL_DTYPE(pad_grad, CPU, ALL_LAYOUT, PadGradKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(pad_grad, CPU, NHWC, PadGradKernel) {}
PD_REGISTER_KERNEL(pad_image_grad, CPU, ALL_LAYOUT, PadImageGradKernel, float, double) {}
PD_REGISTER_KERNEL(pad_image_grad, CPU, NHWC, PadImageGradKernel, float) {}

}  // namespace skiff::phi
