#include "skiff/framework/io/pir/literals.h"

#include <algorithm>
#include <unordered_set>

#include "skiff/framework/registry/attr_lookup.h"

namespace skiff::framework::pir {
namespace {

// A longer `full` is data rather than sizes or axes.
constexpr int64_t kLongestList = 2 * int64_t{phi::DDim::kMaxRank};

Attribute ValueOfFull(const Op& op) {
  const int64_t count = phi::DDim(op.Attr("shape").As<phi::IntArray>()).Product();
  const Attribute& dtype = op.Attr("dtype");
  if (count < 0 || count > kLongestList || dtype.type() != AttrType::kDataType) return {};
  if (count == 0) return phi::IntArray();
  // The file may hold the number more precisely than the tensor would.
  const auto number = op.Attr("value").As<phi::Scalar>();
  const phi::Scalar element = phi::VisitDataType(
      dtype.Get<phi::DataType>(), [&]<typename T>() { return phi::Scalar(number.to<T>()); });
  return count == 1 ? Attribute(element) : Attribute(std::vector<phi::Scalar>(count, element));
}

}  // namespace

void Literals::Record(const Op& op, const std::string& name) {
  if (op.name != "1.full" && op.name != "1.full_int_array") return;
  variables_.insert(name);
  const Attribute value =
      op.name == "1.full" ? ValueOfFull(op) : op.Attr("value").ConvertTo(AttrType::kLongs);
  if (!value.empty()) values_[name] = value;
}

const Attribute& Literals::Use(const std::string& name) const {
  const Attribute& value = values_.at(name);
  const bool may_be_long = value.type() == AttrType::kLongs;
  budget_->Spend(sizeof(phi::Scalar) * (may_be_long ? value.Get<phi::IntArray>().size() : 1));
  return value;
}

Attribute Literals::ToAttribute(const Names& names, bool is_list) const {
  if (names.empty()) return phi::IntArray();
  if (!is_list) return values_.contains(names[0]) ? Use(names[0]) : Attribute(VarRef{names[0]});
  if (!std::ranges::all_of(names, [this](const auto& name) { return values_.contains(name); })) {
    std::vector<VarRef> references;
    for (const std::string& name : names) references.push_back({name});
    return references;
  }
  std::vector<phi::Scalar> numbers;
  for (const std::string& name : names) {
    const auto part = Use(name).As<std::vector<phi::Scalar>>();
    numbers.insert(numbers.end(), part.begin(), part.end());
  }
  return numbers;
}

void Literals::RemoveUnread(ProgramDesc* program) const {
  std::unordered_set<std::string> unread = variables_;
  for (int id = 0; id < program->Size(); ++id) {
    for (const OpDesc& op : program->Block(id).AllOps()) {
      for (const std::string& name : VariablesRead(op)) unread.erase(name);
    }
  }
  for (int id = 0; id < program->Size(); ++id) {
    BlockDesc* block = program->MutableBlock(id);
    std::erase_if(*block->MutableOps(), [&](const OpDesc& op) {
      const Names& outputs = op.Output("Out");
      if (outputs.size() != 1 || !unread.contains(outputs[0])) return false;
      block->RemoveVar(outputs[0]);
      return true;
    });
  }
}

Names VariablesRead(const OpDesc& op) {
  Names read;
  for (const auto& [slot, names] : op.Inputs()) read.insert(read.end(), names.begin(), names.end());
  for (const auto& [key, value] : op.Attrs()) {
    for (std::string& name : VariablesOf(value)) read.push_back(std::move(name));
  }
  return read;
}

}  // namespace skiff::framework::pir
