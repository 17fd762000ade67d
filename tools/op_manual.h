// An operator's entry in the manual, put into words from the registry.
#pragma once

#include <string>
#include <vector>

#include "skiff/framework/registry/op_info.h"

namespace skiff::tools {

// A slot or an attribute.
struct ManualItem {
  std::string role;  // "in", "attr" or "out".
  std::string name;
  std::string form;  // Such as "optional list", or "int[], default [1, 1]".
  std::string comment;

  bool operator==(const ManualItem&) const = default;
};

struct ManualEntry {
  std::string type;
  std::string family;  // From the name of the file that defines it.
  std::string comment;
  std::vector<ManualItem> items;
  std::vector<std::string> ignored;  // Slots and attributes that a program may hold, to no effect.
  std::vector<std::string> keys;     // One for each backend and layout, with its dtypes.
  std::vector<std::string> pir_names;
  std::string forward;   // The operator whose gradient it is, if any.
  std::string gradient;  // How its own gradient is found, if not by a `_grad` operator.
};

ManualEntry DescribeOperator(const framework::OpInfo& info);

// The contents of docs/operators.md.
std::string MarkdownManual(const std::vector<ManualEntry>& entries);

}  // namespace skiff::tools
