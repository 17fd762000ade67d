// The C interface. No exception may cross it.
#include "plugins/opencl/runtime.h"
#include "skiff/phi/backends/device_ext.h"

struct SkiffEvent {
  cl::Event marker;
};

namespace skiff::opencl {
namespace {

template <typename Action>
SkiffError Guarded(const Action& action) {
  thread_local std::string cause;
  try {
    Checked(action);
    return nullptr;
  } catch (const phi::EnforceNotMet& error) {
    cause = error.message();
  } catch (const std::exception& error) {
    cause = error.what();
  }
  return cause.c_str();
}

SkiffEvent* Record(SkiffStream* stream) {
  cl::Event marker;
  stream->queue().enqueueMarkerWithWaitList(nullptr, &marker);
  stream->queue().flush();  // Nothing else would start the work for which another queue waits.
  return new SkiffEvent{marker};
}

bool HasHappened(const SkiffEvent& event) {
  const cl_int status = event.marker.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>();
  if (status < CL_COMPLETE) throw cl::Error(status, "the work before the event");
  return status == CL_COMPLETE;
}

void WaitFor(SkiffStream* stream, const SkiffEvent& event) {
  // A queue can wait only for events of its own context.
  if (event.marker.getInfo<CL_EVENT_CONTEXT>()() != stream->device().context()) {
    event.marker.wait();
    return;
  }
  const std::vector<cl::Event> events = {event.marker};
  cl::Event barrier;
  stream->queue().enqueueBarrierWithWaitList(&events, &barrier);
  stream->Track(barrier);
}

void Copy(SkiffStream* stream, SkiffCopyKind kind, void* to, const void* from, size_t bytes) {
  const cl::CommandQueue& queue = stream->queue();
  const Location target = Resolve(kind == SKIFF_DEVICE_TO_HOST ? nullptr : to);
  const Location source = Resolve(kind == SKIFF_HOST_TO_DEVICE ? nullptr : from);
  cl::Event copy;
  if (kind == SKIFF_HOST_TO_DEVICE) {
    queue.enqueueWriteBuffer(target.buffer, CL_FALSE, target.offset, bytes, from, nullptr, &copy);
  } else if (kind == SKIFF_DEVICE_TO_HOST) {
    queue.enqueueReadBuffer(source.buffer, CL_FALSE, source.offset, bytes, to, nullptr, &copy);
  } else {
    queue.enqueueCopyBuffer(source.buffer, target.buffer, source.offset, target.offset, bytes,
                            nullptr, &copy);
  }
  stream->Track(copy);
  queue.flush();  // So that it overlaps what the host does next.
}

// clang-format off
constexpr SkiffDevice kDevice = {
    .version = SKIFF_DEVICE_INTERFACE_VERSION,
    .name = "opencl",
    .count_devices = [](int* count) {
      return Guarded([&] { *count = static_cast<int>(FindDevices().size()); });
    },
    .allocate = [](int device, size_t bytes, void** memory) {
      return Guarded([&] { *memory = Allocate(OpenDevice(device), bytes); });
    },
    .free = [](int /*device*/, void* memory) { Free(memory); },
    .allocate_pinned = nullptr,
    .free_pinned = nullptr,
    .create_stream = [](int device, SkiffStream** stream) {
      return Guarded([&] { *stream = new SkiffStream(OpenDevice(device)); });
    },
    .destroy_stream = [](SkiffStream* stream) { delete stream; },
    .synchronize_stream = [](SkiffStream* stream) {
      return Guarded([&] { stream->Synchronize(); });
    },
    .record_event = [](SkiffStream* stream, SkiffEvent** event) {
      return Guarded([&] { *event = Record(stream); });
    },
    .destroy_event = [](SkiffEvent* event) { delete event; },
    .query_event = [](SkiffEvent* event, int* happened) {
      return Guarded([&] { *happened = HasHappened(*event); });
    },
    .synchronize_event = [](SkiffEvent* event) {
      return Guarded([&] { event->marker.wait(); });
    },
    .wait_for_event = [](SkiffStream* stream, SkiffEvent* event) {
      return Guarded([&] { WaitFor(stream, *event); });
    },
    .copy = [](SkiffStream* stream, SkiffCopyKind kind, void* to, const void* from, size_t bytes) {
      return Guarded([&] { Copy(stream, kind, to, from, bytes); });
    },
};
// clang-format on

}  // namespace
}  // namespace skiff::opencl

const SkiffDevice* SkiffGetDevice() { return &skiff::opencl::kDevice; }
