#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "skiff/phi/core/device_context.h"

#pragma GCC visibility push(default)
namespace skiff::phi {

// A CPUContext of one thread for the host, pinned or not; otherwise a CustomContext with a new
// stream. Throws Unavailable if there is no such device.
std::unique_ptr<DeviceContext> NewDeviceContext(Place place);

// One context for each place, shared by all eager calls and by copies that bring no stream of their
// own. Predictors have their own contexts, and so never wait for one another.
class DeviceContextPool {
 public:
  static DeviceContextPool& Instance();

  // It lasts as long as the process. Any thread may copy with it and Wait on it.
  DeviceContext* Get(Place place) { return Find(place).context.get(); }
  // Hold this to run a kernel on it, since its scratch serves one caller at a time.
  std::unique_lock<std::recursive_mutex> Lock(Place place) {
    return std::unique_lock(Find(place).in_use);
  }

 private:
  struct Entry {
    std::unique_ptr<DeviceContext> context;
    std::recursive_mutex in_use;
  };

  Entry& Find(Place place);
  bool IsIdle();

  std::mutex mutex_;
  std::map<Place, Entry> entries_;
};

}  // namespace skiff::phi
#pragma GCC visibility pop
