// What the registry says of a PIR operator: its type, and what its operands and results mean.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "skiff/framework/registry/op_proto.h"

namespace skiff::framework::pir {

// A PirForm with its defaults filled in.
struct Signature {
  const OpProto* proto = nullptr;
  const PirForm* form = nullptr;
  std::vector<std::string> operands = {};
  std::vector<std::string> results = {};
  // For an in-place variant: from a result to the operand that it is written over, by position.
  std::map<size_t, size_t> overwrites = {};

  // Whether an operand of this name is an attribute passed as a tensor, rather than a slot.
  bool IsAttribute(const std::string& operand) const;
};

class SignatureTable {
 public:
  // By the name with its dialect. Null if no registered operator has this form.
  const Signature* Find(const std::string& name);

 private:
  std::map<std::string, std::optional<Signature>> known_;
};

}  // namespace skiff::framework::pir
