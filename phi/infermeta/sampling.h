#pragma once

namespace skiff::phi {

enum class GridSampleMode { kLinear, kNearest };
enum class GridPadding { kZeros, kBorder, kReflection };

}  // namespace skiff::phi
