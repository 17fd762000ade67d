#include "skiff/phi/api/transform.h"

#include "skiff/phi/api/tensor_impl.h"
#include "skiff/phi/core/kernel_factory.h"

namespace skiff::phi::api {
namespace {

// Runs a function of one input and one output, which has the input's dims and LoD.
Tensor Apply(const Function& function, Place place, const Tensor& x,
             std::span<void* const> attributes, DataType dtype, DataLayout layout) {
  const Tensor input = FitForKernels(x);
  Tensor result = NewTensor(TensorType::kDense);
  DenseTensor* out = result.impl().memory();
  out->share_meta(x.meta());
  out->set_dtype(dtype);
  out->set_layout(layout);
  std::vector<void*> arguments = {input.impl().value.get()};
  arguments.insert(arguments.end(), attributes.begin(), attributes.end());
  arguments.push_back(result.impl().value.get());
  Launch(place, {input}, {result}, [&](const DeviceContext& dev_ctx) {
    x.numel() != 0 ? function(&dev_ctx, arguments.data()) : void(dev_ctx.Alloc(out));
  });
  return result;
}

Tensor ApplyKernel(const char* name, DataLayout key_layout, const Tensor& x,
                   std::initializer_list<void*> attributes, DataType dtype, DataLayout layout) {
  const Place place = DrivingPlace(CPUPlace(), {x});
  const Kernel& kernel =
      KernelFactory::Instance().SelectKernel(name, {place.backend(), key_layout, x.dtype()});
  PADDLE_ENFORCE(
      !kernel.planner() && kernel.function().parameters().size() == attributes.size() + 2,
      errors::Unimplemented("the kernel %s at %s has parameters of its own", name,
                            kernel.function().source()));
  return Apply(kernel.function(), place, x, attributes, dtype, layout);
}

}  // namespace

Tensor WithDataType(const Tensor& x, DataType dtype) {
  const bool is_dense = x.meta().type() == TensorType::kDense;
  if (!is_dense || dtype == DataType::UNDEFINED || dtype == x.dtype()) return x;
  auto code = static_cast<int>(dtype);
  bool round_to_nearest = false;
  return ApplyKernel("cast", DataLayout::ALL_LAYOUT, x, {&code, &round_to_nearest}, dtype,
                     x.meta().layout());
}

Tensor InLayout(const Tensor& x, DataLayout layout) {
  if (!LayoutMatters(x.meta()) || x.meta().layout() == layout) return x;
  auto code = static_cast<int>(layout);
  return ApplyKernel("transfer_layout", layout, x, {&code}, x.dtype(), layout);
}

Tensor OnPlace(const Tensor& x, Place place) {
  const bool is_there = place.is_host() ? x.place().is_host() : x.place() == place;
  return is_there ? x : x.copy_to(place, /*blocking=*/false);
}

Tensor Packed(const Tensor& x, const Function& packer, Place place,
              std::span<void* const> attributes) {
  return Apply(packer, place, x, attributes.first(packer.parameters().size() - 2), x.dtype(),
               DataLayout::PACKED);
}

}  // namespace skiff::phi::api
