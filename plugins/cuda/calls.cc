#include "plugins/cuda/calls.h"

#include <array>

#include "skiff/phi/common/enforce.h"

namespace skiff::cuda {

using phi::errors::External;

void Check(const char* function, cudaError_t status) {
  PADDLE_ENFORCE(
      status == cudaSuccess,
      External("%s: %s (%s)", function, cudaGetErrorString(status), cudaGetErrorName(status)));
}

void Check(const char* function, cudnnStatus_t status) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  std::array<char, 512> detail{};
  cudnnGetLastErrorString(detail.data(), detail.size());
  PADDLE_THROW(External("%s: %s %s", function, cudnnGetErrorString(status), detail.data()));
}

void Check(const char* function, cublasStatus_t status) {
  PADDLE_ENFORCE(status == CUBLAS_STATUS_SUCCESS,
                 External("%s: %s (%s)", function, cublasLtGetStatusString(status),
                          cublasLtGetStatusName(status)));
}

Event NewEvent() {
  cudaEvent_t event = nullptr;
  SKIFF_CUDA_CALL(cudaEventCreateWithFlags, &event, cudaEventDisableTiming);
  return Event(event);
}

DeviceScope::DeviceScope(int device) : device_(device) {
  SKIFF_CUDA_CALL(cudaGetDevice, &former_);
  // Also if it is the same: a new thread has device 0, but not yet the context that cuBLAS needs.
  SKIFF_CUDA_CALL(cudaSetDevice, device);
}

DeviceScope::~DeviceScope() {
  if (former_ != device_) cudaSetDevice(former_);
}

}  // namespace skiff::cuda
