#include "skiff/phi/kernels/memcpy_kernel.h"

#include "skiff/phi/backends/device_manager.h"
#include "skiff/phi/core/device_context.h"
#include "skiff/phi/core/selected_rows.h"
#include "skiff/phi/infermeta/common.h"

namespace skiff::phi {
namespace {

// Paddle's numbers. It documents 5 for a custom device, and takes 4.
enum PlaceType { kCpu, kGpu, kPinned, kXpu, kCustom, kDocumentedCustom };

// The place that a number means where the user has chosen no device.
Place NamedPlace(int type) {
  if (type == kGpu) return GPUPlace();
  if (type == kPinned) return GPUPinnedPlace();
  if (type == kXpu) return XPUPlace();
  for (Backend backend : DeviceManager::Instance().backends()) {
    if (backend >= Backend::CUSTOM) return Place(backend);
  }
  PADDLE_THROW(errors::Unavailable("no plug-in with a custom device is loaded"));
}

template <Place (*kDestination)(int, Place)>
void MemcpyKernel(const DeviceContext& dev_ctx, const DenseTensor& x, int dst_place_type,
                  DenseTensor* out) {
  const Place place = kDestination(dst_place_type, dev_ctx.GetPlace());
  // Whoever asks for the host is about to read there, unless it is only to park a tensor.
  const bool blocking = kDestination == MemcpyD2HDestination || place == CPUPlace();
  Copy(dev_ctx, x, place, blocking, out);
}

template <Place (*kDestination)(int, Place)>
void MemcpyRowsKernel(const DeviceContext& dev_ctx, const SelectedRows& x, int dst_place_type,
                      SelectedRows* out) {
  out->share_meta(x);
  *out->mutable_rows() = x.rows();
  MemcpyKernel<kDestination>(dev_ctx, x.value(), dst_place_type, out->mutable_value());
}

}  // namespace

Place MemcpyDestination(int dst_place_type, Place own) {
  PADDLE_ENFORCE(dst_place_type >= kCpu && dst_place_type <= kDocumentedCustom,
                 errors::OutOfRange("dst_place_type must be 0 to 5, not %d", dst_place_type));
  if (dst_place_type == kCpu) return CPUPlace();
  if (!own.is_host()) return dst_place_type == kPinned ? Place::Pinned(own.backend()) : own;
  try {
    return GetAllocator(NamedPlace(dst_place_type)).place();
  } catch (const EnforceNotMet& error) {
    PADDLE_THROW(errors::Unimplemented(
        "cannot copy to dst_place_type %d: %s. Any device that is chosen would stand in for it",
        dst_place_type, error.message()));
  }
}

Place MemcpyH2DDestination(int dst_place_type, Place own) {
  PADDLE_ENFORCE(dst_place_type >= kCpu && dst_place_type <= kXpu,
                 errors::OutOfRange("dst_place_type must be 0 to 3, not %d", dst_place_type));
  return own;
}

Place MemcpyD2HDestination(int dst_place_type, Place own) {
  PADDLE_ENFORCE(dst_place_type == 0 || dst_place_type == 1,
                 errors::InvalidArgument("dst_place_type must be 0 (CPU) or 1 (pinned), not %d",
                                         dst_place_type));
  return MemcpyDestination(dst_place_type == 0 ? kCpu : kPinned, own);
}

// With a key for each layout, no tensor is rearranged only to be copied.
#define SKIFF_REGISTER_MEMCPY(name, destination)                                                   \
  PD_REGISTER_KERNEL_FOR_ALL_DTYPE(name, ALL_BACKEND, ALL_LAYOUT, MemcpyKernel<destination>) {}    \
  PD_REGISTER_KERNEL_FOR_ALL_DTYPE(name, ALL_BACKEND, NHWC, MemcpyKernel<destination>) {}          \
  PD_REGISTER_KERNEL_FOR_ALL_DTYPE(name, ALL_BACKEND, ALL_LAYOUT, MemcpyRowsKernel<destination>) { \
  }                                                                                                \
  PD_REGISTER_INFER_META_FN(name, UnchangedWithAttributes<int>)

SKIFF_REGISTER_MEMCPY(memcpy, MemcpyDestination);
SKIFF_REGISTER_MEMCPY(memcpy_h2d, MemcpyH2DDestination);
SKIFF_REGISTER_MEMCPY(memcpy_d2h, MemcpyD2HDestination);

}  // namespace skiff::phi
