// The device "gpu": the functions of the plug-in interface, on CUDA's runtime.

#include <array>
#include <string_view>

#include "plugins/cuda/stream.h"

struct SkiffEvent {
  int device;
  skiff::cuda::Event handle;
};

namespace skiff::cuda {
namespace {

// Not in a string, which would be gone by the time that a static predictor is destroyed.
SkiffError Keep(std::string_view cause) {
  thread_local std::array<char, 1024> kept;
  kept[cause.copy(kept.data(), kept.size() - 1)] = '\0';
  return kept.data();
}

// No exception may cross the C interface.
SkiffError Attempt(const auto& action) {
  try {
    action();
    return nullptr;
  } catch (const phi::EnforceNotMet& error) {
    return Keep(error.message());
  } catch (const std::exception& error) {
    return Keep(error.what());
  }
}

SkiffError AttemptOn(int device, const auto& action) {
  return Attempt([&] {
    const DeviceScope scope(device);
    action();
  });
}

// The runtime has one message for both of these: that the driver's version is insufficient.
void CheckDriver() {
  using phi::errors::Unavailable;
  int version = 0;
  SKIFF_CUDA_CALL(cudaDriverGetVersion, &version);
  PADDLE_ENFORCE_NE(version, 0, Unavailable("no NVIDIA driver is installed"));
  PADDLE_ENFORCE_GE(
      version / 1000, CUDART_VERSION / 1000,
      Unavailable("the NVIDIA driver is for CUDA %d, and Skiff was built with CUDA %d",
                  version / 1000, CUDART_VERSION / 1000));
}

SkiffError CountDevices(int* count) {
  return Attempt([&] {
    CheckDriver();
    SKIFF_CUDA_CALL(cudaGetDeviceCount, count);
  });
}

SkiffError Allocate(int device, size_t bytes, void** memory) {
  return AttemptOn(device, [&] { SKIFF_CUDA_CALL(cudaMalloc, memory, bytes); });
}

void Free(int device, void* memory) {
  AttemptOn(device, [&] { cudaFree(memory); });
}

SkiffError AllocatePinned(size_t bytes, void** memory) {
  // Portable memory is pinned for every device, and not for the current one alone.
  return Attempt([&] { SKIFF_CUDA_CALL(cudaHostAlloc, memory, bytes, cudaHostAllocPortable); });
}

void FreePinned(void* memory) { cudaFreeHost(memory); }

SkiffError CreateStream(int device, SkiffStream** stream) {
  return AttemptOn(device, [&] { *stream = new SkiffStream(device); });
}

// If the device cannot be selected, the process is ending and its handles must be left alone.
void DestroyStream(SkiffStream* stream) {
  AttemptOn(stream->device(), [&] { delete stream; });
}

SkiffError SynchronizeStream(SkiffStream* stream) {
  return AttemptOn(stream->device(),
                   [&] { SKIFF_CUDA_CALL(cudaStreamSynchronize, stream->queue()); });
}

SkiffError RecordEvent(SkiffStream* stream, SkiffEvent** event) {
  return AttemptOn(stream->device(), [&] {
    Event handle = NewEvent();
    SKIFF_CUDA_CALL(cudaEventRecord, handle.get(), stream->queue());
    *event = new SkiffEvent{stream->device(), std::move(handle)};
  });
}

// CUDA keeps an event that has not happened for as long as streams wait for it.
void DestroyEvent(SkiffEvent* event) {
  AttemptOn(event->device, [&] { delete event; });
}

SkiffError QueryEvent(SkiffEvent* event, int* happened) {
  return AttemptOn(event->device, [&] {
    const cudaError_t status = cudaEventQuery(event->handle.get());
    *happened = status != cudaErrorNotReady;
    if (*happened) Check("cudaEventQuery", status);
  });
}

SkiffError SynchronizeEvent(SkiffEvent* event) {
  return AttemptOn(event->device,
                   [&] { SKIFF_CUDA_CALL(cudaEventSynchronize, event->handle.get()); });
}

SkiffError WaitForEvent(SkiffStream* stream, SkiffEvent* event) {
  return AttemptOn(stream->device(), [&] {
    SKIFF_CUDA_CALL(cudaStreamWaitEvent, stream->queue(), event->handle.get(),
                    cudaEventWaitDefault);
  });
}

SkiffError Copy(SkiffStream* stream, SkiffCopyKind kind, void* to, const void* from, size_t bytes) {
  return AttemptOn(stream->device(), [&] { stream->Copy(kind, to, from, bytes); });
}

constexpr SkiffDevice kDevice = {
    .version = SKIFF_DEVICE_INTERFACE_VERSION,
    .name = "gpu",
    .count_devices = CountDevices,
    .allocate = Allocate,
    .free = Free,
    .allocate_pinned = AllocatePinned,
    .free_pinned = FreePinned,
    .create_stream = CreateStream,
    .destroy_stream = DestroyStream,
    .synchronize_stream = SynchronizeStream,
    .record_event = RecordEvent,
    .destroy_event = DestroyEvent,
    .query_event = QueryEvent,
    .synchronize_event = SynchronizeEvent,
    .wait_for_event = WaitForEvent,
    .copy = Copy,
};

}  // namespace
}  // namespace skiff::cuda

const SkiffDevice* SkiffGetDevice() { return &skiff::cuda::kDevice; }
