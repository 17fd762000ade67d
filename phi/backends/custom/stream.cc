#include "skiff/phi/backends/custom/stream.h"

#include "skiff/phi/backends/device_manager.h"
#include "skiff/phi/common/enforce.h"

namespace skiff::phi {
namespace {

void Check(const SkiffDevice* device, const char* action, SkiffError error) {
  PADDLE_ENFORCE(error == nullptr,
                 errors::External("device %s failed %s: %s", device->name, action, error));
}

}  // namespace

Event::Event(const SkiffDevice* device, SkiffEvent* handle)
    : device_(device),
      handle_(handle, [device](SkiffEvent* event) { device->destroy_event(event); }) {}

bool Event::HasHappened() const {
  int happened = 0;
  Check(device_, "to query an event", device_->query_event(handle_.get(), &happened));
  return happened != 0;
}

void Event::Wait() const {
  Check(device_, "before an event", device_->synchronize_event(handle_.get()));
}

Stream::Stream(Place place) : place_(place), device_(&DeviceManager::Instance().Get(place)) {
  Check(device_, "to make a stream", device_->create_stream(place.device_id(), &handle_));
}

Stream::~Stream() {
  device_->synchronize_stream(handle_);  // Nobody is left to hear of a failure.
  device_->destroy_stream(handle_);
}

void Stream::Copy(Place to_place, void* to, Place from_place, const void* from,
                  size_t bytes) const {
  const auto is_end = [&](Place place) { return place.is_host() || place == place_; };
  PADDLE_ENFORCE(
      is_end(to_place) && is_end(from_place) && (to_place == place_ || from_place == place_),
      errors::InvalidArgument("a stream of %s cannot copy from %s to %s", place_, from_place,
                              to_place));
  if (bytes == 0 || to == from) return;
  const SkiffCopyKind kind = from_place.is_host() ? SKIFF_HOST_TO_DEVICE
                             : to_place.is_host() ? SKIFF_DEVICE_TO_HOST
                                                  : SKIFF_DEVICE_TO_DEVICE;
  Check(device_, "to start a copy", device_->copy(handle_, kind, to, from, bytes));
}

Event Stream::Record() const {
  SkiffEvent* event = nullptr;
  Check(device_, "to record an event", device_->record_event(handle_, &event));
  return {device_, event};
}

void Stream::WaitFor(const Event& event) const {
  if (event.device_ != device_) return event.Wait();
  Check(device_, "to wait for an event", device_->wait_for_event(handle_, event.handle_.get()));
}

void Stream::Wait() const {
  Check(device_, "in queued work", device_->synchronize_stream(handle_));
}

}  // namespace skiff::phi
