#include "plugins/opencl/runtime.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>
#include <utility>

namespace skiff::opencl {
namespace {

namespace errors = phi::errors;

struct Block {
  cl::Buffer buffer;
  size_t size;
};

struct Registry {
  std::mutex mutex;
  std::map<int, Device> devices;
  std::map<const std::byte*, Block> blocks;
  std::set<const SkiffStream*> streams;
};

// Never destroyed: tensors in static objects outlive it, and the driver may be gone by then.
Registry& Global() {
  static auto* registry = new Registry;
  return *registry;
}

pid_t drivers_process = 0;

// A driver that still works while the process takes it apart crashes.
void FinishAllStreams() {
  if (getpid() != drivers_process) return;  // A child of fork has none of the driver's threads.
  const std::lock_guard lock(Global().mutex);
  for (const SkiffStream* stream : Global().streams) clFinish(stream->queue()());
}

std::vector<cl::Device> ListDevices() {
  cl_uint count = 0;
  PADDLE_ENFORCE(clGetPlatformIDs(0, nullptr, &count) == CL_SUCCESS && count > 0,
                 errors::Unavailable("no OpenCL driver is installed; Debian's pocl-opencl-icd is "
                                     "one that runs on the CPU"));
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  std::vector<cl::Device> devices;
  for (const cl::Platform& platform : platforms) {
    std::vector<cl::Device> own;
    platform.getDevices(CL_DEVICE_TYPE_ALL, &own);
    devices.insert(devices.end(), own.begin(), own.end());
  }
  PADDLE_ENFORCE(!devices.empty(), errors::Unavailable("the OpenCL drivers find no device"));
  std::stable_partition(devices.begin(), devices.end(), [](const cl::Device& device) {
    return (device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_GPU) != 0;
  });
  drivers_process = getpid();
  std::atexit(FinishAllStreams);  // After the drivers have loaded, so that it runs before they go.
  return devices;
}

}  // namespace

const std::vector<cl::Device>& FindDevices() {
  static const auto* devices = new std::vector(ListDevices());
  return *devices;
}

const Device& OpenDevice(int index) {
  const cl::Device& handle = FindDevices().at(index);
  const std::lock_guard lock(Global().mutex);
  std::map<int, Device>& devices = Global().devices;
  if (!devices.contains(index)) {
    devices.emplace(index, Device{handle, cl::Context(handle), handle.getInfo<CL_DEVICE_NAME>(),
                                  handle.getInfo<CL_DEVICE_DOUBLE_FP_CONFIG>() != 0});
  }
  return devices.at(index);
}

void* Allocate(const Device& device, size_t bytes) {
  const size_t largest = device.handle.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>();
  PADDLE_ENFORCE_LE(
      bytes, largest,
      errors::ResourceExhausted("the largest buffer of %s has %d bytes", device.name, largest));
  Block block = {cl::Buffer(device.context, CL_MEM_READ_WRITE, bytes), bytes};
  void* address =
      mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  PADDLE_ENFORCE_NE(address, MAP_FAILED,
                    errors::ResourceExhausted("the process has run out of addresses"));
  const std::lock_guard lock(Global().mutex);
  Global().blocks.emplace(static_cast<std::byte*>(address), std::move(block));
  return address;
}

void Free(void* address) {
  const std::lock_guard lock(Global().mutex);
  const auto entry = Global().blocks.extract(static_cast<std::byte*>(address));
  munmap(address, entry.mapped().size);
}

Location Resolve(const void* address) {
  if (address == nullptr) return {};
  const auto* byte = static_cast<const std::byte*>(address);
  const std::lock_guard lock(Global().mutex);
  auto entry = Global().blocks.upper_bound(byte);
  if (entry != Global().blocks.begin()) {
    const auto& [start, block] = *--entry;
    const auto offset = static_cast<size_t>(byte - start);
    if (offset < block.size) return {block.buffer, offset};
  }
  PADDLE_THROW(errors::InvalidArgument("an OpenCL device was given memory that is not its own"));
}

std::string Explain(cl_int status) {
  const bool exhausted = status == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
                         status == CL_OUT_OF_RESOURCES || status == CL_OUT_OF_HOST_MEMORY;
  return phi::Format("OpenCL error %d%s", status, exhausted ? ", out of memory or resources" : "");
}

}  // namespace skiff::opencl

using skiff::opencl::Global;

SkiffStream::SkiffStream(const skiff::opencl::Device& device)
    : device_(device), queue_(device.context, device.handle) {
  const std::lock_guard lock(Global().mutex);
  Global().streams.insert(this);
}

SkiffStream::~SkiffStream() {
  const std::lock_guard lock(Global().mutex);
  Global().streams.erase(this);
}

void SkiffStream::Track(cl::Event command) {
  const std::lock_guard lock(mutex_);
  commands_.push_back(std::move(command));
  ForgetEnded();
}

void SkiffStream::Synchronize() {
  const cl_int finished = clFinish(queue_());
  const std::lock_guard lock(mutex_);
  ForgetEnded();
  if (failure_ == CL_SUCCESS) failure_ = finished;
  const cl_int failure = std::exchange(failure_, CL_SUCCESS);
  PADDLE_ENFORCE_EQ(failure, CL_SUCCESS,
                    skiff::phi::errors::External("%s", skiff::opencl::Explain(failure)));
}

void SkiffStream::ForgetEnded() {
  for (; !commands_.empty(); commands_.pop_front()) {
    const cl_int status = commands_.front().getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>();
    if (status > CL_COMPLETE) return;
    if (failure_ == CL_SUCCESS) failure_ = status;
  }
}
