#pragma once

#include <functional>

#include "skiff/phi/backends/cpu/cpu_context.h"
#include "skiff/phi/core/strides.h"

namespace skiff::phi::funcs {

// out = finish(x * scale[c] + shift[c]), where c is the middle index of `split`. `out` may be `x`.
template <typename T, typename Finish = std::identity>
void ChannelAffine(const CPUContext& dev_ctx, const AxisSplit& split, const T* x, const T* scale,
                   const T* shift, T* out, Finish finish = {}) {
  const int64_t channels = split.size;
  const int64_t inner = split.inner;
  if (inner == 1) {
    dev_ctx.ParallelFor(split.outer, channels, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin * channels; row < end * channels; row += channels) {
        for (int64_t c = 0; c < channels; ++c)
          out[row + c] = finish(x[row + c] * scale[c] + shift[c]);
      }
    });
    return;
  }
  dev_ctx.ParallelFor(split.outer * channels, inner, [&](int64_t begin, int64_t end) {
    for (int64_t plane = begin; plane < end; ++plane) {
      const T a = scale[plane % channels];
      const T b = shift[plane % channels];
      for (int64_t i = plane * inner; i < (plane + 1) * inner; ++i) out[i] = finish(x[i] * a + b);
    }
  });
}

}  // namespace skiff::phi::funcs
