#include "skiff/operators/fusion/upsampling.h"

#include <algorithm>

#include "skiff/phi/infermeta/interpolate.h"

namespace skiff::operators {

using framework::Node;
using framework::Value;

int64_t ImageChannels(const Value& value) {
  const bool is_image = value.HasRank(4) && value.meta.dtype() == phi::DataType::FLOAT32;
  return is_image ? std::max<int64_t>(value.meta.dims()[1], 0) : 0;
}

std::optional<Upsampling> UpsamplingInto(const Node& reader, const Value& value) {
  Node* node = value.producer;
  if (value.SoleReader() != &reader || ImageChannels(value) == 0 ||
      node->proto().kernel_name != "interpolate" || node->HasAttrTensors() ||
      node->Attr<phi::InterpolationMethod>("interp_method") != phi::InterpolationMethod::kNearest ||
      node->Attr<phi::DataFormat>("data_layout") != phi::DataFormat::kChannelsFirst ||
      node->Attr<bool>("align_corners") || !node->Attr<phi::IntArray>("size_list").empty() ||
      !node->Attr<phi::IntArray>("out_size").empty()) {
    return std::nullopt;
  }
  // Only at a power of two is Paddle's float arithmetic sure to pick the obvious pixel.
  const std::array<float, 3> scales = phi::ScalesByRole(node->Attr<std::vector<float>>("scale"), 2);
  for (int scale : {2, 4, 8, 16}) {
    const auto real = static_cast<float>(scale);
    if (scales[1] == real && scales[2] == real) return Upsampling{node, node->Input("X"), scale};
  }
  return std::nullopt;
}

}  // namespace skiff::operators
