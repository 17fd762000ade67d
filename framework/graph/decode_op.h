// From an OpDesc, which may say anything, to a Node, which agrees with its maker.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "skiff/framework/graph/graph.h"
#include "skiff/framework/program/var_desc.h"

namespace skiff::framework {

struct NameResolver {
  std::function<Value*(const std::string& name, const SlotDef& slot)> read;
  // Called after all reads.
  std::function<Value*(const std::string& name)> write;
};

// Fills in defaults, checks attributes and slots, and drops what the kernel never sees. The node is
// in no graph yet, and has no body.
Node DecodeOp(const OpDesc& desc, const NameResolver& names);

// The variables for which DecodeOp will call `write`.
std::vector<std::string> WrittenNames(const OpDesc& desc);
// The variables whose elements stand in for its attributes.
std::vector<std::string> AttributeVariables(const OpDesc& desc);

// A declaration as metadata. Throws for a variable that is no tensor.
phi::MetaTensor DeclaredMeta(const VarDesc& var);

}  // namespace skiff::framework
