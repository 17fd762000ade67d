// The loop behind broadcasting, transposing, slicing and reducing: one index space, walked through
// several tensors that each have strides of their own.
#pragma once

#include <array>
#include <cstdint>

#include "skiff/phi/core/ddim.h"

namespace skiff::phi::funcs {

template <int kOperands>
class StridedLoop {
 public:
  using Offsets = std::array<int64_t, kOperands>;

  // Strides are in elements, one for each of `dims`: 0 repeats, and a negative one runs backwards.
  // Axes of size 1 are dropped and neighbours that every operand crosses evenly are merged, so that
  // rows are as long as they can be.
  StridedLoop(const DDim& dims, const std::array<DDim, kOperands>& strides) {
    for (int axis = dims.size() - 1; axis >= 0; --axis) {
      if (dims[axis] == 1) continue;
      bool merges = rank_ > 0;
      for (int i = 0; i < kOperands && merges; ++i) {
        merges = strides[i][axis] == strides_[rank_ - 1][i] * sizes_[rank_ - 1];
      }
      if (merges) {
        sizes_[rank_ - 1] *= dims[axis];
        continue;
      }
      for (int i = 0; i < kOperands; ++i) strides_[rank_][i] = strides[i][axis];
      sizes_[rank_++] = dims[axis];
    }
    if (rank_ == 0) sizes_[rank_++] = 1;
    rows_ = sizes_[0] == 0 ? 0 : 1;
    for (int axis = 1; axis < rank_; ++axis) rows_ *= sizes_[axis];
  }

  // What is left after merging. Axis 0 is the innermost here: it runs along a row.
  int rank() const { return rank_; }
  int64_t size(int axis) const { return sizes_[axis]; }
  const Offsets& strides(int axis) const { return strides_[axis]; }

  int64_t rows() const { return rows_; }
  int64_t row_size() const { return sizes_[0]; }
  const Offsets& row_strides() const { return strides_[0]; }

  // Calls `visit(offsets)` with each operand's offset at the start of rows [begin, end).
  template <typename Visit>
  void ForEachRow(int64_t begin, int64_t end, const Visit& visit) const {
    if (begin >= end) return;
    std::array<int64_t, DDim::kMaxRank> index{};
    Offsets offsets{};
    int64_t rest = begin;
    for (int axis = 1; axis < rank_; ++axis) {
      index[axis] = rest % sizes_[axis];
      rest /= sizes_[axis];
      Advance(axis, index[axis], &offsets);
    }
    for (int64_t row = begin; row < end; ++row) {
      visit(offsets);
      for (int axis = 1; axis < rank_; ++axis) {
        Advance(axis, 1, &offsets);
        if (++index[axis] < sizes_[axis]) break;
        Advance(axis, -sizes_[axis], &offsets);
        index[axis] = 0;
      }
    }
  }

  // Calls `visit(offsets)` for every element, in order.
  template <typename Visit>
  void ForEach(const Visit& visit) const {
    ForEachRow(0, rows_, [&](Offsets offsets) {
      for (int64_t i = 0; i < sizes_[0]; ++i) {
        visit(offsets);
        Advance(0, 1, &offsets);
      }
    });
  }

 private:
  void Advance(int axis, int64_t steps, Offsets* offsets) const {
    for (int i = 0; i < kOperands; ++i) (*offsets)[i] += steps * strides_[axis][i];
  }

  std::array<int64_t, DDim::kMaxRank> sizes_{};
  std::array<Offsets, DDim::kMaxRank> strides_{};
  int rank_ = 0;
  int64_t rows_ = 0;
};

// The strides with which a tensor of `dims` and `strides` is read as one of `rank` dimensions, when
// its first dimension lies at `first_axis`. Missing dimensions, and those of size 1, repeat.
inline DDim BroadcastStrides(const DDim& dims, const DDim& strides, int rank, int first_axis) {
  DDim result = DDim::Filled(rank, 0);
  for (int axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] != 1) result[first_axis + axis] = strides[axis];
  }
  return result;
}

}  // namespace skiff::phi::funcs
