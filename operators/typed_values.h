#pragma once

#include "skiff/operators/common.h"

namespace skiff::operators {

// Older files have a list of constants for each dtype, of which one is filled, where newer ones
// have `values`.
inline void UpgradeTypedValues(OpDesc* op) {
  for (const char* name : {"bool_values", "int32_values", "int64_values", "fp16_values",
                           "fp32_values", "fp64_values"}) {
    if (!op->HasAttr(name)) continue;
    const Attribute values = op->GetAttr(name).ConvertTo(phi::AttrType::kScalars);
    if (!values.Get<std::vector<Scalar>>().empty()) op->SetAttr("values", values);
  }
}

}  // namespace skiff::operators
