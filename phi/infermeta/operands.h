// Checks of an input that has the dtype of the operator's main one, `x`. They pass if it is absent.
#pragma once

#include "skiff/phi/infermeta/common.h"

namespace skiff::phi {

inline void CheckOperand(const char* name, const MetaTensor* operand, const MetaTensor& x,
                         const DDim& dims) {
  if (operand == nullptr) return;
  CheckDims(name, *operand, dims);
  CheckDataType(name, *operand, x.dtype());
}

// For one whose shape does not matter, such as a bias.
inline void CheckParameter(const char* name, const MetaTensor* parameter, const MetaTensor& x,
                           int64_t numel) {
  if (parameter == nullptr) return;
  CheckNumel(name, *parameter, numel);
  CheckDataType(name, *parameter, x.dtype());
}

}  // namespace skiff::phi
