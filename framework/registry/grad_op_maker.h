// A grad op maker says which operators compute the gradients of an operator's inputs from those of
// its outputs. It is a part of REGISTER_OPERATOR:
//
//   template <typename T>
//   class SplitGradMaker : public SingleGradOpMaker<T> {
//     void Apply(GradOpPtr<T> op) const override {
//       op->SetType("concat");
//       op->SetInput("X", this->OutputGrad("Out"));
//       op->SetOutput("Out", this->InputGrad("X"));
//       op->SetAttrMap(this->Attrs());
//     }
//   };
//   REGISTER_OPERATOR(split, SplitOpMaker, SplitGradMaker<OpDesc>);
//
// An operator that has a `<type>_grad` (see grad_op.h) needs none: it gets DefaultGradOpMaker.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "skiff/framework/program/op_desc.h"
#include "skiff/framework/program/var_desc.h"

#pragma GCC visibility push(default)
namespace skiff::framework {

inline constexpr std::string_view kGradVarSuffix = "@GRAD";
// In a list, it keeps the place of a gradient that nobody needs.
inline constexpr const char* kEmptyVarName = "@EMPTY@";

// Of a variable or a slot.
inline std::string GradVarName(std::string_view name) {
  return std::string(name).append(kGradVarSuffix);
}

// One forward operator, as AppendBackward shows it to a maker.
class GradContext {
 public:
  using Names = std::vector<std::string>;

  virtual const OpDesc& forward() const = 0;
  virtual const VarDesc& Var(const std::string& name) const = 0;
  virtual Names Output(std::string_view slot) = 0;
  virtual Names OutputGrad(std::string_view slot) = 0;
  virtual Names InputGrad(std::string_view slot) = 0;
  virtual std::string NewTemporary() = 0;

 protected:
  ~GradContext() = default;
};

// For a gradient that takes several operators.
class GradOpDescMakerBase {
 public:
  using Names = GradContext::Names;

  virtual ~GradOpDescMakerBase() = default;

  std::vector<OpDesc> operator()(GradContext* context) {
    context_ = context;
    return MakeGradOps();
  }

 protected:
  // In the order in which they run. Those whose results nobody needs are dropped.
  virtual std::vector<OpDesc> MakeGradOps() const = 0;

  const OpDesc& ForwardOp() const { return context_->forward(); }
  const std::string& ForwardOpType() const { return ForwardOp().Type(); }
  // With the defaults filled in.
  const AttributeMap& Attrs() const { return ForwardOp().Attrs(); }
  const Attribute& GetAttr(std::string_view name) const { return ForwardOp().GetAttr(name); }
  // The declaration of a variable that Input or Output gave.
  const VarDesc& Var(const std::string& name) const { return context_->Var(name); }

  // The variables of a slot, with the values that they had when the forward operator ran.
  Names Input(std::string_view slot) const { return ForwardOp().Input(slot); }
  // If the forward operator left out this dispensable output, it now gets it.
  Names Output(std::string_view slot) const { return context_->Output(slot); }
  // Zeros where the loss does not depend on the output.
  Names OutputGrad(std::string_view slot) const { return context_->OutputGrad(slot); }
  // Where to write them. Empty if none of the slot's is needed.
  Names InputGrad(std::string_view slot) const { return context_->InputGrad(slot); }
  // A variable to pass from one of these operators to the next.
  std::string NewTemporary() const { return context_->NewTemporary(); }

 private:
  GradContext* context_ = nullptr;
};

// T is OpDesc. Paddle has a second one, for its dynamic graphs.
template <typename T>
using GradOpPtr = T*;

template <typename T>
class SingleGradOpMaker : public GradOpDescMakerBase {
 protected:
  virtual void Apply(GradOpPtr<T> grad_op) const = 0;

 private:
  std::vector<OpDesc> MakeGradOps() const final {
    std::vector<OpDesc> ops(1);
    Apply(ops.data());
    return ops;
  }
};

// No gradient flows through the operator, and that is no error.
template <typename T>
class EmptyGradOpMaker final : public GradOpDescMakerBase {
  std::vector<OpDesc> MakeGradOps() const override { return {}; }
};

// Fills the slots that `<type>_grad` declares, each from the forward operator's slot of that name,
// and copies the attributes.
class DefaultGradOpMaker : public SingleGradOpMaker<OpDesc> {
 protected:
  void Apply(GradOpPtr<OpDesc> grad_op) const override;
};

}  // namespace skiff::framework
#pragma GCC visibility pop
