// PIR passes many attributes as tensors, made by `full` or `full_int_array` just for the purpose.
// Here they become attribute values again.
#pragma once

#include <map>
#include <string>
#include <unordered_set>

#include "skiff/framework/io/pir/value_table.h"

namespace skiff::framework::pir {

class Literals {
 public:
  explicit Literals(Budget* budget) : budget_(budget) {}

  // If `op` makes a literal, notes that the variable `name` holds it. Nothing may overwrite it.
  void Record(const Op& op, const std::string& name);

  // The attribute that a tensor, or a list of them end to end, stands for: its value if that is
  // literal, and else references to the variables. An empty tensor gives an empty IntArray.
  Attribute ToAttribute(const Names& names, bool is_list) const;

  // Removes the literals that no operator reads as a tensor. Paddle 2.6's passes crash on one.
  void RemoveUnread(ProgramDesc* program) const;

 private:
  // The value of a literal, for one more use.
  const Attribute& Use(const std::string& name) const;

  Budget* budget_;
  std::unordered_set<std::string> variables_;
  std::map<std::string, Attribute> values_;  // A Scalar or a list. Not those of a long `full`.
};

// Every variable that `op` reads, through a slot or an attribute.
Names VariablesRead(const OpDesc& op);

}  // namespace skiff::framework::pir
