#include "skiff/phi/infermeta/window.h"

#include <algorithm>

namespace skiff::phi {
namespace {

int FirstSpatialAxis(DataFormat format) { return format == DataFormat::kChannelsFirst ? 2 : 1; }

// Pads so that ceil(input / stride) windows fit. Paddle discards the dilation when it does so.
void PadToSameSize(WindowAxis* axis) {
  axis->dilation = 1;
  if (axis->input == kUnknownDim || axis->kernel == kUnknownDim) {
    axis->pad_before = axis->pad_after = kUnknownDim;
    return;
  }
  const int64_t remainder = axis->input % axis->stride;
  const int64_t last_step = remainder == 0 ? axis->stride : remainder;
  const int64_t total = std::max<int64_t>(axis->kernel - last_step, 0);
  axis->pad_before = total / 2;
  axis->pad_after = total - total / 2;
}

}  // namespace

int64_t WindowAxis::Extent() const { return AddDims(MultiplyDims(kernel - 1, dilation), 1); }

ImageAxes ToImageAxes(const DDim& values, DataFormat format) {
  const int count = values.size() - 2;
  ImageAxes axes{values[0], values[ChannelAxis(format, values.size())], {1, 1, 1}};
  std::copy_n(values.begin() + FirstSpatialAxis(format), count, axes.spatial.end() - count);
  return axes;
}

DDim FromImageAxes(const ImageAxes& axes, int rank, DataFormat format) {
  const int count = rank - 2;
  DDim values = DDim::Filled(rank, axes.batch);
  values[ChannelAxis(format, rank)] = axes.channels;
  std::copy_n(axes.spatial.end() - count, count, values.begin() + FirstSpatialAxis(format));
  return values;
}

WindowAxes MakeWindows(const ImageAxes& input, const std::array<int64_t, 3>& kernel,
                       const std::vector<int>& strides, const std::vector<int>& dilations,
                       const std::vector<int>& paddings, PaddingAlgorithm algorithm) {
  WindowAxes axes;
  const size_t count = strides.size();
  const bool symmetric = paddings.size() == count;
  for (size_t i = 0; i < count; ++i) {
    const size_t role = axes.size() - count + i;
    WindowAxis& axis = axes[role];
    axis.input = input.spatial[role];
    axis.kernel = kernel[role];
    PADDLE_ENFORCE_NE(axis.kernel, 0, errors::InvalidArgument("the window is empty"));
    axis.stride = strides[i];
    if (!dilations.empty()) axis.dilation = dilations[i];
    if (algorithm == PaddingAlgorithm::kSame) PadToSameSize(&axis);
    if (algorithm == PaddingAlgorithm::kExplicit) {
      axis.pad_before = paddings[symmetric ? i : 2 * i];
      axis.pad_after = paddings[symmetric ? i : 2 * i + 1];
    }
  }
  return axes;
}

int64_t CountWindows(const WindowAxis& axis, bool round_up, int64_t fewest) {
  const int64_t padded = AddDims(axis.input, AddDims(axis.pad_before, axis.pad_after));
  const int64_t extent = axis.Extent();
  if (padded == kUnknownDim || extent == kUnknownDim) return kUnknownDim;
  // The division rounds towards zero, as Paddle's does: one window that overhangs by less than a
  // stride still counts.
  const int64_t reach = AddDims(padded, round_up ? axis.stride - 1 : 0);
  const int64_t count = (reach - extent) / axis.stride + 1;
  PADDLE_ENFORCE_GE(count, fewest,
                    errors::InvalidArgument("a window of size %d does not fit in an input of size "
                                            "%d with padding %d and %d",
                                            extent, axis.input, axis.pad_before, axis.pad_after));
  return count;
}

Overlap FindOverlap(const WindowAxis& axis, int64_t tap, int64_t windows, int64_t image) {
  const int64_t start = axis.Position(0, tap);
  const int64_t first = start < 0 ? CeilDiv(-start, axis.stride) : 0;
  const int64_t end = start < image ? std::min(windows, CeilDiv(image - start, axis.stride)) : 0;
  return {first, std::max<int64_t>(end - first, 0)};
}

}  // namespace skiff::phi
