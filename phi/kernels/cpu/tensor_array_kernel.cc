#include "skiff/phi/core/tensor_array.h"
#include "skiff/phi/infermeta/concat.h"
#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/funcs/concat_and_split.h"

namespace skiff::phi {
namespace {

// Writing past the end leaves a gap, as in Paddle, but a stray index must not take all memory.
constexpr int64_t kLongestGap = 1 << 16;

const DenseTensor& ElementAt(const TensorArray& array, int64_t position) {
  const auto& elements = array.elements();
  PADDLE_ENFORCE(
      position >= 0 && position < std::ssize(elements) && elements[position].initialized(),
      errors::OutOfRange("element %d of an array of %d has not been written", position,
                         elements.size()));
  return elements[position];
}

void WriteToArrayKernel(const CPUContext& dev_ctx, const DenseTensor& x, const DenseTensor& i,
                        TensorArray* out) {
  auto& elements = out->elements();
  const auto position = GetElement(i, 0).to<int64_t>();
  PADDLE_ENFORCE(
      position >= 0 && position <= std::ssize(elements) + kLongestGap,
      errors::OutOfRange("cannot write element %d of an array of %d", position, elements.size()));
  if (position >= std::ssize(elements)) elements.resize(position + 1);
  DenseTensor element;
  Copy(dev_ctx, x, &element);
  elements[position] = std::move(element);
}

void ReadFromArrayKernel(const CPUContext& dev_ctx, const TensorArray& x, const DenseTensor& i,
                         DenseTensor* out) {
  Copy(dev_ctx, ElementAt(x, GetElement(i, 0).to<int64_t>()), out);
}

void ArrayLengthKernel(const CPUContext& dev_ctx, const TensorArray& x, DenseTensor* out) {
  *dev_ctx.Alloc<int64_t>(out) = std::ssize(x.elements());
}

void ArrayToTensorKernel(const CPUContext& dev_ctx, const TensorArray& x, int axis, bool stack,
                         DenseTensor* out, DenseTensor* sizes) {
  std::vector<MetaTensor*> parts;
  for (int64_t i = 0; i < std::ssize(x.elements()); ++i) {
    parts.push_back(const_cast<DenseTensor*>(&ElementAt(x, i)));  // The lists give const access.
  }
  (stack ? StackInferMeta : ConcatInferMeta)(MetaTensorList(parts), axis, out);
  funcs::Concat(dev_ctx, TensorList(parts), axis, out);
  if (sizes == nullptr) return;
  sizes->Resize({std::ssize(parts)});
  auto* size = dev_ctx.Alloc<int32_t>(sizes);
  for (const MetaTensor* part : parts) {
    // Paddle reports the element's own size there even when stacking; one that it lacks is 1.
    const int position = axis < 0 ? axis + part->rank() : axis;
    const bool has_axis = position >= 0 && position < part->rank();
    *size++ = has_axis ? static_cast<int32_t>(part->dims()[position]) : 1;
  }
}

}  // namespace

PD_REGISTER_KERNEL_FOR_ALL_DTYPE(write_to_array, CPU, ALL_LAYOUT, WriteToArrayKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(read_from_array, CPU, ALL_LAYOUT, ReadFromArrayKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(lod_array_length, CPU, ALL_LAYOUT, ArrayLengthKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(tensor_array_to_tensor, CPU, ALL_LAYOUT, ArrayToTensorKernel) {}

}  // namespace skiff::phi
