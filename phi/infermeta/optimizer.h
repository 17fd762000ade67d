#pragma once

namespace skiff::phi {

enum class Regularization { kNone, kL2Decay };

}  // namespace skiff::phi
