// A maker declares an operator. Its inputs, attributes and outputs, each in the order given, are
// the parameters of the operator's kernels and InferMeta.
#pragma once

#include <initializer_list>
#include <list>
#include <string_view>

#include "skiff/framework/registry/op_proto.h"
#include "skiff/phi/common/layout.h"

#pragma GCC visibility push(default)
namespace skiff::framework {

// T is what the kernel takes; a file may hold the value at any width. Checks apply to every number
// of a list, and also to values that arrive in tensors.
template <typename T>
class AttrChecker {
 public:
  explicit AttrChecker(AttrDef* def) : def_(def) {}

  // Without a default, the attribute is required.
  AttrChecker& SetDefault(T value) { return Set(def_->default_value, Attribute(std::move(value))); }

  AttrChecker& AtLeast(double lowest) { return Set(def_->lowest, lowest); }
  AttrChecker& AtMost(double highest) { return Set(def_->highest, highest); }
  // The lengths that a list may have.
  AttrChecker& HasSize(std::initializer_list<int> sizes) { return Set(def_->sizes, sizes); }
  // `check` throws.
  AttrChecker& AddCustomChecker(void (*check)(const T&)) {
    return Set(def_->checker, [check](const Attribute& value) { check(value.Get<T>()); });
  }

  // The strings that a file may hold, for an enum. They are decoded once, so no kernel sees text.
  AttrChecker& InEnum(std::initializer_list<std::pair<const char*, T>> names) {
    for (const auto& [name, value] : names) {
      def_->enumerators.emplace_back(name, static_cast<int>(value));
    }
    return *this;
  }

  // Optional input slots whose elements replace the value: one tensor, or one tensor for each
  // element. The first declared wins. InferMeta and the kernel see only the attribute.
  AttrChecker& FromTensor(const char* slot) { return AddSource(slot, false); }
  AttrChecker& FromTensorList(const char* slot) { return AddSource(slot, true); }
  // InferMeta takes -1 in it for a size that a tensor will give later (MetaConfig tells when).
  // Without this, such a tensor makes the outputs' rank unknown until the program runs.
  AttrChecker& AsShape() { return Set(def_->is_shape, true); }

  // Programs may hold it, but the kernel never sees it.
  AttrChecker& AsUnused() { return Set(def_->unused, true); }
  // The same, and any value but the default is refused: it would change the answer.
  AttrChecker& OnlyDefault() { return Set(def_->only_default, true).AsUnused(); }

 private:
  template <typename Field, typename Value>
  AttrChecker& Set(Field& field, Value value) {
    field = std::move(value);
    return *this;
  }
  AttrChecker& AddSource(const char* slot, bool list) {
    def_->tensor_sources.push_back({slot, list});
    return *this;
  }

  AttrDef* def_;
};

class OpProtoAndCheckerMaker {
 public:
  virtual ~OpProtoAndCheckerMaker() = default;

  // Runs Make and checks what it declared. `proto` has its type and source.
  void operator()(OpProto* proto);

 protected:
  virtual void Make() = 0;

  // The name being registered, for a maker that serves several operators or versions.
  const std::string& type() const { return proto_->type; }

  SlotDef& AddInput(std::string_view name, std::string_view comment);
  SlotDef& AddOutput(std::string_view name, std::string_view comment);
  template <typename T>
  AttrChecker<T> AddAttr(std::string_view name, std::string_view comment) {
    static_assert(phi::kAttrTypeOf<T> != AttrType::kNone, "attribute_type.h lists the types");
    return AttrChecker<T>(
        AddAttrDef(name, comment, phi::kAttrTypeOf<T>, std::is_enum_v<T> ? &typeid(T) : nullptr));
  }
  // "NCHW", "NHWC" and their kin at other ranks. Channels come first by default and in "AnyLayout".
  AttrChecker<phi::DataFormat> AddDataFormatAttr(std::string_view name);
  void AddComment(std::string_view comment);

  // The name of its kernels and InferMeta in phi, where that is not the operator's.
  void SetKernel(std::string_view name);
  // May be called more than once. Of an operator's versions, only the newest has a form.
  PirForm& AddPirForm(std::string_view name);
  // Rewrites the operator as older files spell it, before anything is checked.
  void SetUpgrade(void (*upgrade)(OpDesc*));

  // It is never folded into a constant, nor dropped for want of readers.
  void HasSideEffects();
  // It draws from the context's generator, and so is never folded into a constant.
  void IsRandom();
  // It has side effects on other processes, and runs as an actor of its own.
  void Communicates(Communication kind);
  // The outputs' sizes depend on the inputs' elements. InferMeta leaves those sizes unknown, and
  // the kernel calls Resize before Alloc. It runs even on empty inputs.
  void HasDataDependentShape();
  // It copies its input to the place that `destination` gives at Prepare, and so runs as a copy
  // actor, beside other work.
  void CopiesTo(phi::Place (*destination)(const ExecutionContext&));
  // The arithmetic that it stands for, from real sizes. By default, one for each output element.
  void CountsFlops(double (*count)(const OperatorContext&));

 private:
  friend class GradOpProtoMaker;

  virtual void MakeAll() { Make(); }
  AttrDef* AddAttrDef(std::string_view name, std::string_view comment, AttrType type,
                      const std::type_info* enum_type);

  OpProto* proto_ = nullptr;
  // Lists, so that what an Add returned stays valid throughout Make.
  std::list<SlotDef> inputs_;
  std::list<AttrDef> attrs_;
  std::list<SlotDef> outputs_;
  std::list<PirForm> pir_forms_;
};

}  // namespace skiff::framework
#pragma GCC visibility pop
