// What reductions' shapes and kernels agree on.
#pragma once

#include <bitset>

#include "skiff/phi/common/scalar.h"
#include "skiff/phi/core/ddim.h"

#pragma GCC visibility push(default)
namespace skiff::phi {

using AxisSet = std::bitset<DDim::kMaxRank>;

// An empty list stands for every axis. Refuses an axis that is out of range or given twice.
AxisSet ReducedAxes(int rank, std::span<const int64_t> axes, bool reduce_all);

inline AxisSet ReducedAxis(int rank, int64_t axis, bool reduce_all) {
  return ReducedAxes(rank, {&axis, 1}, reduce_all);
}

// The dtype in which reduce_sum adds.
constexpr DataType SumDataType(DataType input, DataType requested) {
  if (requested != DataType::UNDEFINED) return requested;
  return input == DataType::BOOL || input == DataType::INT32 ? DataType::INT64 : input;
}

}  // namespace skiff::phi
#pragma GCC visibility pop
