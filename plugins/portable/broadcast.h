// Arithmetic on device memory between shapes that broadcast, and its reverse.
#pragma once

#include "plugins/portable/reduce.h"

namespace skiff::phi::portable {

// Queues out = x `function` y, where `out` has these dims, and x and y these strides along them.
template <typename T>
void Apply(const CustomContext& dev_ctx, int function, const DDim& dims, const T* x,
           const DDim& x_strides, const T* y, const DDim& y_strides, T* out) {
  Launch<Arithmetic<T>>(dev_ctx, dims.Product(), {function, MakeWalk(dims, {x_strides, y_strides})},
                        x, y, out);
}

// The same for `count` elements of each.
template <typename T>
void Apply(const CustomContext& dev_ctx, int function, int64_t count, const T* x, const T* y,
           T* out) {
  Apply(dev_ctx, function, {count}, x, {1}, y, {1}, out);
}

// The two are the same memory, or do not overlap.
template <typename T>
void CopyElements(const CustomContext& dev_ctx, int64_t count, const T* from, T* to) {
  dev_ctx.CopyBytes(reinterpret_cast<std::byte*>(to), reinterpret_cast<const std::byte*>(from),
                    count * sizeof(T));
}

// The gradient of a broadcast: sums a row-major `x` along the axes on which `out` has no stride,
// and divides by `divisor`. If there are none, the two may be the same memory.
template <typename T>
void SumStretched(const CustomContext& dev_ctx, const DDim& dims, const T* x,
                  const DDim& out_strides, T* out, int divisor = 1) {
  AxisSet axes;
  for (int axis = 0; axis < dims.size(); ++axis) {
    axes[axis] = out_strides[axis] == 0 && dims[axis] != 1;
  }
  if (axes.none() && divisor == 1) return CopyElements(dev_ctx, dims.Product(), x, out);
  Reduce(dev_ctx, {.divisor = divisor}, dims, axes, x, nullptr, out);
}

}  // namespace skiff::phi::portable
