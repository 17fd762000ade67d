#include <cstring>
#include <map>
#include <mutex>

#include "skiff/phi/backends/context_pool.h"
#include "skiff/phi/backends/cpu/cpu_context.h"
#include "skiff/phi/backends/custom/custom_context.h"

namespace skiff::phi {
namespace {

// The stream of copies whose callers bring none. A stream tells a failure to whoever waits on it
// first, so these take turns, and keep off the pool's.
struct Courier {
  explicit Courier(Place device) : stream(device) {}

  Stream stream;
  std::mutex in_use;
};

Courier& CourierOf(Place device) {
  static std::mutex mutex;
  static auto* couriers = new std::map<Place, Courier>;  // A driver may be gone at exit.
  const std::lock_guard lock(mutex);
  return couriers->try_emplace(device, device).first->second;
}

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
  const auto queue_on = [&](const Stream& stream) {
    stream.Copy(dst->place(), dst->bytes(), src.place(), src.bytes(), src.nbytes());
  };
  if (dev_ctx.GetPlace() == device) {
    const auto* driver = static_cast<const CustomContext*>(&dev_ctx);
    queue_on(driver->stream());
    return driver;
  }
  const auto& pooled = static_cast<CustomContext&>(*DeviceContextPool::Instance().Get(device));
  Courier& courier = CourierOf(device);
  const std::lock_guard turn(courier.in_use);
  courier.stream.WaitFor(pooled.stream().Record());
  queue_on(courier.stream);
  courier.stream.Wait();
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
