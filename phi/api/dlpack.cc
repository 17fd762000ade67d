#include "skiff/phi/api/dlpack.h"

#include <dlpack/dlpack.h>

#include <algorithm>

#include "skiff/phi/api/tensor_impl.h"
#include "skiff/phi/core/strides.h"

namespace skiff::phi::api {
namespace {

constexpr uint8_t kBoolCode = 6;  // Headers before DLPack 0.8 lack it.

DLDataType ToDLDataType(DataType dtype) {
  const auto bits = static_cast<uint8_t>(8 * SizeOf(dtype));
  if (dtype == DataType::BOOL) return {kBoolCode, bits, 1};
  if (dtype == DataType::UINT8) return {kDLUInt, bits, 1};
  if (dtype == DataType::BFLOAT16) return {kDLBfloat, bits, 1};
  return IsFloating(dtype) ? DLDataType{kDLFloat, bits, 1} : DLDataType{kDLInt, bits, 1};
}

DataType FromDLDataType(DLDataType type) {
  PADDLE_ENFORCE_EQ(type.lanes, 1,
                    errors::Unimplemented("Skiff has no dtype of %d lanes", type.lanes));
#define SKIFF_DATA_TYPE(type, tag, name) DataType::tag,
  for (DataType dtype : {SKIFF_FOR_EACH_DATA_TYPE(SKIFF_DATA_TYPE)}) {
    const DLDataType known = ToDLDataType(dtype);
    if (known.code == type.code && known.bits == type.bits) return dtype;
  }
#undef SKIFF_DATA_TYPE
  constexpr const char* kKinds[] = {"int", "uint", "float", "handle", "bfloat", "complex", "bool"};
  PADDLE_ENFORCE_LT(type.code, std::size(kKinds),
                    errors::Unimplemented("Skiff has no dtype of DLPack's code %d", type.code));
  PADDLE_THROW(errors::Unimplemented("Skiff has no dtype %s%d", kKinds[type.code], type.bits));
}

DLDevice ToDLDevice(Place place) {
  if (place == GPUPinnedPlace()) return {kDLCUDAHost, 0};
  if (place.is_host()) return {kDLCPU, 0};
  PADDLE_ENFORCE_EQ(place.backend(), Backend::GPU,
                    errors::Unimplemented("DLPack cannot share memory on %s: use copy_to", place));
  return {kDLCUDA, place.device_id()};
}

std::string DeviceName(DLDeviceType type) {
  constexpr std::pair<DLDeviceType, const char*> kNames[] = {
      {kDLOpenCL, "OpenCL"},       {kDLVulkan, "Vulkan"},
      {kDLMetal, "Metal"},         {kDLVPI, "VPI"},
      {kDLROCM, "ROCm"},           {kDLROCMHost, "ROCm host"},
      {kDLExtDev, "an extension"}, {kDLCUDAManaged, "CUDA managed"}};
  for (const auto& [known, name] : kNames) {
    if (known == type) return name;
  }
  return Format("type %d", static_cast<int>(type));
}

Place FromDLDevice(DLDevice device) {
  if (device.device_type == kDLCPU) return CPUPlace();
  if (device.device_type == kDLCUDAHost) return GPUPinnedPlace();
  PADDLE_ENFORCE_EQ(device.device_type, kDLCUDA,
                    errors::Unimplemented("cannot take a DLPack tensor whose device is %s",
                                          DeviceName(device.device_type)));
  return GetAllocator(GPUPlace(device.device_id)).place();  // Refuses one that is not there.
}

DenseTensor MetaOf(const DLTensor& foreign) {
  PADDLE_ENFORCE(foreign.ndim == 0 || (foreign.ndim > 0 && foreign.shape != nullptr),
                 errors::InvalidArgument("a DLPack tensor of rank %d has no shape", foreign.ndim));
  const DDim dims(std::span<const int64_t>(foreign.shape, foreign.ndim));
  PADDLE_ENFORCE(std::ranges::all_of(dims, [](int64_t size) { return size >= 0; }),
                 errors::InvalidArgument("the shape %s has a negative size", dims));
  DenseTensor tensor;
  tensor.set_dtype(FromDLDataType(foreign.dtype));
  tensor.set_dims(dims);
  return tensor;
}

// A stride that no index is ever multiplied by may be anything.
void CheckIsCompact(const DenseTensor& tensor, const int64_t* given) {
  if (given == nullptr || tensor.numel() == 0) return;
  const DDim strides(std::span(given, tensor.rank()));
  const DDim compact = Strides(tensor);
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    PADDLE_ENFORCE(
        tensor.dims()[axis] == 1 || strides[axis] == compact[axis],
        errors::InvalidArgument("%s has the strides %s, not %s: make it contiguous first", tensor,
                                strides, compact));
  }
}

std::byte* FirstElement(const DenseTensor& tensor, const DLTensor& foreign) {
  // The pointer of an empty tensor may be null, but a DenseTensor would then have no memory.
  alignas(kAlignment) static std::byte nothing;
  if (tensor.numel() == 0) return &nothing;
  PADDLE_ENFORCE_NOT_NULL(foreign.data, errors::InvalidArgument("%s has no data", tensor));
  std::byte* first = static_cast<std::byte*>(foreign.data) + foreign.byte_offset;
  PADDLE_ENFORCE_EQ(
      reinterpret_cast<uintptr_t>(first) % tensor.element_size(), 0U,
      errors::InvalidArgument("the elements of %s are not aligned to their size", tensor));
  return first;
}

struct Exported {
  Tensor tensor;
  DDim shape;
  DDim strides;
  DLManagedTensor managed;
};

}  // namespace

Tensor FromDLPack(DLManagedTensor* managed) {
  PADDLE_ENFORCE_NOT_NULL(managed, errors::InvalidArgument("the DLPack tensor is null"));
  const DLTensor& foreign = managed->dl_tensor;
  const Place place = FromDLDevice(foreign.device);
  DenseTensor dense = MetaOf(foreign);
  CheckIsCompact(dense, foreign.strides);
  std::byte* first = FirstElement(dense, foreign);

  const auto give_back = [](DLManagedTensor* self) {
    if (self->deleter != nullptr) self->deleter(self);
  };
  dense.Adopt(std::shared_ptr<void>(managed, give_back), first, dense.nbytes(), place);
  Tensor tensor = Hold(std::move(dense));
  tensor.impl().is_foreign = true;
  return tensor;
}

DLManagedTensor* ToDLPack(const Tensor& tensor) {
  PADDLE_ENFORCE(tensor.initialized(),
                 errors::InvalidArgument("cannot export a tensor that is undefined or unset"));
  PADDLE_ENFORCE_EQ(tensor.meta().type(), TensorType::kDense,
                    errors::InvalidArgument("DLPack cannot hold a %s", tensor.meta().type()));
  const DLDevice device = ToDLDevice(tensor.place());
  tensor.impl().WaitUntilIdle();  // The other library may write, too.

  DenseTensor& dense = *tensor.impl().memory();
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the next statement sets it.
  auto* exported = new Exported{tensor, dense.dims(), Strides(dense), {}};
  exported->managed = {
      .dl_tensor = {.data = dense.numel() != 0 ? dense.bytes() : nullptr,
                    .device = device,
                    .ndim = dense.rank(),
                    .dtype = ToDLDataType(dense.dtype()),
                    .shape = exported->shape.begin(),
                    .strides = exported->strides.begin(),
                    .byte_offset = 0},
      .manager_ctx = exported,
      .deleter = [](DLManagedTensor* self) { delete static_cast<Exported*>(self->manager_ctx); }};
  return &exported->managed;
}

}  // namespace skiff::phi::api
