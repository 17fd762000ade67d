// Makers, InferMeta functions and kernels are written apart and called through untyped arrays.
// These checks are what makes that safe. A mismatch names the argument and both sources.
#pragma once

#include "skiff/framework/registry/op_info.h"

namespace skiff::framework {

// The operator's functor, or else the InferMeta under its kernel's name. Null if it has neither.
// The function is checked against the maker.
const phi::Function* CheckedInferMeta(const OpInfo& op);

void CheckInferMetaSignature(const OpProto& proto, const phi::Function& infer_meta);

// Checks the kernel, its planner and its packers against the maker.
void CheckKernelSignature(const OpProto& proto, const phi::Kernel& kernel);

}  // namespace skiff::framework
