#pragma once

#include <optional>

#include "plugins/cuda/calls.h"
#include "plugins/cuda/conventions.h"
#include "skiff/phi/core/function.h"

namespace skiff::cuda {

// A convolution on cuDNN, of one set of shapes. It is a kernel's plan, so the next shapes replace
// it and nothing accumulates.
template <typename T>
class Convolution : public phi::KernelPlan {
 public:
  Convolution(const phi::CustomContext& dev_ctx, const phi::ConvGeometry& geometry, bool transposed,
              int rank, phi::DataFormat format);

  // With channels first, whatever the format.
  const phi::DDim& sum_dims() const { return sum_dims_; }

  void Run(const phi::CustomContext& dev_ctx, const T* input, const T* filter, T* sums) const;
  // Queues the sums and their epilogue as one call, or else nothing, and says which. The residual
  // may be null, or `out`.
  bool TryRunFused(const phi::CustomContext& dev_ctx, const EpilogueRequest& request,
                   const T* input, const T* filter, const T* bias, const T* residual, T* out) const;

 private:
  using Tensor = Owned<cudnnTensorDescriptor_t, cudnnDestroyTensorDescriptor>;
  using Activation = Owned<cudnnActivationDescriptor_t, cudnnDestroyActivationDescriptor>;

  void Describe();
  void ChooseAlgorithm(cudnnHandle_t cudnn);
  // Fails if the algorithm cannot do this convolution.
  cudnnStatus_t MeasureWorkspace(cudnnHandle_t cudnn);
  auto forward_algorithm() const { return static_cast<cudnnConvolutionFwdAlgo_t>(algorithm_); }
  auto backward_algorithm() const { return static_cast<cudnnConvolutionBwdDataAlgo_t>(algorithm_); }

  bool transposed_;
  int groups_;
  phi::DDim sum_dims_;
  // Nothing below is set if either operand is empty, which cuDNN refuses.
  std::optional<CudnnConv> conv_;
  Tensor image_;
  Tensor windows_;
  Tensor bias_;
  Owned<cudnnFilterDescriptor_t, cudnnDestroyFilterDescriptor> filter_;
  Owned<cudnnConvolutionDescriptor_t, cudnnDestroyConvolutionDescriptor> desc_;
  Activation relu_;
  Activation identity_;
  int algorithm_ = 0;
  size_t workspace_bytes_ = 0;
};

}  // namespace skiff::cuda
