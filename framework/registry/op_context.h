// What an operator's hooks can see and set: metadata and attributes, by name, and never elements.
#pragma once

#include <string_view>
#include <vector>

#include "skiff/framework/registry/op_proto.h"
#include "skiff/phi/common/place.h"
#include "skiff/phi/core/function.h"

#pragma GCC visibility push(default)
namespace skiff::framework {

// For the library's own use, as are the contexts' constructors.
// The arguments of one operator, in the order of its OpProto. An absent slot is an empty list.
struct OperatorCall {
  const OpProto* proto = nullptr;
  std::vector<std::vector<phi::MetaTensor*>> inputs;
  std::vector<Attribute> attrs;
  std::vector<std::vector<phi::MetaTensor*>> outputs;

  // The array that a phi::Function takes: inputs, attributes, outputs, and then `last`. It points
  // into this object.
  void Encode(void* last, std::vector<void*>* arguments);
};

class OperatorContext {
 public:
  explicit OperatorContext(OperatorCall* call) : call_(call) {}

  const std::string& Type() const { return call_->proto->type; }
  bool HasInput(std::string_view slot) const { return !Inputs(slot).empty(); }
  bool HasOutput(std::string_view slot) const { return !Outputs(slot).empty(); }
  phi::MetaTensorList Inputs(std::string_view slot) const;
  // Throws NotFound if it is absent.
  const phi::MetaTensor& Input(std::string_view slot) const;
  const phi::MetaTensor& Output(std::string_view slot) const;

  template <typename T>
  decltype(auto) Attr(std::string_view name) const {
    return call_->attrs[call_->proto->AttrIndex(name)].Get<T>();
  }

  OperatorCall& call() const { return *call_; }

 protected:
  phi::MutableMetaTensorList Outputs(std::string_view slot) const;

 private:
  OperatorCall* call_;
};

// The setters act on every variable of the slot.
class InferShapeContext : public OperatorContext {
 public:
  // `arguments` are the call's, encoded with `config` last.
  InferShapeContext(OperatorCall* call, phi::MetaConfig config, void* const* arguments)
      : OperatorContext(call), config_(config), arguments_(arguments) {}

  // False while a program is built or prepared, when sizes may be -1.
  bool IsRuntime() const { return config_.is_runtime; }
  const phi::DDim& GetInputDim(std::string_view slot) const { return Input(slot).dims(); }
  std::vector<phi::TensorType> GetInputsVarType(std::string_view slot) const;
  void SetOutputDim(std::string_view slot, const phi::DDim& dims);
  void ShareLoD(std::string_view input, std::string_view output);

  void CallInferMeta(const phi::Function& infer_meta) const { infer_meta(nullptr, arguments_); }

 private:
  phi::MetaConfig config_;
  void* const* arguments_;
};

class InferVarTypeContext : public OperatorContext {
 public:
  using OperatorContext::OperatorContext;

  phi::TensorType GetInputType(std::string_view slot) const { return Input(slot).type(); }
  phi::DataType GetInputDataType(std::string_view slot) const { return Input(slot).dtype(); }
  void SetOutputType(std::string_view slot, phi::TensorType type);
  void SetOutputDataType(std::string_view slot, phi::DataType dtype);
  void SyncTypeAndDataType(std::string_view input, std::string_view output);
};

// For choosing a kernel.
class ExecutionContext : public OperatorContext {
 public:
  ExecutionContext(OperatorCall* call, phi::Place place) : OperatorContext(call), place_(place) {}

  phi::Place GetPlace() const { return place_; }

 private:
  phi::Place place_;
};

}  // namespace skiff::framework
#pragma GCC visibility pop
