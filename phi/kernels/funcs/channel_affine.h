#pragma once

#include <functional>

#include "skiff/phi/backends/cpu/cpu_context.h"
#include "skiff/phi/core/strides.h"
#include "skiff/phi/kernels/cpu/simd/channels.h"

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

// The same around an origin, and perhaps with a second term. `out` may be either term's memory.
template <typename T>
void MapChannels(const CPUContext& dev_ctx, const AxisSplit& split, const simd::ChannelMap<T>& map,
                 T* out) {
  const int64_t channels = split.size;
  const int64_t inner = split.inner;
  if constexpr (std::is_same_v<T, float>) {
    if (inner == 1) {
      return dev_ctx.ParallelFor(split.outer, channels, [&](int64_t begin, int64_t end) {
        simd::MapColumns(map, begin, end, channels, out);
      });
    }
  }
  dev_ctx.ParallelFor(split.outer * channels, inner, [&](int64_t begin, int64_t end) {
    const T* x = map.x.data;
    const T* addend = map.addend;
    for (int64_t plane = begin; plane < end; ++plane) {
      const int64_t c = plane % channels;
      const auto mapped = [x, origin = map.x.origin[c], factor = map.factor[c],
                           shift = map.shift[c]](int64_t i) {
        return (x[i] - origin) * factor + shift;
      };
      const int64_t last = (plane + 1) * inner;
      if (addend == nullptr) {
        for (int64_t i = plane * inner; i < last; ++i) out[i] = mapped(i);
      } else {
        const T gain = map.gain[c];
        for (int64_t i = plane * inner; i < last; ++i) out[i] = mapped(i) + addend[i] * gain;
      }
    }
  });
}

}  // namespace skiff::phi::funcs
