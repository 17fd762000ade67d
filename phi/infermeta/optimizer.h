#pragma once

#pragma GCC visibility push(default)
namespace skiff::phi {

enum class Regularization { kNone, kL2Decay };

}  // namespace skiff::phi
#pragma GCC visibility pop
