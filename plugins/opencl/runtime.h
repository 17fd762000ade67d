// OpenCL's devices, memory and queues, in the form that Skiff's device interface wants.
#pragma once

#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120
#include <CL/opencl.hpp>
#include <deque>
#include <mutex>
#include <string>
#include <vector>

#include "skiff/phi/common/enforce.h"

namespace skiff::opencl {

// Each has a context of its own, so a buffer never migrates.
struct Device {
  cl::Device handle;
  cl::Context context;
  std::string name;
  bool has_doubles;
};

// Those of all platforms, GPUs first. Throws Unavailable if there is none.
const std::vector<cl::Device>& FindDevices();
// Its context is made when it is first asked for, and lasts as long as the process.
const Device& OpenDevice(int index);

// A cl_mem has no arithmetic, and Skiff adds offsets to addresses. So each buffer is given a range
// of the process's addresses, which is reserved but not mapped: a host that reads one faults.
void* Allocate(const Device& device, size_t bytes);
void Free(void* address);

// Kernels take the two apart. Sub-buffers would not do, since to write one while another that
// overlaps it is in use is undefined, and an operator may work in place.
struct Location {
  cl::Buffer buffer;
  size_t offset = 0;
};
// No buffer for null.
Location Resolve(const void* address);

// "OpenCL error -4, out of memory or resources".
std::string Explain(cl_int status);

// Returns `action()`, and turns a cl::Error into Skiff's own kind.
template <typename Action>
decltype(auto) Checked(const Action& action) {
  try {
    return action();
  } catch (const cl::Error& error) {
    PADDLE_THROW(phi::errors::External("%s: %s", error.what(), Explain(error.err())));
  }
}

}  // namespace skiff::opencl

// An in-order queue. OpenCL tells of a failed command only through that command's event, so the
// stream keeps the events of all that have not been seen to end.
struct SkiffStream {
 public:
  explicit SkiffStream(const skiff::opencl::Device& device);
  SkiffStream(const SkiffStream&) = delete;
  SkiffStream& operator=(const SkiffStream&) = delete;
  ~SkiffStream();

  const skiff::opencl::Device& device() const { return device_; }
  const cl::CommandQueue& queue() const { return queue_; }

  // Takes the event of a command that has just been queued.
  void Track(cl::Event command);
  // Waits, and throws if a command has failed since the last call.
  void Synchronize();

 private:
  void ForgetEnded();

  const skiff::opencl::Device& device_;
  cl::CommandQueue queue_;
  std::mutex mutex_;
  std::deque<cl::Event> commands_;
  cl_int failure_ = CL_SUCCESS;
};
