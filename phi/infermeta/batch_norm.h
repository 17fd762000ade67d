#pragma once

#pragma GCC visibility push(default)
namespace skiff::phi {

// Whether batch_norm normalises with its Mean and Variance, and not with those of the batch.
constexpr bool UsesStoredStatistics(bool is_test, bool use_global_stats,
                                    bool trainable_statistics) {
  return use_global_stats || (is_test && !trainable_statistics);
}

}  // namespace skiff::phi
#pragma GCC visibility pop
