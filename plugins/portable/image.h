// The parameters of items/image.h, from tensors.
#pragma once

#include "plugins/portable/items/image.h"
#include "plugins/portable/launch.h"
#include "skiff/phi/infermeta/window.h"

namespace skiff::phi::portable {

inline ImageIndex ToImageIndex(const DDim& values, DataFormat format) {
  const auto [batch, channels, spatial] = ToImageAxes(values, format);
  return {ToIndex(batch),
          ToIndex(channels),
          {ToIndex(spatial[0]), ToIndex(spatial[1]), ToIndex(spatial[2])}};
}

inline ImageMap MakeImageMap(const DDim& input, const DDim& output, DataFormat format) {
  return {ToImageIndex(output, format), ToImageIndex(RowMajorStrides(input), format),
          ToImageIndex(RowMajorStrides(output), format)};
}

inline SlidingAxis ToSlidingAxis(const WindowAxis& axis) {
  return {ToIndex(axis.input),  ToIndex(axis.output),   ToIndex(axis.kernel),
          ToIndex(axis.stride), ToIndex(axis.dilation), ToIndex(axis.pad_before)};
}

}  // namespace skiff::phi::portable
