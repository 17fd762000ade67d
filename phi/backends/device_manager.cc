#include "skiff/phi/backends/device_manager.h"

#include <pthread.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "skiff/phi/backends/context_pool.h"
#include "skiff/phi/backends/plugin.h"
#include "skiff/phi/common/enforce.h"
#include "skiff/phi/core/caching_allocator.h"
#include "skiff/phi/core/registration_queue.h"

namespace skiff::phi {
namespace {

// The first of the required members that is null, if any is.
const char* MissingMember(const SkiffDevice& device) {
#define SKIFF_REQUIRE(member) \
  if (device.member == nullptr) return #member
  SKIFF_REQUIRE(name);
  SKIFF_REQUIRE(count_devices);
  SKIFF_REQUIRE(allocate);
  SKIFF_REQUIRE(free);
  SKIFF_REQUIRE(create_stream);
  SKIFF_REQUIRE(destroy_stream);
  SKIFF_REQUIRE(synchronize_stream);
  SKIFF_REQUIRE(record_event);
  SKIFF_REQUIRE(destroy_event);
  SKIFF_REQUIRE(query_event);
  SKIFF_REQUIRE(synchronize_event);
  SKIFF_REQUIRE(wait_for_event);
  SKIFF_REQUIRE(copy);
  if (device.allocate_pinned != nullptr) SKIFF_REQUIRE(free_pinned);
#undef SKIFF_REQUIRE
  return nullptr;
}

std::string WhyUnserved(Backend backend, const std::string& name) {
  if (backend == Backend::GPU || name == "opencl") {
    return Format(
        "this Skiff was built without %s: there is no %s. Skiff's docs/install.md says how to "
        "get that module",
        backend == Backend::GPU ? "CUDA" : "OpenCL", OwnModulePath(name));
  }
  if (backend == Backend::XPU) return "the XPU place needs a device plug-in, and none is loaded";
  return Format("there is no device called %s, and no plug-in that serves it is loaded", name);
}

CachingAllocator::Source SourceOf(const SkiffDevice& device, Place place) {
  if (place.is_pinned() && device.allocate_pinned == nullptr) {
    const auto allocate = [place](size_t bytes) {
      void* memory = nullptr;
      PADDLE_ENFORCE_EQ(posix_memalign(&memory, kAlignment, bytes), 0,
                        errors::ResourceExhausted("cannot allocate %d bytes on %s", bytes, place));
      return memory;
    };
    return {allocate, [](void* memory, size_t /*bytes*/) { std::free(memory); }};
  }
  const auto allocate = [&device, place](size_t bytes) {
    void* memory = nullptr;
    const SkiffError error = place.is_pinned() ? device.allocate_pinned(bytes, &memory)
                                               : device.allocate(place.device_id(), bytes, &memory);
    PADDLE_ENFORCE(error == nullptr, errors::ResourceExhausted("cannot allocate %d bytes on %s: %s",
                                                               bytes, place, error));
    return memory;
  };
  const auto free = [&device, place](void* memory, size_t /*bytes*/) {
    place.is_pinned() ? device.free_pinned(memory) : device.free(place.device_id(), memory);
  };
  return {allocate, free};
}

void LoadOwnModule(const std::string& name) {
  const std::string path = OwnModulePath(name);
  std::error_code unreadable;
  if (std::filesystem::exists(path, unreadable)) LoadPlugin(path);
}

// A driver's threads and handles stay with the parent, and most calls would wait for them for ever.
void CutOffAfterFork(SkiffDevice* device) {
  const auto refuse = [](auto...) -> SkiffError {
    return "it was opened before this process was forked; fork first, or use the CPU";
  };
  const auto ignore = [](auto...) {};
  device->allocate = refuse;
  device->free = ignore;
  device->allocate_pinned = refuse;
  device->free_pinned = ignore;
  device->create_stream = refuse;
  device->destroy_stream = ignore;
  device->synchronize_stream = refuse;
  device->record_event = refuse;
  device->destroy_event = ignore;
  device->query_event = refuse;
  device->synchronize_event = refuse;
  device->wait_for_event = refuse;
  device->copy = refuse;
}

// A child would wait for ever for a static variable that another thread was setting up.
[[gnu::constructor]] void SetUpBeforeAnyFork() {
  ToString(Backend::CPU);
  HostAllocator();
  DeviceManager::Instance();
  DeviceContextPool::Instance();
}

}  // namespace

DeviceManager::DeviceManager() {
  pthread_atfork(nullptr, nullptr, [] {
    for (const Entry& entry : Instance().entries_) {
      if (entry.count > 0) CutOffAfterFork(entry.in_use.get());
    }
  });
}

DeviceManager& DeviceManager::Instance() {
  // Never destroyed: tensors in static objects outlive it, and a driver may be gone by then.
  static auto* manager = new DeviceManager;
  return *manager;
}

void DeviceManager::CheckIsNew(const SkiffDevice& device, const std::string& source) const {
  PADDLE_ENFORCE_EQ(
      device.version, SKIFF_DEVICE_INTERFACE_VERSION,
      errors::PreconditionNotMet("%s has version %d of the device interface, and this Skiff has "
                                 "version %d",
                                 source, device.version, SKIFF_DEVICE_INTERFACE_VERSION));
  const char* missing = MissingMember(device);
  PADDLE_ENFORCE(missing == nullptr,
                 errors::InvalidArgument("the SkiffDevice of %s lacks `%s`", source, missing));
  const Backend backend = BackendFromName(device.name);
  PADDLE_ENFORCE_GT(backend, Backend::CPU,
                    errors::InvalidArgument("%s cannot call its device %s", source, device.name));
  const RegistryLock lock;
  const Entry* other = Find(backend);
  // A library also shows the device of any plug-in that it links.
  PADDLE_ENFORCE(other == nullptr || other->device == &device,
                 errors::AlreadyExists("device %s is served twice: by %s and by %s", device.name,
                                       other->source, source));
}

void DeviceManager::Add(const SkiffDevice& device, const std::string& source) {
  const RegistryLock lock;
  CheckIsNew(device, source);
  const Backend backend = BackendFromName(device.name);
  if (Find(backend) != nullptr) return;
  entries_.push_back({backend, &device, source, std::make_unique<SkiffDevice>(device)});
}

std::vector<Backend> DeviceManager::backends() const {
  const RegistryLock lock;
  std::vector<Backend> backends(entries_.size());
  std::ranges::transform(entries_, backends.begin(), &Entry::backend);
  return backends;
}

const DeviceManager::Entry* DeviceManager::Find(Backend backend) const {
  const auto found = std::ranges::find(entries_, backend, &Entry::backend);
  return found == entries_.end() ? nullptr : &*found;
}

DeviceManager::Entry& DeviceManager::Open(Backend backend) {
  const std::string name = absl::AsciiStrToLower(ToString(backend));
  if (Find(backend) == nullptr) LoadOwnModule(name);
  auto* entry = const_cast<Entry*>(Find(backend));
  PADDLE_ENFORCE_NOT_NULL(entry, errors::Unavailable("%s", WhyUnserved(backend, name)));
  if (entry->count == 0) {
    int count = 0;
    const SkiffError error = entry->device->count_devices(&count);
    PADDLE_ENFORCE(error == nullptr && count > 0,
                   errors::Unavailable("there is no %s device: %s", name,
                                       error != nullptr ? error : "its plug-in finds none"));
    entry->count = count;
  }
  return *entry;
}

const SkiffDevice& DeviceManager::Get(Place place) {
  const RegistryLock lock;
  PADDLE_ENFORCE(!place.is_host() || place.is_pinned(),
                 errors::InvalidArgument("%s is no device, and the host is only `cpu`", place));
  const Entry& entry = Open(place.is_pinned() ? place.pinned_for() : place.backend());
  PADDLE_ENFORCE(place.device_id() >= 0 && place.device_id() < entry.count,
                 errors::Unavailable("there is no device %s: the last is %s", place,
                                     Place(entry.backend, entry.count - 1)));
  return *entry.in_use;
}

int DeviceManager::CountDevices(Backend backend) {
  const RegistryLock lock;
  return Open(backend).count;
}

Allocator& DeviceManager::GetAllocator(Place place) {
  const RegistryLock lock;
  std::unique_ptr<Allocator>& allocator = allocators_[place];
  if (!allocator)
    allocator = std::make_unique<CachingAllocator>(place, SourceOf(Get(place), place));
  return *allocator;
}

Allocator& GetAllocator(Place place) {
  return place == CPUPlace() ? HostAllocator() : DeviceManager::Instance().GetAllocator(place);
}

}  // namespace skiff::phi
