#include "skiff/phi/backends/context_pool.h"

#include "skiff/phi/backends/cpu/cpu_context.h"
#include "skiff/phi/backends/custom/custom_context.h"

namespace skiff::phi {

std::unique_ptr<DeviceContext> NewDeviceContext(Place place) {
  if (place == CPUPlace() || place.is_pinned()) return std::make_unique<CPUContext>();
  return std::make_unique<CustomContext>(place);
}

DeviceContextPool& DeviceContextPool::Instance() {
  // Never destroyed, since a device's driver may be gone by then.
  static auto* pool = new DeviceContextPool;
  return *pool;
}

DeviceContextPool::Entry& DeviceContextPool::Find(Place place) {
  const std::lock_guard lock(mutex_);
  Entry& entry = entries_[place.is_pinned() ? CPUPlace() : place];
  if (!entry.context) entry.context = NewDeviceContext(place);
  return entry;
}

}  // namespace skiff::phi
