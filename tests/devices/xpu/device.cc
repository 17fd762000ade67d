// A device plug-in, first half: the table of device_ext.h, filled from a driver.

#include <cstring>
#include <future>

#include "skiff/phi/backends/device_ext.h"
#include "tests/devices/xpu/driver.h"

struct SkiffEvent {
  std::shared_future<void> happened;
};

namespace xpu {
namespace {

constexpr SkiffError kOk = nullptr;

SkiffError CountDevices(int* count) {
  *count = kDevices;
  return kOk;
}

SkiffError AllocateOn(int device, size_t bytes, void** memory) {
  *memory = Allocate(device, bytes);
  return *memory != nullptr ? kOk : "out of memory";
}

SkiffError CreateStream(int device, SkiffStream** stream) {
  if (XpuControl()->Fails(Fault::kStream)) return "out of streams";
  *stream = new SkiffStream(device);
  return kOk;
}

SkiffError SynchronizeStream(SkiffStream* stream) {
  return stream->Drain() ? kOk : "a hardware fault";
}

SkiffError RecordEvent(SkiffStream* stream, SkiffEvent** event) {
  if (XpuControl()->Fails(Fault::kEvent)) return "out of events";
  const auto promise = std::make_shared<std::promise<void>>();
  *event = new SkiffEvent{promise->get_future()};
  stream->Push([promise] { promise->set_value(); });
  return kOk;
}

SkiffError QueryEvent(SkiffEvent* event, int* happened) {
  *happened = event->happened.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  return kOk;
}

SkiffError SynchronizeEvent(SkiffEvent* event) {
  event->happened.wait();
  return kOk;
}

SkiffError WaitForEvent(SkiffStream* stream, SkiffEvent* event) {
  // A copy, since the event may be destroyed before the stream gets here.
  stream->Push([happened = event->happened] { happened.wait(); });
  return kOk;
}

SkiffError Copy(SkiffStream* stream, SkiffCopyKind kind, void* to, const void* from, size_t bytes) {
  if (XpuControl()->Fails(Fault::kCopyStart)) return "the queue is full";
  const auto map = [&](const void* address, bool on_host) {
    return on_host ? MapHost(address) : Map(stream->device(), address, bytes);
  };
  constexpr const char* kNames[] = {"h2d ", "d2h ", "d2d "};
  stream->Launch(Fault::kCopy, kNames[kind] + std::to_string(bytes),
                 [bytes, to = map(to, kind == SKIFF_DEVICE_TO_HOST),
                  from = map(from, kind == SKIFF_HOST_TO_DEVICE)] {
                   std::memcpy(to.get(), from.get(), bytes);
                 });
  return kOk;
}

constexpr SkiffDevice kDevice = {
    .version = SKIFF_DEVICE_INTERFACE_VERSION,
    .name = "xpu",
    .count_devices = CountDevices,
    .allocate = AllocateOn,
    .free = Free,
    .allocate_pinned = [](size_t bytes,
                          void** memory) { return AllocateOn(kPinned, bytes, memory); },
    .free_pinned = [](void* memory) { Free(kPinned, memory); },
    .create_stream = CreateStream,
    .destroy_stream = [](SkiffStream* stream) { delete stream; },
    .synchronize_stream = SynchronizeStream,
    .record_event = RecordEvent,
    .destroy_event = [](SkiffEvent* event) { delete event; },
    .query_event = QueryEvent,
    .synchronize_event = SynchronizeEvent,
    .wait_for_event = WaitForEvent,
    .copy = Copy,
};

}  // namespace
}  // namespace xpu

const SkiffDevice* SkiffGetDevice() { return &xpu::kDevice; }
