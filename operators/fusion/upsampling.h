#pragma once

#include <optional>

#include "skiff/framework/graph/graph.h"

namespace skiff::operators {

// The channels of a float32 [N, C, H, W] in which they are known. 0 for any other value.
int64_t ImageChannels(const framework::Value& value);

// A nearest resize that repeats each pixel `scale` times each way, as feature pyramids do.
struct Upsampling {
  framework::Node* node;
  framework::Value* low;
  int scale;
};

// The one that gives `value`, if nothing but `reader` uses that.
std::optional<Upsampling> UpsamplingInto(const framework::Node& reader,
                                         const framework::Value& value);

}  // namespace skiff::operators
