// Folds any set of a tensor's axes, in one pass through its memory. The walk is compiled once, and
// hands out two-dimensional blocks; only the loop over a block is compiled for each reduction.
#pragma once

#include <algorithm>
#include <functional>
#include <limits>

#include "absl/functional/function_ref.h"
#include "skiff/phi/infermeta/reduce.h"
#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/cpu/simd/sum.h"

namespace skiff::phi::funcs {

// What elements of T are added in: a float would stop growing after 2^24 ones.
template <typename T>
using Accumulator = std::conditional_t<std::is_floating_point_v<T>, double, int64_t>;

// The ends of T's order, from which searches for an extreme start.
template <typename T>
inline constexpr T kHighest = std::is_floating_point_v<T> ? std::numeric_limits<T>::infinity()
                                                          : std::numeric_limits<T>::max();
template <typename T>
inline constexpr T kLowest = std::is_floating_point_v<T> ? static_cast<T>(-kHighest<T>)
                                                         : std::numeric_limits<T>::lowest();

// Where one of the outer * inner lines along the middle axis starts. Its elements are `inner`
// apart.
inline int64_t LineStart(const AxisSplit& split, int64_t line) {
  return line / split.inner * split.size * split.inner + line % split.inner;
}

// Element x + i * columns + j of the input goes into out + i * row_stride + j * column_stride.
struct ReduceBlock {
  int64_t rows;
  int64_t columns;
  int64_t x;
  int64_t out;
  int64_t row_stride;
  int64_t column_stride;
};

// For each axis of `x`, the stride of `out`, which has lost `axes` or has 1 for them: 0 for those.
DDim ReducedStrides(const MetaTensor& x, AxisSet axes, const MetaTensor& out);

// Blocks that are visited at the same time share no element of the output.
void ForEachReduceBlock(const CPUContext& dev_ctx, const MetaTensor& x, const DDim& out_strides,
                        absl::FunctionRef<void(const ReduceBlock&)> visit);

// Folds a block by `total = step(total, element)`.
template <typename T, typename Total, typename Step>
void FoldBlock(const ReduceBlock& block, const T* x, Total* totals, const Step& step) {
  const int64_t columns = block.columns;
  const int64_t stride = block.column_stride;
  for (int64_t i = 0; i < block.rows; ++i) {
    const T* row = x + block.x + i * columns;
    Total* to = totals + block.out + i * block.row_stride;
    if (stride == 0) {
      Total total = *to;
      for (int64_t j = 0; j < columns; ++j) total = step(total, row[j]);
      *to = total;
    } else {
      for (int64_t j = 0; j < columns; ++j) to[j * stride] = step(to[j * stride], row[j]);
    }
  }
}

// FoldBlock for sums, with vectors where it can.
template <typename T>
void AddBlock(const ReduceBlock& block, const T* x, Accumulator<T>* sums) {
  if constexpr (std::is_same_v<T, float>) {
    if (block.column_stride == 0) {
      for (int64_t i = 0; i < block.rows; ++i) {
        sums[block.out + i * block.row_stride] +=
            simd::Sum(x + block.x + i * block.columns, block.columns);
      }
      return;
    }
    if (block.column_stride == 1 && block.row_stride == 0) {
      return simd::AddColumns(x + block.x, block.rows, block.columns, sums + block.out);
    }
  }
  FoldBlock(block, x, sums, std::plus<Accumulator<T>>());
}

// Each element of `out` is `finish(total)`, where the total starts as `initial`. `step` is as for
// FoldBlock, or else has FoldBlock's first three parameters and takes its place.
template <typename T, typename Total, typename Step, typename Finish>
void Reduce(const CPUContext& dev_ctx, const DenseTensor& x, AxisSet axes, Total initial,
            const Step& step, const Finish& finish, DenseTensor* out) {
  ScratchGuard scratch(dev_ctx);
  auto* totals = scratch.Alloc<Total>(out->numel());
  std::fill_n(totals, out->numel(), initial);
  ForEachReduceBlock(dev_ctx, x, ReducedStrides(x, axes, *out), [&](const ReduceBlock& block) {
    if constexpr (std::is_invocable_v<Step, Total, T>) {
      FoldBlock(block, x.data<T>(), totals, step);
    } else {
      step(block, x.data<T>(), totals);
    }
  });
  T* result = dev_ctx.Alloc<T>(out);
  for (int64_t i = 0; i < out->numel(); ++i) result[i] = static_cast<T>(finish(totals[i]));
}

}  // namespace skiff::phi::funcs
