#include "skiff/framework/io/pir/value_table.h"

#include <algorithm>

namespace skiff::framework::pir {

ValueTable::ValueTable(const Block& program, Budget* budget) : budget_(budget) {
  bindings_[kAbsent] = {};
  Survey(program);
}

void ValueTable::Survey(const Block& block) {
  for (const Op& op : block.ops) {
    for (ValueId operand : op.operands) {
      Uses& uses = uses_[operand];
      uses = {uses.count + 1, op.position};
    }
    if (op.name == "p" || op.name == "1.data" || op.name == "1.feed") {
      taken_.insert(op.Attr("name").Get<std::string>());
    } else if (op.name == "1.fetch") {
      fetch_names_.emplace(op.Operand(0), op.Attr("name").Get<std::string>());
    }
    for (const Block& inner : op.blocks) Survey(inner);
  }
}

std::string ValueTable::NewVariable(const std::string& stem, const TensorType& type,
                                    BlockDesc* block) {
  Charge(stem);
  std::string name = stem;
  while (!taken_.insert(name).second) name = phi::Format("%s_%d", stem, ++clashes_);
  Declare(name, type, block);
  return name;
}

Names ValueTable::Define(const Op& op, const Value& result, BlockDesc* block) {
  const auto fetched = fetch_names_.find(result.id);
  const std::string stem = fetched != fetch_names_.end()
                               ? fetched->second
                               : phi::Format("%s.%d", WithoutDialect(op.name), result.id);
  Charge(stem);
  Names names;
  for (const TensorType& type : result.types) {
    const std::string suffix = result.is_list ? "." + std::to_string(names.size()) : "";
    names.push_back(NewVariable(stem + suffix, type, block));
  }
  Bind(result, names);
  return names;
}

void ValueTable::Bind(const Value& value, Names names) {
  for (const std::string& name : names) Charge(name);
  if (value.id == kAbsent) return;
  for (const std::string& name : names) {
    int& last_reader = last_reader_of_variable_[name];
    last_reader = std::max(last_reader, uses_[value.id].last_position);
  }
  PADDLE_ENFORCE(bindings_.try_emplace(value.id, Binding{std::move(names), value.is_list}).second,
                 errors::InvalidArgument("value %d is defined twice", value.id));
}

const ValueTable::Binding& ValueTable::Find(ValueId id) const {
  const auto found = bindings_.find(id);
  PADDLE_ENFORCE(found != bindings_.end(),
                 errors::InvalidArgument("value %d is read before it is defined", id));
  return found->second;
}

const Names& ValueTable::Get(ValueId id) const {
  const Names& names = Find(id).names;
  for (const std::string& name : names) Charge(name);
  return names;
}

std::string ValueTable::GetElement(ValueId id, int64_t index) const {
  const Names& list = Find(id).names;
  PADDLE_ENFORCE(index >= 0 && index < std::ssize(list),
                 errors::InvalidArgument("a list of %d has no element %d", list.size(), index));
  Charge(list[index]);
  return list[index];
}

std::string ValueTable::GetOne(ValueId id) const {
  const Binding& binding = Find(id);
  PADDLE_ENFORCE(!binding.is_list && binding.names.size() == 1,
                 errors::InvalidArgument("value %d is not one tensor", id));
  return GetElement(id, 0);
}

bool ValueTable::IsUsedOnce(ValueId id) const {
  const auto found = uses_.find(id);
  return found != uses_.end() && found->second.count == 1;
}

bool ValueTable::IsReadAfter(const std::string& name, const Op& op) const {
  const auto found = last_reader_of_variable_.find(name);
  return found != last_reader_of_variable_.end() && found->second > op.position;
}

VarDesc* Declare(const std::string& name, const TensorType& type, BlockDesc* block) {
  VarDesc* var = block->Var(name);
  var->SetType(type.kind);
  var->SetDataType(type.dtype);
  var->SetShape(type.dims);
  return var;
}

std::string_view WithoutDialect(std::string_view name) { return name.substr(name.find('.') + 1); }

}  // namespace skiff::framework::pir
