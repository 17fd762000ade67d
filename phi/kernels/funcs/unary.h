// Kernels that map each element to another, made from a function of one element.
#pragma once

#include "skiff/phi/kernels/funcs/register.h"

namespace skiff::phi::funcs {

// Allocates `out`, and calls `map(from, to, count)` on runs that cover it.
template <typename T, typename Out = T, typename Map>
void MapRuns(const CPUContext& dev_ctx, const DenseTensor& x, DenseTensor* out, const Map& map) {
  const T* from = x.data<T>();
  Out* to = dev_ctx.Alloc<Out>(out);
  dev_ctx.ParallelFor(x.numel(), 1, [&](int64_t begin, int64_t end) {
    map(from + begin, to + begin, end - begin);
  });
}

template <auto kFunction>
struct Unary;

// The function's parameters after the element are the operator's attributes.
template <typename Out, typename T, typename... Attributes, Out (*kFunction)(T, Attributes...)>
struct Unary<kFunction> {
  static void Kernel(const CPUContext& dev_ctx, const DenseTensor& x, Attributes... attributes,
                     DenseTensor* out) {
    MapRuns<T, Out>(dev_ctx, x, out, [=](const T* from, Out* to, int64_t count) {
      for (int64_t i = 0; i < count; ++i) to[i] = kFunction(from[i], attributes...);
    });
  }
};

}  // namespace skiff::phi::funcs

// Registers `function<T>(x, attributes...)` for float and for the types that follow.
#define SKIFF_REGISTER_UNARY_KERNEL(name, function, ...) \
  SKIFF_REGISTER_IN_BOTH_LAYOUTS(name, funcs::Unary<function<T>>::Kernel, __VA_ARGS__)
