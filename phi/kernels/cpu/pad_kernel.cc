// Along each axis, the output divides into a few runs that read the input forwards, backwards, at
// one place or not at all. Each combination of runs is one strided copy.
#include <algorithm>
#include <cstring>
#include <limits>

#include "skiff/phi/infermeta/pad.h"
#include "skiff/phi/kernels/cpu/common.h"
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

}  // namespace

PD_REGISTER_KERNEL_FOR_ALL_DTYPE(pad, CPU, ALL_LAYOUT, PadKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(pad, CPU, NHWC, PadKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(pad_image, CPU, ALL_LAYOUT, PadImageKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(pad_image, CPU, NHWC, PadImageKernel) {}

}  // namespace skiff::phi
