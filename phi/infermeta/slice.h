// The window that an index such as x[1:, ::-2, 3, None] selects. InferMeta takes its dims, and
// kernels also its place in memory.
#pragma once

#include <span>

#include "skiff/phi/core/meta_tensor.h"

#pragma GCC visibility push(default)
namespace skiff::phi {

struct BasicIndex {
  std::span<const int64_t> axes;
  std::span<const int64_t> starts;
  std::span<const int64_t> ends;
  std::span<const int64_t> steps = {};  // Empty means all 1.
  std::span<const int64_t> decreased_axes = {};
  std::span<const int64_t> none_axes = {};
  // If false, with a negative step, an end of -1 lies before the first element. An end below -size
  // then lies at the first element, except in an assignment.
  bool python_bounds = true;
  // An assignment to an integer index that selects nothing does nothing, and is no error.
  bool is_assignment = false;
};

struct Window {
  DDim dims;
  DDim strides;        // In elements of the tensor's memory, whatever its layout.
  int64_t offset = 0;  // Of the first element.
};

// Refuses an index that does not suit `x`. Before the program runs, only the dims mean anything,
// and a bound of -1 may stand for one that a tensor will give.
Window SelectWindow(const MetaTensor& x, const BasicIndex& index, MetaConfig config = {});

// `value` without the leading sizes of 1 that it has beyond the rank of `target`. Refuses it unless
// it then broadcasts to `target`.
DDim AssignableDims(DDim value, const DDim& target);

}  // namespace skiff::phi
#pragma GCC visibility pop
