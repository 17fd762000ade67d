#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "skiff/phi/backends/device_ext.h"
#include "skiff/phi/core/allocator.h"

#pragma GCC visibility push(default)
namespace skiff::phi {

// The devices that plug-ins have brought, and their memory. Safe to use from any thread.
class DeviceManager {
 public:
  static DeviceManager& Instance();

  // In the order in which they were added.
  std::vector<Backend> backends() const;

  // The plug-in that serves a device or pins its memory, loaded first if it is one of Skiff's own.
  // Throws Unavailable, with the reason. In a child of fork, every call fails on a device that the
  // parent had opened.
  const SkiffDevice& Get(Place place);
  int CountDevices(Backend backend);
  Allocator& GetAllocator(Place place);

  // For the library's own use, from here on.

  // Throws unless Add would take it. `source` is the plug-in's file, for messages.
  void CheckIsNew(const SkiffDevice& device, const std::string& source) const;
  void Add(const SkiffDevice& device, const std::string& source);

 private:
  struct Entry {
    Backend backend;
    const SkiffDevice* device;
    std::string source;
    std::unique_ptr<SkiffDevice> in_use;  // The copy that all calls go through.
    int count = 0;                        // Until it has been asked.
  };

  DeviceManager();
  const Entry* Find(Backend backend) const;
  Entry& Open(Backend backend);

  std::vector<Entry> entries_;
  std::map<Place, std::unique_ptr<Allocator>> allocators_;
};

}  // namespace skiff::phi
#pragma GCC visibility pop
