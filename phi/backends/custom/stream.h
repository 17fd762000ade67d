// A device's streams and events, as objects that free themselves and throw External on failure.
#pragma once

#include <memory>

#include "skiff/phi/common/place.h"

// As device_ext.h declares them.
struct SkiffDevice;
struct SkiffEvent;
struct SkiffStream;

#pragma GCC visibility push(default)
namespace skiff::phi {

// A point in a stream's work. Copies of the object are the same event.
class Event {
 public:
  bool HasHappened() const;
  void Wait() const;

 private:
  friend class Stream;
  Event(const SkiffDevice* device, SkiffEvent* handle);

  const SkiffDevice* device_;
  std::shared_ptr<SkiffEvent> handle_;
};

// A queue of work on one device. It is safe to use from any thread.
class Stream {
 public:
  // Throws Unavailable if there is no such device.
  explicit Stream(Place place);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  // Waits for its work.
  ~Stream();

  Place place() const { return place_; }
  // The plug-in's own object, for its kernels.
  SkiffStream* handle() const { return handle_; }

  // Each end is the host or this stream's device, and at least one is the device.
  void Copy(Place to_place, void* to, Place from_place, const void* from, size_t bytes) const;
  Event Record() const;
  // Work that is queued from now on starts after the event. The caller waits only if the event is
  // of another kind of device.
  void WaitFor(const Event& event) const;
  // Returns when all that is queued has ended. Throws if any of it failed.
  void Wait() const;

 private:
  Place place_;
  const SkiffDevice* device_;
  SkiffStream* handle_ = nullptr;
};

}  // namespace skiff::phi
#pragma GCC visibility pop
