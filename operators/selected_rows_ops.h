#pragma once

#include "skiff/operators/common.h"

namespace skiff::operators {

// Out is a SelectedRows if every variable of X is, and otherwise dense.
class SparseIfAllOfXAre : public framework::VarTypeInference {
 public:
  void operator()(framework::InferVarTypeContext* ctx) const override;
};

}  // namespace skiff::operators
