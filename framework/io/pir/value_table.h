// Which variables of the translated program stand for each PIR value.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "skiff/framework/io/pir/budget.h"
#include "skiff/framework/io/pir/program.h"
#include "skiff/framework/program/program_desc.h"

namespace skiff::framework::pir {

// None for an absent value, one for a tensor, and any number for a list.
using Names = std::vector<std::string>;

class ValueTable {
 public:
  // Surveys the program, for the names that it fixes and for where each value is last read.
  ValueTable(const Block& program, Budget* budget);

  // Declares a variable whose name is new, and is `stem` if possible.
  std::string NewVariable(const std::string& stem, const TensorType& type, BlockDesc* block);
  // Declares new variables for a result of `op`, and binds it to them.
  Names Define(const Op& op, const Value& result, BlockDesc* block);
  void Bind(const Value& value, Names names);

  // These throw for a value that is not bound yet.
  const Names& Get(ValueId id) const;
  std::string GetElement(ValueId id, int64_t index) const;
  bool IsList(ValueId id) const { return Find(id).is_list; }
  // Throws unless the value is one tensor.
  std::string GetOne(ValueId id) const;

  // Whether just one operand in the program is this value.
  bool IsUsedOnce(ValueId id) const;
  // Whether an operator after `op`, or inside it, reads a value that is bound to the variable.
  bool IsReadAfter(const std::string& name, const Op& op) const;

 private:
  struct Binding {
    Names names;
    bool is_list = false;
  };

  struct Uses {
    int count = 0;
    int last_position = 0;
  };

  void Survey(const Block& block);
  const Binding& Find(ValueId id) const;
  // Accounts for a copy of `name`.
  void Charge(const std::string& name) const { budget_->Spend(sizeof(std::string) + name.size()); }

  Budget* budget_;
  std::unordered_map<ValueId, Binding> bindings_;
  std::unordered_map<ValueId, Uses> uses_;
  std::unordered_map<std::string, int> last_reader_of_variable_;
  std::unordered_map<ValueId, std::string> fetch_names_;
  std::unordered_set<std::string> taken_ = {"feed", "fetch"};
  int clashes_ = 0;
};

VarDesc* Declare(const std::string& name, const TensorType& type, BlockDesc* block);

// "1.relu_" gives "relu_".
std::string_view WithoutDialect(std::string_view name);

}  // namespace skiff::framework::pir
