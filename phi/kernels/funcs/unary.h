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

// Allocates `x_grad`, and calls `map(saved, out_grad, x_grad, count)` on runs that cover it.
template <typename T, typename Map>
void MapGradRuns(const CPUContext& dev_ctx, const DenseTensor& saved, const DenseTensor& out_grad,
                 DenseTensor* x_grad, const Map& map) {
  const T* first = out_grad.data<T>();
  MapRuns<T>(dev_ctx, out_grad, x_grad, [&](const T* from, T* to, int64_t count) {
    map(saved.data<T>() + (from - first), from, to, count);
  });
}

template <auto kSlope>
struct UnaryGrad;

// The slope is a function of the tensor that the gradient operator reads, X or Out, and of the
// attributes.
template <typename T, typename... Attributes, T (*kSlope)(T, Attributes...)>
struct UnaryGrad<kSlope> {
  static void Kernel(const CPUContext& dev_ctx, const DenseTensor& saved,
                     const DenseTensor& out_grad, Attributes... attributes, DenseTensor* x_grad) {
    MapGradRuns<T>(dev_ctx, saved, out_grad, x_grad,
                   [=](const T* at, const T* from, T* to, int64_t count) {
                     for (int64_t i = 0; i < count; ++i)
                       to[i] = from[i] * kSlope(at[i], attributes...);
                   });
  }
};

}  // namespace skiff::phi::funcs

// Registers `function<T>(x, attributes...)` for float and for the types that follow.
#define SKIFF_REGISTER_UNARY_KERNEL(name, function, ...) \
  SKIFF_REGISTER_IN_BOTH_LAYOUTS(name, funcs::Unary<function<T>>::Kernel, __VA_ARGS__)

// Registers the gradient whose slope is `slope<T>(saved, attributes...)`.
#define SKIFF_REGISTER_UNARY_GRAD_KERNEL(name, slope) \
  SKIFF_REGISTER_IN_BOTH_LAYOUTS(name, funcs::UnaryGrad<slope<T>>::Kernel, double)
