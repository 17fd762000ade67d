// Windows that slide over images: what convolution, pooling and their kin have in common.
#pragma once

#include <array>
#include <vector>

#include "skiff/phi/core/meta_tensor.h"

#pragma GCC visibility push(default)
namespace skiff::phi {

enum class PaddingAlgorithm { kExplicit, kSame, kValid };

// One spatial axis. Tap t of window w lies at w * stride + t * dilation - pad_before, and any tap
// may fall outside the image, even beyond pad_after. Before the program runs, `input`, `output`,
// `kernel` and the padding may be kUnknownDim.
struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_before = 0;
  int64_t pad_after = 0;

  // From the first tap to the last.
  int64_t Extent() const;
  int64_t Position(int64_t window, int64_t tap) const {
    return window * stride + tap * dilation - pad_before;
  }
};

// Depth, height and width. Images of fewer dimensions leave the first ones at size 1.
using WindowAxes = std::array<WindowAxis, 3>;

// One value for each axis of a tensor of rank 3 to 5, such as its dims or strides, by role.
struct ImageAxes {
  int64_t batch;
  int64_t channels;
  std::array<int64_t, 3> spatial;  // Depth, height and width; 1 for those that it lacks.
};
ImageAxes ToImageAxes(const DDim& values, DataFormat format);
DDim FromImageAxes(const ImageAxes& axes, int rank, DataFormat format);

// All but `output`, for as many axes as there are strides. `paddings` has one number for each axis,
// or two: before and after. Empty `dilations` are 1.
WindowAxes MakeWindows(const ImageAxes& input, const std::array<int64_t, 3>& kernel,
                       const std::vector<int>& strides, const std::vector<int>& dilations,
                       const std::vector<int>& paddings, PaddingAlgorithm algorithm);

// How many windows fit in the padded input, which must be `fewest` or more. `round_up` counts a
// last one that does not quite.
int64_t CountWindows(const WindowAxis& axis, bool round_up = false, int64_t fewest = 1);

// The windows in which one tap lies inside the image that they slide over.
struct Overlap {
  int64_t first;
  int64_t count;
};
Overlap FindOverlap(const WindowAxis& axis, int64_t tap, int64_t windows, int64_t image);

inline std::array<int64_t, 3> OutputSizes(const WindowAxes& axes) {
  return {axes[0].output, axes[1].output, axes[2].output};
}

}  // namespace skiff::phi
#pragma GCC visibility pop
