// Counts of arithmetic that several makers pass to CountsFlops. A multiply-add counts as two.
#pragma once

#include "skiff/operators/common.h"

namespace skiff::operators {

using framework::OperatorContext;

// The product of the sizes from `first_axis` on.
inline double Elements(const phi::MetaTensor& tensor, int first_axis = 0) {
  return static_cast<double>(tensor.dims().Product(first_axis, tensor.rank()));
}

template <int kFlops>
double FlopsForEachOfX(const OperatorContext& ctx) {
  return kFlops * Elements(ctx.Input("X"));
}

// Both count the direct method, padding included, whatever the kernel does to save arithmetic.
inline double ConvFlops(const OperatorContext& ctx) {
  return 2 * Elements(ctx.Output("Output")) * Elements(ctx.Input("Filter"), 1);
}
inline double ConvTransposeFlops(const OperatorContext& ctx) {
  return 2 * Elements(ctx.Input("Input")) * Elements(ctx.Input("Filter"), 1);
}
// Of either gradient of a convolution.
inline double ConvGradFlops(const OperatorContext& ctx, bool transposed) {
  return 2 * Elements(ctx.Input(transposed ? "Input" : "Output@GRAD")) *
         Elements(ctx.Input("Filter"), 1);
}

// Of a product whose every output element sums `depth` terms.
inline double ProductFlops(const phi::MetaTensor& out, int64_t depth) {
  return 2 * Elements(out) * static_cast<double>(depth);
}

}  // namespace skiff::operators
