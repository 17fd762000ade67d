// How Skiff's operators are put to cuBLASLt and cuDNN. Nothing here needs CUDA, so any machine can
// test it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "plugins/portable/gemm.h"
#include "plugins/portable/items/activate.h"
#include "skiff/phi/core/strides.h"
#include "skiff/phi/infermeta/conv.h"

namespace skiff::cuda {

// Matrices as cuBLASLt takes them. The sizes are those in memory, before any transposing.
template <typename T>
struct ColumnMajor {
  const T* data;
  int64_t rows;
  int64_t columns;
  int64_t column_stride;
  int64_t batch_stride;
  bool transposed;
};

template <typename T>
struct ColumnMajorProduct {
  ColumnMajor<T> left;
  ColumnMajor<T> right;
  ColumnMajor<T> result;
};

// Row-major memory, read by columns, is the transpose. So c = a b is asked for as c' = b' a', and
// nothing moves. A bias for each column of c is then one for each row, as cuBLASLt wants it.
template <typename T>
ColumnMajorProduct<T> ToColumnMajor(const phi::portable::GemmSizes& sizes,
                                    const phi::portable::Matrices<T>& a,
                                    const phi::portable::Matrices<T>& b, const T* c) {
  const auto by_columns = [](const phi::portable::Matrices<T>& x, int64_t height, int64_t width) {
    if (x.transposed) std::swap(height, width);
    // The stride of a single row may be anything, but cuBLASLt checks it.
    const int64_t stride = height == 1 ? width : x.row_stride;
    return ColumnMajor<T>{x.data, width, height, stride, x.batch_stride, x.transposed};
  };
  return {by_columns(b, sizes.k, sizes.n), by_columns(a, sizes.m, sizes.k),
          by_columns({c, sizes.n, false, sizes.m * sizes.n}, sizes.m, sizes.n)};
}

// In bytes, up to the 256 that cuBLASLt assumes unless it is told.
inline uint32_t AlignmentOf(const void* address) {
  const uintptr_t bits = reinterpret_cast<uintptr_t>(address) | 256;
  return static_cast<uint32_t>(bits & -bits);
}

// One axis of the image that cuDNN's windows slide over. cuDNN pads both ends alike, and takes as
// many windows as then fit. Where that is not what the operator means, it gets a *frame*: the image
// amid just the zeros that the windows cover, less any end that they do not reach.
struct FramedAxis {
  int64_t size;
  int64_t padding;  // That cuDNN adds.
  int64_t offset;   // Of the image in the frame.
};

// `image` is the input of a convolution or the output of a transposed one, and `windows` the other.
inline FramedAxis FrameAxis(const phi::WindowAxis& axis, int64_t image, int64_t windows) {
  const int64_t extent = axis.Extent();
  const int64_t travel = image + 2 * axis.pad_before - extent;
  // To be safe with every algorithm, no window may lie wholly in cuDNN's own padding.
  if (axis.pad_before < extent && travel >= 0 && travel / axis.stride + 1 == windows) {
    return {image, axis.pad_before, 0};
  }
  const int64_t size = phi::AddDims(phi::MultiplyDims(windows - 1, axis.stride), extent);
  return {size, 0, std::min(axis.pad_before, size)};
}

// A tensor of images, and the one that cuDNN works on in its place: row-major, channels first, and
// framed. All dims and strides are in that order.
struct CudnnOperand {
  phi::DDim own_dims;
  phi::DDim own_strides;
  phi::DDim dims;
  phi::DDim strides;
  phi::DDim shared_dims;  // Of the part that both have. It starts the tensor,
  int64_t offset = 0;     // and lies at this element of cuDNN's.

  // If not, they are the same memory.
  bool IsCopy() const { return offset != 0 || dims != own_dims || strides != own_strides; }
};

inline CudnnOperand FrameOperand(const phi::ImageAxes& own, int rank, phi::DataFormat format,
                                 const std::array<FramedAxis, 3>& frame) {
  const auto channels_first = [rank](const phi::ImageAxes& axes) {
    return FromImageAxes(axes, rank, phi::DataFormat::kChannelsFirst);
  };
  phi::ImageAxes framed = own;
  phi::ImageAxes shared = own;
  int64_t offset = 0;
  for (int i = 0; i < 3; ++i) {
    framed.spatial[i] = frame[i].size;
    shared.spatial[i] = std::min(own.spatial[i], frame[i].size - frame[i].offset);
    offset = phi::AddDims(phi::MultiplyDims(offset, frame[i].size), frame[i].offset);
  }
  const phi::DDim own_strides = RowMajorStrides(FromImageAxes(own, rank, format));
  return {channels_first(own),    channels_first(ToImageAxes(own_strides, format)),
          channels_first(framed), RowMajorStrides(channels_first(framed)),
          channels_first(shared), offset};
}

// A convolution of tensors that are not empty. A transposed one is what cuDNN calls the gradient of
// its data: the same sums, with the roles of the two operands exchanged.
struct CudnnConv {
  CudnnOperand image;
  CudnnOperand windows;
  phi::DDim filter;
  // One for each spatial axis.
  phi::DDim paddings;
  phi::DDim strides;
  phi::DDim dilations;
};

inline CudnnConv ToCudnn(const phi::ConvGeometry& conv, bool transposed, int rank,
                         phi::DataFormat format) {
  phi::ImageAxes image = {conv.batch, conv.in_channels, {}};
  phi::ImageAxes windows = {conv.batch, conv.out_channels, OutputSizes(conv.axes)};
  std::ranges::transform(conv.axes, image.spatial.begin(), &phi::WindowAxis::input);
  if (transposed) std::swap(image, windows);

  CudnnConv result;
  result.filter = {windows.channels, image.channels / conv.groups};
  std::array<FramedAxis, 3> frame{};
  std::array<FramedAxis, 3> whole{};
  for (int i = 0; i < 3; ++i) {
    const phi::WindowAxis& axis = conv.axes[i];
    frame[i] = FrameAxis(axis, image.spatial[i], windows.spatial[i]);
    whole[i] = {windows.spatial[i], 0, 0};
    if (i < 5 - rank) continue;
    result.filter.push_back(axis.kernel);
    result.paddings.push_back(frame[i].padding);
    result.strides.push_back(axis.stride);
    result.dilations.push_back(axis.dilation);
  }
  result.image = FrameOperand(image, rank, format, frame);
  result.windows = FrameOperand(windows, rank, format, whole);
  return result;
}

// A library applies all of an epilogue or none: if the portable one has to pass over the output
// anyway, it does the rest for nothing.
struct EpilogueRequest {
  phi::portable::Epilogue epilogue;
  bool has_bias;
  bool residual_broadcasts;

  bool EndsWith(int activation) const {
    return epilogue.activation == activation && epilogue.scale == 1 && epilogue.shift == 0;
  }
};

// cuBLASLt's GELU is the approximation by tanh, which is up to 5e-4 from the exact one.
inline bool CublasCanFinish(const EpilogueRequest& request) {
  using namespace phi::portable;
  return !request.residual_broadcasts &&
         (request.EndsWith(kIdentity) || request.EndsWith(kRelu) || request.EndsWith(kGeluTanh));
}

// cuDNN needs a bias, and can leave the activation out in only one of its algorithms.
inline bool CudnnCanFinish(const EpilogueRequest& request, bool is_precomputed_gemm) {
  using namespace phi::portable;
  return request.has_bias && !request.residual_broadcasts &&
         (request.EndsWith(kRelu) || (request.EndsWith(kIdentity) && is_precomputed_gemm));
}

}  // namespace skiff::cuda
