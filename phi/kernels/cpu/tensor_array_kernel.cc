#include <algorithm>

#include "skiff/phi/core/memory_account.h"
#include "skiff/phi/core/tensor_array.h"
#include "skiff/phi/infermeta/concat.h"
#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/funcs/concat_and_split.h"

namespace skiff::phi {
namespace {

// Writing past the end leaves a gap, as in Paddle, but only so far into an array: a gap holds no
// tensor, and so no limit on memory would count it.
constexpr int64_t kEndOfGaps = 1 << 16;

const DenseTensor& ElementAt(const TensorArray& array, int64_t position) {
  const auto& elements = array.elements();
  PADDLE_ENFORCE(
      position >= 0 && position < std::ssize(elements) && elements[position].initialized(),
      errors::OutOfRange("element %d of an array of %d has not been written", position,
                         elements.size()));
  return elements[position];
}

// The executor counts an array's list, but does not look into each element for a LoD.
DenseTensor NewElement(const CPUContext& dev_ctx, const DenseTensor& x) {
  DenseTensor element;
  Copy(dev_ctx, x, &element);
  size_t offsets = 0;
  for (const std::vector<int64_t>& level : x.lod()) offsets += level.size();
  if (offsets != 0) ClaimWith(MemoryClaim(offsets * sizeof(int64_t)), &element);
  return element;
}

void WriteToArrayKernel(const CPUContext& dev_ctx, const DenseTensor& x, const DenseTensor& i,
                        TensorArray* out) {
  auto& elements = out->elements();
  const auto position = GetElement(i, 0).to<int64_t>();
  PADDLE_ENFORCE(
      position >= 0 && position <= std::max(std::ssize(elements), kEndOfGaps),
      errors::OutOfRange("cannot write element %d of an array of %d", position, elements.size()));
  if (const auto count = static_cast<size_t>(position) + 1; count > elements.size()) {
    if (count > elements.capacity()) CheckRoomFor(count + elements.size(), sizeof(DenseTensor));
    elements.resize(count);
  }
  elements[position] = NewElement(dev_ctx, x);
}

void ReadFromArrayKernel(const CPUContext& dev_ctx, const TensorArray& x, const DenseTensor& i,
                         DenseTensor* out) {
  Copy(dev_ctx, ElementAt(x, GetElement(i, 0).to<int64_t>()), out);
}

int64_t FromStart(int64_t position, const TensorArray& array) {
  return position < 0 ? position + std::ssize(array.elements()) : position;
}

void ArrayPopKernel(const CPUContext& dev_ctx, const TensorArray& x, int index, TensorArray* rest,
                    DenseTensor* out) {
  const int64_t position = FromStart(index, x);
  Copy(dev_ctx, ElementAt(x, position), out);
  rest->elements() = x.elements();
  rest->elements().erase(rest->elements().begin() + position);
}

// The program's declaration of `out` says whether it wants an element or an array.
void SliceArrayKernel(const CPUContext& dev_ctx, const TensorArray& x, const IntArray& /*axes*/,
                      const IntArray& starts, const IntArray& ends, const IntArray& /*decrease*/,
                      MetaTensor* out) {
  if (out->type() == TensorType::kDense) {
    return Copy(dev_ctx, ElementAt(x, FromStart(starts[0], x)), static_cast<DenseTensor*>(out));
  }
  PADDLE_ENFORCE_EQ(out->type(), TensorType::kTensorArray,
                    errors::InvalidArgument("a slice of an array is no %s", out->type()));
  const auto& elements = x.elements();
  const int64_t first = std::clamp<int64_t>(FromStart(starts[0], x), 0, std::ssize(elements));
  const int64_t last = std::clamp<int64_t>(FromStart(ends[0], x), first, std::ssize(elements));
  static_cast<TensorArray*>(out)->elements() =
      std::vector(elements.begin() + first, elements.begin() + last);
}

void ArrayLengthKernel(const CPUContext& dev_ctx, const TensorArray& x, DenseTensor* out) {
  *dev_ctx.Alloc<int64_t>(out) = std::ssize(x.elements());
}

void ArrayToTensorKernel(const CPUContext& dev_ctx, const TensorArray& x, int axis, bool stack,
                         DenseTensor* out, DenseTensor* sizes) {
  std::vector<MetaTensor*> parts(x.elements().size());
  for (int64_t i = 0; i < std::ssize(parts); ++i) {
    parts[i] = const_cast<DenseTensor*>(&ElementAt(x, i));  // The lists give const access.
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
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(array_pop, CPU, ALL_LAYOUT, ArrayPopKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(slice, CPU, ALL_LAYOUT, SliceArrayKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(lod_array_length, CPU, ALL_LAYOUT, ArrayLengthKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(tensor_array_to_tensor, CPU, ALL_LAYOUT, ArrayToTensorKernel) {}

}  // namespace skiff::phi
