// What every call into CUDA needs: the right device, a check of its result, and an owner for what
// it creates.
#pragma once

#include <cublasLt.h>
#include <cuda_runtime_api.h>
#include <cudnn.h>

#include <memory>
#include <type_traits>

// Throws External, with the name of the function and the library's own words.
#define SKIFF_CUDA_CALL(function, ...) ::skiff::cuda::Check(#function, function(__VA_ARGS__))

namespace skiff::cuda {

void Check(const char* function, cudaError_t status);
void Check(const char* function, cudnnStatus_t status);
void Check(const char* function, cublasStatus_t status);

template <auto kDestroy>
struct Destroyer {
  void operator()(auto* handle) const { kDestroy(handle); }
};
template <typename Handle, auto kDestroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<kDestroy>>;

using Event = Owned<cudaEvent_t, cudaEventDestroy>;
// Of the current device.
Event NewEvent();

// CUDA's current device belongs to the thread, and Skiff's streams do not, so each call selects its
// own. The thread gets its former one back, since the host program may use CUDA too.
class DeviceScope {
 public:
  explicit DeviceScope(int device);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  int device_;
  int former_ = 0;
};

}  // namespace skiff::cuda
