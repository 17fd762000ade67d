// Calls an operator's kernel eagerly, with arguments whose types are known only from its maker.
#pragma once

#include <vector>

#include "skiff/framework/registry/op_proto.h"
#include "skiff/framework/testing/op_test.h"
#include "skiff/phi/api/tensor.h"

namespace skiff::testing {

using EagerSlots = std::vector<std::vector<phi::api::Tensor>>;

// All are in the maker's order. An output's slot has as many tensors as are wanted.
void CallEagerly(const framework::OpProto& proto, const EagerSlots& inputs,
                 const std::vector<framework::Attribute>& attrs, EagerSlots* outputs);

// The case's outputs, from an eager call on the CPU.
std::vector<DenseTensor> RunEagerly(const OpTest::Case& test);

}  // namespace skiff::testing
