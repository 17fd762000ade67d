// Respells one operator for Paddle 2.6. Its maker says enough for nearly all of that: attributes
// get their defaults and Paddle's usual types, computed ones move to their tensor slots, and every
// output gets a variable. An operator that needs more registers a rewrite, which runs first.
#pragma once

#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "skiff/framework/program/program_desc.h"

namespace skiff::framework {

// By attribute.
using FileTypes = std::map<std::string, AttrType>;

class OpRewriter {
 public:
  // The operator will be appended to `block` of `program`, after any that it needs.
  OpRewriter(OpDesc op, ProgramDesc* program, BlockDesc* block, bool from_paddle3 = false)
      : op_(std::move(op)), program_(program), block_(block), from_paddle3_(from_paddle3) {}

  // If so, it may count on what only Paddle 3 allows. No operator that a rewrite adds does.
  bool from_paddle3() const { return from_paddle3_; }

  // A rewrite may change anything in it. If that is the type, the new type's rewrite follows.
  OpDesc& desc() { return op_; }

  // The one variable of a slot.
  std::string Input(std::string_view slot) const;
  std::string Output(std::string_view slot) const;
  const VarDesc& Var(const std::string& name) const;
  phi::DataType DataTypeOf(const std::string& name) const { return Var(name).GetDataType(); }

  template <typename T>
  T Attr(std::string_view name) const {
    return op_.GetAttr(name).As<T>();
  }
  // Also removes it, for an attribute that Paddle 2.6 lacks.
  template <typename T>
  T TakeAttr(const std::string& name) {
    T value = Attr<T>(name);
    op_.RemoveAttr(name);
    return value;
  }
  // Whether the attribute names variables in place of a value.
  bool IsComputed(std::string_view name) const;
  // Removes the attribute, and returns a 1-D tensor of its value, computed or not.
  std::string TakeAttrAsTensor(const std::string& name, phi::DataType dtype);
  // Saves the attribute as `type`, rather than as 32-bit numbers. With kVar, a computed one stays
  // an attribute although the maker has a slot for it.
  void SaveAs(const std::string& name, AttrType type) { file_types_[name] = type; }

  // These add operators before this one, and return the new variable that holds the result. That
  // is declared like `like`, or else like the first input.
  std::string Emit(const std::string& type, VariableNameMap inputs, AttributeMap attrs = {},
                   const VarDesc* like = nullptr);
  std::string Cast(const std::string& name, phi::DataType dtype);
  std::string Flatten(const std::string& name);
  std::string Constant(const std::vector<phi::Scalar>& values, phi::DataType dtype);
  // Adds this operator as it is now, but with a new variable for its output `slot`, and returns
  // that. The rewrite then replaces desc() by the operator that finishes the job.
  std::string EmitSelf(const std::string& slot, phi::DataType dtype);
  std::string NewVariable(const VarDesc& like);

  // `what` completes "Paddle 2.6 has no".
  [[noreturn]] void Refuse(std::string_view what) const;

  void Run();

 private:
  void Finish();

  OpDesc op_;
  ProgramDesc* program_;
  BlockDesc* block_;
  bool from_paddle3_;
  FileTypes file_types_;
};

// At namespace scope: const Paddle2Rewrite kRound({"round"}, RewriteRound);
struct Paddle2Rewrite {
  Paddle2Rewrite(std::initializer_list<const char*> types, void (*rewrite)(OpRewriter*));
};

}  // namespace skiff::framework
