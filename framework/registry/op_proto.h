// Everything that an operator declares about itself. A maker (op_maker.h) fills it in.
#pragma once

#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <typeinfo>
#include <utility>
#include <vector>

#include "skiff/framework/program/op_desc.h"
#include "skiff/phi/common/place.h"

#pragma GCC visibility push(default)
namespace skiff::framework {

class ExecutionContext;
class OperatorContext;
struct OpInfo;

// An input or an output.
struct SlotDef {
  std::string name;
  std::string comment;
  bool duplicable = false;
  bool dispensable = false;
  bool unused = false;
  bool meta_only = false;
  bool may_be_unset = false;
  std::string view_of = {};
  std::string overwrites = {};
  std::string dropped_if = {};
  std::string shape_of = {};
  int rank = -1;

  // Takes a list of variables.
  SlotDef& AsDuplicable();
  // May be absent. The kernel then gets null, as it does for such an output that nothing reads.
  SlotDef& AsDispensable();
  // Programs may name it, but the kernel never sees it (XShape).
  SlotDef& AsUnused();

  // Input: the kernel looks at its dims and dtype alone, so shape arithmetic can start from it.
  SlotDef& ReadsOnlyMeta();
  // Input: it may come from a branch that was not taken.
  SlotDef& MayBeUnset();

  // Output: it has the very bytes of that input. The executor shares the memory and skips the
  // kernel where it can, and the kernel copies where it cannot.
  SlotDef& AsViewOf(std::string input);
  // Output: the kernel is still right if it is written over that input, when both have the same
  // dims, dtype and layout, and no other slot reads that memory.
  SlotDef& MayOverwrite(std::string input);
  // Output: it is absent, and its variable keeps its value, if that bool attribute is true.
  SlotDef& DroppedIf(std::string attribute);
  // Output: it always has this rank, which passes can rely on even if the inputs' are unknown.
  SlotDef& OfRank(int always);
  // Output: it exists only to tell the gradient operator the dims of that input (XShape). Nothing
  // is written, and the gradient's slot of this name gets the input itself.
  SlotDef& AsShapeOf(std::string input);
};

struct AttrDef {
  // A slot of tensors that override the attribute.
  struct TensorSource {
    std::string slot;
    bool list;
  };

  std::string name;
  std::string comment;
  AttrType type;
  const std::type_info* enum_type = nullptr;
  Attribute default_value = {};  // Empty if the attribute is required.
  std::vector<std::pair<std::string, int>> enumerators = {};
  std::vector<TensorSource> tensor_sources = {};  // The first that is present wins.
  double lowest = -std::numeric_limits<double>::infinity();
  double highest = std::numeric_limits<double>::infinity();
  std::vector<int> sizes = {};
  std::function<void(const Attribute&)> checker = {};
  bool is_shape = false;
  bool unused = false;
  bool only_default = false;

  // Converts what a program gives (empty for nothing) to what the kernel takes, and checks it.
  Attribute Decode(const Attribute& given) const;
  // A decoded value as text, with an enum by its name.
  std::string Print(const Attribute& value) const;
};

// How an operator appears in Paddle 3's PIR files. Unless said otherwise, operands and results are
// the maker's inputs and outputs in order (unused ones last), and attributes keep their names.
struct PirForm {
  std::string name;  // Without its dialect, and without the `_` of an in-place variant.
  std::optional<std::vector<std::string>> operands = {};
  std::optional<std::vector<std::string>> results = {};
  std::vector<std::pair<std::string, std::string>> renames = {};
  AttributeMap fixed = {};
  void (*adjust)(OpDesc*) = nullptr;

  // Each is the name of an input slot, or of an attribute that PIR passes as a tensor, or "" to
  // ignore the operand.
  PirForm& Operands(std::initializer_list<const char*> names);
  PirForm& Results(std::initializer_list<const char*> names);
  PirForm& Rename(std::string pir_attribute, std::string attribute);
  // An attribute whose value is implied by this form.
  PirForm& Set(const std::string& attribute, Attribute value);
  // For what the rest cannot say. It sees the translated operator, in which an attribute passed as
  // a tensor is its value if that is a literal, and a VarRef or a list of them otherwise.
  PirForm& Adjust(void (*function)(OpDesc*));
};

// What an operator has to do with other processes.
enum class Communication { kNone, kSend, kReceive, kCollective };

struct OpProto {
  std::string type;
  std::string comment;
  std::string kernel_name;
  const char* source = "";

  // In this order, these are the parameters of its kernels and of its InferMeta.
  std::vector<SlotDef> inputs;
  std::vector<AttrDef> attrs;
  std::vector<SlotDef> outputs;

  std::vector<SlotDef> unused_inputs;
  std::vector<AttrDef> unused_attrs;
  std::vector<SlotDef> unused_outputs;

  std::vector<PirForm> pir_forms;
  void (*upgrade)(OpDesc*) = nullptr;
  phi::Place (*copies_to)(const ExecutionContext&) = nullptr;
  double (*count_flops)(const OperatorContext&) = nullptr;
  bool has_side_effects = false;
  bool has_data_dependent_shape = false;
  bool is_random = false;
  Communication communication = Communication::kNone;

  // Of a gradient operator: the forward one, and the slot that stands in for each input of that
  // which it does not read.
  const OpInfo* forward = nullptr;
  std::map<std::string, std::string, std::less<>> stand_ins;

  // Positions in inputs, attrs and outputs. They throw NotFound.
  int InputIndex(std::string_view name) const;
  int AttrIndex(std::string_view name) const;
  int OutputIndex(std::string_view name) const;
};

// The position of the definition called `name`, or -1.
template <typename Def>
int IndexByName(const std::vector<Def>& defs, std::string_view name) {
  for (size_t i = 0; i < defs.size(); ++i) {
    if (defs[i].name == name) return static_cast<int>(i);
  }
  return -1;
}

}  // namespace skiff::framework
#pragma GCC visibility pop
