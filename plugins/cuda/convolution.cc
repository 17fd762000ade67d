#include "plugins/cuda/convolution.h"

#include <vector>

#include "plugins/cuda/stream.h"
#include "plugins/portable/move.h"

namespace skiff::cuda {
namespace {

using namespace phi;
using namespace phi::portable;

// Scratch lasts as long as the predictor, so a faster algorithm may not ask for more than this.
constexpr size_t kMostWorkspace = size_t{256} << 20;

template <typename T>
constexpr cudnnDataType_t kElementType =
    std::is_same_v<T, float> ? CUDNN_DATA_FLOAT : CUDNN_DATA_DOUBLE;

std::array<int, DDim::kMaxRank> Ints(const DDim& values) {
  std::array<int, DDim::kMaxRank> ints{};
  std::ranges::transform(values, ints.begin(), ToIndex);
  return ints;
}

template <typename Descriptor, typename Destroy>
Descriptor* Create(cudnnStatus_t (*create)(Descriptor**),
                   std::unique_ptr<Descriptor, Destroy>* owner) {
  Descriptor* descriptor = nullptr;
  Check("a cudnnCreate function", create(&descriptor));
  owner->reset(descriptor);
  return descriptor;
}

// The FFTs spread one NaN, and the rounding error of the largest element, over a whole image.
// Winograd's larger tiles are too inexact for filters of 5x5.
bool IsExactEnough(int algorithm, bool transposed, const DDim& filter) {
  const auto is = [&](int forward, int backward) {
    return algorithm == (transposed ? backward : forward);
  };
  if (is(CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD_NONFUSED,
         CUDNN_CONVOLUTION_BWD_DATA_ALGO_WINOGRAD_NONFUSED)) {
    return filter.back() == 3;
  }
  return !is(CUDNN_CONVOLUTION_FWD_ALGO_FFT, CUDNN_CONVOLUTION_BWD_DATA_ALGO_FFT) &&
         !is(CUDNN_CONVOLUTION_FWD_ALGO_FFT_TILING, CUDNN_CONVOLUTION_BWD_DATA_ALGO_FFT_TILING);
}

// The algorithms that one of cuDNN's heuristics recommends, best first.
template <typename Estimate, size_t kAlgorithms>
std::vector<int> Ranked(const auto& heuristic, auto... problem) {
  std::array<Estimate, 2 * kAlgorithms> estimates{};  // With and without tensor cores.
  int count = 0;
  std::vector<int> ranked;
  if (heuristic(problem..., estimates.size(), &count, estimates.data()) != CUDNN_STATUS_SUCCESS) {
    return ranked;
  }
  for (const Estimate& estimate : std::span(estimates).first(count)) {
    if (estimate.status == CUDNN_STATUS_SUCCESS) ranked.push_back(estimate.algo);
  }
  return ranked;
}

template <typename T>
void CopyShared(const CustomContext& dev_ctx, const CudnnOperand& operand, const T* from,
                const DDim& from_strides, T* to, const DDim& to_strides) {
  StridedCopy(dev_ctx, kDataTypeOf<T>, operand.shared_dims,
              reinterpret_cast<const std::byte*>(from), from_strides,
              reinterpret_cast<std::byte*>(to), to_strides);
}

template <typename T>
const T* CopyIn(const CustomContext& dev_ctx, ScratchGuard& scratch, const CudnnOperand& operand,
                const T* own) {
  if (!operand.IsCopy()) return own;
  const int64_t count = operand.dims.Product();
  T* framed = scratch.Alloc<T>(count);
  if (operand.shared_dims != operand.dims) Fill(dev_ctx, kDataTypeOf<T>, count, 0, framed);
  CopyShared(dev_ctx, operand, own, operand.own_strides, framed + operand.offset, operand.strides);
  return framed;
}

template <typename T>
void CopyOut(const CustomContext& dev_ctx, const CudnnOperand& operand, const T* framed, T* own) {
  if (operand.shared_dims != operand.own_dims) {
    Fill(dev_ctx, kDataTypeOf<T>, operand.own_dims.Product(), 0, own);
  }
  CopyShared(dev_ctx, operand, framed + operand.offset, operand.strides, own, operand.own_strides);
}

}  // namespace

template <typename T>
Convolution<T>::Convolution(const CustomContext& dev_ctx, const ConvGeometry& geometry,
                            bool transposed, int rank, DataFormat format)
    : transposed_(transposed),
      groups_(ToIndex(geometry.groups)),
      sum_dims_(FromImageAxes({geometry.batch, geometry.out_channels, OutputSizes(geometry.axes)},
                              rank, DataFormat::kChannelsFirst)) {
  const bool no_input =
      geometry.in_channels == 0 || std::ranges::count(geometry.axes, 0, &WindowAxis::input) > 0;
  if (no_input || sum_dims_.Product() == 0) return;
  conv_ = ToCudnn(geometry, transposed, rank, format);
  SkiffStream& stream = StreamOf(dev_ctx);
  const DeviceScope scope(stream.device());
  Describe();
  ChooseAlgorithm(stream.cudnn());
}

template <typename T>
void Convolution<T>::Describe() {
  const int rank = sum_dims_.size();
  const auto describe = [rank](const DDim& dims, Tensor* tensor) {
    ToIndex(dims.Product());
    SKIFF_CUDA_CALL(cudnnSetTensorNdDescriptor, Create(cudnnCreateTensorDescriptor, tensor),
                    kElementType<T>, rank, Ints(dims).data(), Ints(RowMajorStrides(dims)).data());
  };
  DDim bias_dims = DDim::Filled(rank, 1);
  bias_dims[1] = sum_dims_[1];
  describe(conv_->image.dims, &image_);
  describe(conv_->windows.dims, &windows_);
  describe(bias_dims, &bias_);
  SKIFF_CUDA_CALL(cudnnSetFilterNdDescriptor, Create(cudnnCreateFilterDescriptor, &filter_),
                  kElementType<T>, CUDNN_TENSOR_NCHW, rank, Ints(conv_->filter).data());

  SKIFF_CUDA_CALL(cudnnSetConvolutionNdDescriptor, Create(cudnnCreateConvolutionDescriptor, &desc_),
                  rank - 2, Ints(conv_->paddings).data(), Ints(conv_->strides).data(),
                  Ints(conv_->dilations).data(), CUDNN_CROSS_CORRELATION, kElementType<T>);
  SKIFF_CUDA_CALL(cudnnSetConvolutionGroupCount, desc_.get(), groups_);
  // By default cuDNN rounds float32 to TF32, which has 10 bits of mantissa.
  SKIFF_CUDA_CALL(cudnnSetConvolutionMathType, desc_.get(), CUDNN_FMA_MATH);

  // Paddle's relu turns NaN into 0.
  SKIFF_CUDA_CALL(cudnnSetActivationDescriptor, Create(cudnnCreateActivationDescriptor, &relu_),
                  CUDNN_ACTIVATION_RELU, CUDNN_NOT_PROPAGATE_NAN, 0);
  SKIFF_CUDA_CALL(cudnnSetActivationDescriptor, Create(cudnnCreateActivationDescriptor, &identity_),
                  CUDNN_ACTIVATION_IDENTITY, CUDNN_PROPAGATE_NAN, 0);
}

// By heuristics and not by trials, which would stall each new shape and make answers vary by run.
template <typename T>
void Convolution<T>::ChooseAlgorithm(cudnnHandle_t cudnn) {
  std::vector<int> candidates;
  // Each list ends with the algorithm that takes every shape.
  if (transposed_) {
    candidates = Ranked<cudnnConvolutionBwdDataAlgoPerf_t, CUDNN_CONVOLUTION_BWD_DATA_ALGO_COUNT>(
        cudnnGetConvolutionBackwardDataAlgorithm_v7, cudnn, filter_.get(), windows_.get(),
        desc_.get(), image_.get());
    candidates.push_back(CUDNN_CONVOLUTION_BWD_DATA_ALGO_0);
  } else {
    candidates = Ranked<cudnnConvolutionFwdAlgoPerf_t, CUDNN_CONVOLUTION_FWD_ALGO_COUNT>(
        cudnnGetConvolutionForwardAlgorithm_v7, cudnn, image_.get(), filter_.get(), desc_.get(),
        windows_.get());
    candidates.push_back(CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM);
  }
  // An estimate may be for tensor cores, so each is asked about again with our own descriptor.
  cudnnStatus_t status = CUDNN_STATUS_SUCCESS;
  for (int candidate : candidates) {
    if (!IsExactEnough(candidate, transposed_, conv_->filter)) continue;
    algorithm_ = candidate;
    status = MeasureWorkspace(cudnn);
    if (status == CUDNN_STATUS_SUCCESS && workspace_bytes_ <= kMostWorkspace) return;
  }
  Check("cuDNN has no algorithm for this convolution", status);
}

template <typename T>
cudnnStatus_t Convolution<T>::MeasureWorkspace(cudnnHandle_t cudnn) {
  if (transposed_) {
    return cudnnGetConvolutionBackwardDataWorkspaceSize(cudnn, filter_.get(), windows_.get(),
                                                        desc_.get(), image_.get(),
                                                        backward_algorithm(), &workspace_bytes_);
  }
  return cudnnGetConvolutionForwardWorkspaceSize(cudnn, image_.get(), filter_.get(), desc_.get(),
                                                 windows_.get(), forward_algorithm(),
                                                 &workspace_bytes_);
}

template <typename T>
void Convolution<T>::Run(const CustomContext& dev_ctx, const T* input, const T* filter,
                         T* sums) const {
  if (!conv_) return Fill(dev_ctx, kDataTypeOf<T>, sum_dims_.Product(), 0, sums);
  SkiffStream& stream = StreamOf(dev_ctx);
  const DeviceScope scope(stream.device());
  ScratchGuard scratch(dev_ctx);
  const CudnnOperand& result = transposed_ ? conv_->image : conv_->windows;
  const T* from = CopyIn(dev_ctx, scratch, transposed_ ? conv_->windows : conv_->image, input);
  T* to = result.IsCopy() ? scratch.Alloc<T>(result.dims.Product()) : sums;
  void* workspace = TakeWorkspace(scratch, workspace_bytes_);
  const T one = 1;
  const T zero = 0;
  if (transposed_) {
    SKIFF_CUDA_CALL(cudnnConvolutionBackwardData, stream.cudnn(), &one, filter_.get(), filter,
                    windows_.get(), from, desc_.get(), backward_algorithm(), workspace,
                    workspace_bytes_, &zero, image_.get(), to);
  } else {
    SKIFF_CUDA_CALL(cudnnConvolutionForward, stream.cudnn(), &one, image_.get(), from,
                    filter_.get(), filter, desc_.get(), forward_algorithm(), workspace,
                    workspace_bytes_, &zero, windows_.get(), to);
  }
  if (result.IsCopy()) CopyOut(dev_ctx, result, to, sums);
}

template <typename T>
bool Convolution<T>::TryRunFused(const CustomContext& dev_ctx, const EpilogueRequest& request,
                                 const T* input, const T* filter, const T* bias, const T* residual,
                                 T* out) const {
  // With groups, the plain call has kernels of its own, such as those for depthwise filters.
  if (!conv_ || transposed_ || groups_ > 1 || conv_->windows.IsCopy() ||
      !CudnnCanFinish(request, algorithm_ == CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM)) {
    return false;
  }
  SkiffStream& stream = StreamOf(dev_ctx);
  const DeviceScope scope(stream.device());
  ScratchGuard scratch(dev_ctx);
  const T* from = CopyIn(dev_ctx, scratch, conv_->image, input);
  const T one = 1;
  // There must be an addend, but with a factor of 0 it is not read.
  const T addend_factor = residual != nullptr ? 1 : 0;
  const Activation& activation = request.EndsWith(kRelu) ? relu_ : identity_;
  const cudnnStatus_t status = cudnnConvolutionBiasActivationForward(
      stream.cudnn(), &one, image_.get(), from, filter_.get(), filter, desc_.get(),
      forward_algorithm(), TakeWorkspace(scratch, workspace_bytes_), workspace_bytes_,
      &addend_factor, windows_.get(), residual != nullptr ? residual : out, bias_.get(), bias,
      activation.get(), windows_.get(), out);
  // cuDNN has no way to ask beforehand. Both kinds of refusal come before any work.
  const int category = CUDNN_STATUS_CATEGORY(status);
  if (category == CUDNN_STATUS_NOT_SUPPORTED || category == CUDNN_STATUS_BAD_PARAM) return false;
  Check("cudnnConvolutionBiasActivationForward", status);
  return true;
}

template class Convolution<float>;
template class Convolution<double>;

}  // namespace skiff::cuda
