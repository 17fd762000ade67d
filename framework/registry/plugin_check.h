#pragma once

#include "skiff/framework/registry/op_info.h"

namespace skiff::framework {

// Throws unless a plug-in's operators, and the kernels that it has staged, fit one another and what
// is registered already.
void CheckPlugin(const OpInfoMap& new_operators);

}  // namespace skiff::framework
