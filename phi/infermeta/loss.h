#pragma once

namespace skiff::phi {

// What becomes of the losses of single elements. kBatchMean divides their sum by dimension 0.
enum class LossReduction { kNone, kSum, kMean, kBatchMean };

}  // namespace skiff::phi
