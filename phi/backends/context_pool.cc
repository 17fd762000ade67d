#include "skiff/phi/backends/context_pool.h"

#include <pthread.h>

#include <algorithm>

#include "skiff/phi/backends/cpu/cpu_context.h"
#include "skiff/phi/backends/custom/custom_context.h"

namespace skiff::phi {

std::unique_ptr<DeviceContext> NewDeviceContext(Place place) {
  if (place == CPUPlace() || place.is_pinned()) return std::make_unique<CPUContext>();
  return std::make_unique<CustomContext>(place);
}

DeviceContextPool& DeviceContextPool::Instance() {
  // Never destroyed, since a device's driver may be gone by then.
  static DeviceContextPool* pool = [] {
    // A kernel may run for long, so a fork does not wait for it. The child leaves it its context.
    pthread_atfork(nullptr, nullptr, [] {
      if (pool != nullptr && !pool->IsIdle()) pool = new DeviceContextPool;
    });
    return new DeviceContextPool;
  }();
  return *pool;
}

bool DeviceContextPool::IsIdle() {
  const auto is_free = [](auto& mutex) {
    return std::unique_lock(mutex, std::try_to_lock).owns_lock();
  };
  return is_free(mutex_) &&
         std::ranges::all_of(entries_, [&](auto& entry) { return is_free(entry.second.in_use); });
}

DeviceContextPool::Entry& DeviceContextPool::Find(Place place) {
  const std::lock_guard lock(mutex_);
  Entry& entry = entries_[place.is_pinned() ? CPUPlace() : place];
  if (!entry.context) entry.context = NewDeviceContext(place);
  return entry;
}

}  // namespace skiff::phi
