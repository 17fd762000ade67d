// What the InferMeta and the kernels of the box operators agree on.
#pragma once

#include <vector>

namespace skiff::phi {

enum class BoxCoding { kEncode, kDecode };

// 1, and then each ratio that is new, followed by its reciprocal if `flip`.
std::vector<float> PriorAspectRatios(const std::vector<float>& given, bool flip);

}  // namespace skiff::phi
