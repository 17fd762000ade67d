#pragma once

#include <algorithm>
#include <limits>

#include "plugins/portable/items/fold.h"
#include "plugins/portable/launch.h"
#include "plugins/portable/walk.h"
#include "skiff/phi/infermeta/reduce.h"

namespace skiff::phi::portable {

// The fields are those of FoldParams.
struct Reduction {
  int function = kAdd;
  int term = kElement;
  int64_t divisor = 1;
};

// Queues the reduction of a row-major `x` along `axes`. `centres` is laid out like `out`, and is
// null for kElement. Long runs are folded as a tree, which gives a device many items to work on
// and keeps the rounding error of a sum small.
template <typename T>
void Reduce(const CustomContext& dev_ctx, const Reduction& reduction, const DDim& dims,
            AxisSet axes, const T* x, std::type_identity_t<const T*> centres, T* out) {
  constexpr int64_t kLongestRun = 128;
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  ToIndex(dims.Product());
  DDim kept = dims;
  DDim folded = dims;
  for (int axis = 0; axis < dims.size(); ++axis) (axes[axis] ? kept : folded)[axis] = 1;
  const int64_t results = kept.Product();
  const int64_t parts = std::max<int64_t>(CeilDiv(folded.Product(), kLongestRun), 1);
  const int function = reduction.function;
  const float initial = function == kAdd            ? 0
                        : function == kMultiply     ? 1
                        : function == kMaximumOrNan ? -kInfinity
                                                    : kInfinity;

  ScratchGuard scratch(dev_ctx);
  T* totals = parts == 1 ? out : scratch.Alloc<T>(results * parts);
  const DDim strides = RowMajorStrides(dims);
  Launch<Fold<T>>(dev_ctx, results * parts,
                  {.function = function,
                   .term = reduction.term,
                   .initial = initial,
                   .divisor = parts == 1 ? ToIndex(reduction.divisor) : 1,
                   .size = ToIndex(folded.Product()),
                   .parts = ToIndex(parts),
                   .results = MakeWalk(kept, {strides}),
                   .folded = MakeWalk(folded, {strides})},
                  x, centres, totals);
  if (parts == 1) return;
  Reduce<T>(dev_ctx, {function, kElement, reduction.divisor}, {results, parts}, AxisSet().set(1),
            totals, nullptr, out);
}

// Allocates `out`. The mean of nothing is NaN.
template <typename T>
void Average(const CustomContext& dev_ctx, const DenseTensor& x, AxisSet axes, DenseTensor* out) {
  Reduce(dev_ctx, {.divisor = x.numel() / std::max<int64_t>(out->numel(), 1)}, x.dims(), axes,
         x.data<T>(), nullptr, dev_ctx.Alloc<T>(out));
}

}  // namespace skiff::phi::portable
