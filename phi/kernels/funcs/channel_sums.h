#pragma once

#include <algorithm>

#include "skiff/phi/backends/cpu/cpu_context.h"
#include "skiff/phi/core/strides.h"

namespace skiff::phi::funcs {

// For each middle index c of `split`: sums[c] adds up a, and products[c] adds up a * b. Either
// result may be null. The order of the additions does not depend on the threads.
template <typename T>
void ChannelSums(const CPUContext& dev_ctx, const AxisSplit& split, const T* a, const T* b, T* sums,
                 T* products) {
  if (sums == nullptr && products == nullptr) return;
  dev_ctx.ParallelFor(split.size, split.outer * split.inner, [&](int64_t begin, int64_t end) {
    for (int64_t c = begin; c < end; ++c) {
      double sum = 0;
      double product = 0;
      for (int64_t outer = 0; outer < split.outer; ++outer) {
        const int64_t first = (outer * split.size + c) * split.inner;
        for (int64_t i = first; i < first + split.inner; ++i) {
          sum += a[i];
          product += a[i] * b[i];
        }
      }
      if (sums != nullptr) sums[c] = static_cast<T>(sum);
      if (products != nullptr) products[c] = static_cast<T>(product);
    }
  });
}

}  // namespace skiff::phi::funcs
