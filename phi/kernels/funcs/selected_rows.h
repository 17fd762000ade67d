#pragma once

#include <algorithm>
#include <span>
#include <utility>

#include "skiff/phi/backends/cpu/cpu_context.h"
#include "skiff/phi/core/selected_rows.h"

namespace skiff::phi::funcs {

inline int64_t RowWidth(const SelectedRows& x) { return x.dims().Product(1, x.rank()); }

// Gives `x`, which has its dims and dtype, room for so many rows, and returns their elements.
template <typename T>
T* AllocRows(const DeviceContext& dev_ctx, int64_t count, SelectedRows* x) {
  DDim dims = x->dims();
  dims[0] = count;
  x->mutable_rows()->resize(count);
  x->mutable_value()->set_dtype(x->dtype());
  x->mutable_value()->Resize(dims);
  return dev_ctx.Alloc<T>(x->mutable_value());
}

// The rows of `x` in rising order and each once, in scratch memory.
template <typename T>
class MergedRows {
 public:
  MergedRows(const CPUContext& dev_ctx, const SelectedRows& x)
      : scratch_(dev_ctx), width_(RowWidth(x)) {
    const int64_t count = std::ssize(x.rows());
    // With its position, so that repeated rows are added in the order given.
    const std::span order(scratch_.Alloc<std::pair<int64_t, int64_t>>(count), count);
    for (int64_t i = 0; i < count; ++i) order[i] = {x.rows()[i], i};
    std::ranges::sort(order);
    rows_ = scratch_.Alloc<int64_t>(count);
    values_ = scratch_.Alloc<T>(count * width_);
    for (const auto& [row, position] : order) {
      PADDLE_ENFORCE(
          row >= 0 && row < x.height(),
          errors::OutOfRange("a SelectedRows of height %d has the row %d", x.height(), row));
      if (size_ == 0 || rows_[size_ - 1] != row) {
        rows_[size_] = row;
        std::fill_n(values_ + size_++ * width_, width_, T{0});
      }
      const T* from = x.value().data<T>() + position * width_;
      T* to = values_ + (size_ - 1) * width_;
      for (int64_t i = 0; i < width_; ++i) to[i] += from[i];
    }
  }

  int64_t width() const { return width_; }
  std::span<const int64_t> rows() const { return {rows_, static_cast<size_t>(size_)}; }
  std::span<const T> values() const { return {values_, static_cast<size_t>(size_ * width_)}; }
  // Of the row at that position of rows().
  const T* At(int64_t position) const { return values_ + position * width_; }

 private:
  ScratchGuard scratch_;
  int64_t width_;
  int64_t size_ = 0;
  int64_t* rows_;
  T* values_;
};

}  // namespace skiff::phi::funcs
