#include <cstring>

#include "skiff/phi/backends/context_pool.h"
#include "skiff/phi/backends/cpu/cpu_context.h"
#include "skiff/phi/backends/custom/custom_context.h"

namespace skiff::phi {
namespace {

// Gives `dst` the metadata of `src`, and memory. Returns false if there is nothing to copy.
bool MakeLike(const DenseTensor& src, Allocator& allocator, DenseTensor* dst) {
  if (!src.initialized()) {
    dst->set_dtype(DataType::UNDEFINED);
    return false;
  }
  PADDLE_ENFORCE(src.HasMemoryForDims(),
                 errors::PreconditionNotMet("cannot copy %s, which has too little memory", src));
  dst->share_meta(src);
  dst->set_layout(src.layout());
  dst->Reserve(allocator, src.nbytes());
  return src.nbytes() != 0 && dst->bytes() != src.bytes();
}

// Returns the context on whose stream the copy is queued, or null if it is done.
const CustomContext* CopyElements(const DeviceContext& dev_ctx, const DenseTensor& src,
                                  DenseTensor* dst) {
  const Place device = src.place().is_host() ? dst->place() : src.place();
  if (device.is_host()) {
    dev_ctx.Wait();  // A copy that fills `src` may still be queued there.
    std::memcpy(dst->bytes(), src.bytes(), src.nbytes());
    return nullptr;
  }
  const auto queue_on = [&](const DeviceContext& context) {
    const auto* driver = static_cast<const CustomContext*>(&context);
    driver->stream().Copy(dst->place(), dst->bytes(), src.place(), src.bytes(), src.nbytes());
    return driver;
  };
  if (dev_ctx.GetPlace() == device) return queue_on(dev_ctx);
  // The caller has no reason to wait on a stream that it did not name. And a stream tells a failure
  // to whoever waits first, so callers take turns.
  DeviceContextPool& pool = DeviceContextPool::Instance();
  const auto turn = pool.Lock(device);
  queue_on(*pool.Get(device))->Wait();
  return nullptr;
}

}  // namespace

void Copy(const DeviceContext& dev_ctx, const DenseTensor& src, Place dst_place, bool blocking,
          DenseTensor* dst) {
  if (src.initialized() && src.place() != dst_place) {
    DenseTensor other;
    if (&src == dst) {  // It keeps its memory until it has new.
      Copy(dev_ctx, src, dst_place, blocking, &other);
      *dst = std::move(other);
      return;
    }
    if (!src.place().is_host() && !dst_place.is_host()) {  // No device reaches another's memory.
      Copy(dev_ctx, src, Place::Pinned(src.place().backend()), /*blocking=*/true, &other);
      return Copy(dev_ctx, other, dst_place, blocking, dst);
    }
  }
  if (!MakeLike(src, GetAllocator(dst_place), dst)) return;
  if (const CustomContext* queued = CopyElements(dev_ctx, src, dst)) {
    blocking ? queued->Wait() : queued->KeepAlive({src, *dst});
  }
}

void Copy(const DeviceContext& dev_ctx, const DenseTensor& src, DenseTensor* dst) {
  if (src.place() != dev_ctx.GetPlace()) {
    return Copy(dev_ctx, src, dev_ctx.GetPlace(), /*blocking=*/true, dst);
  }
  if (MakeLike(src, dev_ctx.allocator(), dst)) {
    dev_ctx.CopyBytes(dst->bytes(), src.bytes(), src.nbytes());
  }
}

DenseTensor CopyTo(const DenseTensor& src, Place place) {
  DenseTensor copy;
  Copy(CPUContext(), src, place, /*blocking=*/true, &copy);
  return copy;
}

}  // namespace skiff::phi
