#include <algorithm>

#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/funcs/fill.h"

namespace skiff::phi {
namespace {

void ShapeKernel(const CPUContext& dev_ctx, const DenseTensor& x, DataType /*dtype*/,
                 DenseTensor* out) {
  dev_ctx.Alloc(out);
  for (int axis = 0; axis < x.rank(); ++axis) SetElement(x.dims()[axis], axis, out);
}

void NumelKernel(const CPUContext& dev_ctx, const DenseTensor& x, DenseTensor* out) {
  *dev_ctx.Alloc<int64_t>(out) = x.numel();
}

void FullKernel(const CPUContext& dev_ctx, const DenseTensor* value_tensor,
                const IntArray& /*shape*/, const Scalar& value, DataType /*dtype*/,
                DenseTensor* out) {
  funcs::Fill(dev_ctx, value_tensor != nullptr ? GetElement(*value_tensor, 0) : value, out);
}

void FullBatchSizeLikeKernel(const CPUContext& dev_ctx, const DenseTensor& /*x*/,
                             const IntArray& /*shape*/, int /*input_axis*/, int /*output_axis*/,
                             const Scalar& value, DataType /*dtype*/, DenseTensor* out) {
  funcs::Fill(dev_ctx, value, out);
}

void FullLikeKernel(const CPUContext& dev_ctx, const DenseTensor& /*x*/, const Scalar& value,
                    DataType /*dtype*/, DenseTensor* out) {
  funcs::Fill(dev_ctx, value, out);
}

void AssignValueKernel(const CPUContext& dev_ctx, const IntArray& /*shape*/,
                       const std::vector<Scalar>& values, DataType dtype, DenseTensor* out) {
  funcs::StoreScalars(values, dtype, dev_ctx.Alloc(out));
}

template <typename T, typename Context>
void ArangeKernel(const Context& dev_ctx, const Scalar& start, const Scalar& /*end*/,
                  const Scalar& step, DataType /*dtype*/, DenseTensor* out) {
  T* elements = dev_ctx.template Alloc<T>(out);
  // Paddle adds the step again and again, and floats must round as they do there.
  using Sum = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  const auto stride = step.to<std::conditional_t<std::is_integral_v<T>, int64_t, T>>();
  auto sum = static_cast<Sum>(start.to<T>());
  for (int64_t i = 0; i < out->numel(); ++i, sum += stride) elements[i] = static_cast<T>(sum);
}

void LinspaceKernel(const CPUContext& dev_ctx, const DenseTensor& start, const DenseTensor& stop,
                    int64_t num, DataType dtype, DenseTensor* out) {
  VisitDataType(dtype, [&]<typename T>() {
    const auto first = static_cast<double>(GetElement(start, 0).to<T>());
    const auto last = static_cast<double>(GetElement(stop, 0).to<T>());
    const double step = (last - first) / static_cast<double>(std::max<int64_t>(num - 1, 1));
    T* elements = dev_ctx.Alloc<T>(out);
    // Each half counts from its own end, so that both ends are exact.
    for (int64_t i = 0; i < num; ++i) {
      elements[i] = ConvertElement<T>(i < num / 2 || num == 1 ? first + step * i
                                                              : last - step * (num - 1 - i));
    }
  });
}

void EyeKernel(const CPUContext& dev_ctx, int64_t rows, int64_t /*columns*/, DataType /*dtype*/,
               DenseTensor* out) {
  funcs::Fill(dev_ctx, 0, out);
  const int64_t columns = out->dims()[1];
  for (int64_t i = 0; i < std::min(rows, columns); ++i) SetElement(1, i * columns + i, out);
}

void OneHotKernel(const CPUContext& dev_ctx, const DenseTensor& x, int64_t depth,
                  DataType /*dtype*/, bool allow_out_of_range, DenseTensor* out) {
  funcs::Fill(dev_ctx, 0, out);
  const auto* classes = x.data<int64_t>();
  for (int64_t i = 0; i < x.numel(); ++i) {
    const bool in_range = classes[i] >= 0 && classes[i] < depth;
    PADDLE_ENFORCE(in_range || allow_out_of_range,
                   errors::OutOfRange("the class %d is outside [0, %d)", classes[i], depth));
    if (in_range) SetElement(1, i * depth + classes[i], out);
  }
}

}  // namespace

// The NHWC keys spare an input that is never read from being transposed.
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(shape, CPU, ALL_LAYOUT, ShapeKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(shape, CPU, NHWC, ShapeKernel) {
  kernel->OutputAt(0).SetDataLayout(DataLayout::NCHW);
}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(numel, CPU, ALL_LAYOUT, NumelKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(numel, CPU, NHWC, NumelKernel) {
  kernel->OutputAt(0).SetDataLayout(DataLayout::NCHW);
}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(full_batch_size_like, CPU, ALL_LAYOUT, FullBatchSizeLikeKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(full_batch_size_like, CPU, NHWC, FullBatchSizeLikeKernel) {
  kernel->OutputAt(0).SetDataLayout(DataLayout::NCHW);
}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(full_like, CPU, ALL_LAYOUT, FullLikeKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(full_like, CPU, NHWC, FullLikeKernel) {}

PD_REGISTER_KERNEL_FOR_ALL_DTYPE(full, CPU, ALL_LAYOUT, FullKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(assign_value, CPU, ALL_LAYOUT, AssignValueKernel) {}
PD_REGISTER_KERNEL(arange, CPU, ALL_LAYOUT, ArangeKernel, float, double, int32_t, int64_t) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(linspace, CPU, ALL_LAYOUT, LinspaceKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(eye, CPU, ALL_LAYOUT, EyeKernel) {}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(one_hot, CPU, ALL_LAYOUT, OneHotKernel) {
  kernel->InputAt(0).SetDataType(DataType::INT64);
}
PD_REGISTER_KERNEL_FOR_ALL_DTYPE(one_hot_v2, CPU, ALL_LAYOUT, OneHotKernel) {
  kernel->InputAt(0).SetDataType(DataType::INT64);
}

}  // namespace skiff::phi
