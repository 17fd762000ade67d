// A gradient operator is declared in terms of its forward operator, and registered after it:
//
//   class TanhGradOpMaker : public GradOpProtoMaker {
//     void Make() override {
//       AddForward("Out");
//       AddOutputGrad("Out");
//       AddInputGrad("X");
//       StandIn("X", "Out");
//     }
//   };
//   REGISTER_OPERATOR(tanh_grad, TanhGradOpMaker);
//
// It has all the forward operator's attributes, and its kernels are called `<forward kernel>_grad`.
// It needs no InferMeta: the forward operator's checks its inputs and tells their shapes.
#pragma once

#include "skiff/framework/registry/grad_op_maker.h"
#include "skiff/framework/registry/op_maker.h"
#include "skiff/framework/registry/operator.h"

#pragma GCC visibility push(default)
namespace skiff::framework {

class GradOpProtoMaker : public OpProtoAndCheckerMaker {
 protected:
  // By default it reads all inputs and the gradients of all required outputs, and gives the
  // gradients of all inputs.
  void Make() override;

  const OpProto& forward() const;

  // An input or an output of the forward operator. The rest may be named by a program, and no
  // kernel sees them.
  SlotDef& AddForward(std::string_view slot);
  // The input `slot`@GRAD.
  SlotDef& AddOutputGrad(std::string_view slot);
  // The output `slot`@GRAD, like that input. Where it is the only one, the kernel always gets it.
  // Otherwise it gets null for those that are not wanted.
  SlotDef& AddInputGrad(std::string_view slot);

  // It does not read that forward input, which has the dims and dtype of a slot that it does read.
  void StandIn(std::string_view forward_input, std::string_view slot);
  // Its kernels take no attributes. It then needs an InferMeta of its own.
  void IgnoreAttrs();

 private:
  void MakeAll() final;

  bool ignores_attrs_ = false;
};

// The operator class of all that GradOpProtoMaker declares.
class GradOperator : public OperatorWithKernel {
 public:
  // Calls the InferMeta of the kernel's name if there is one. Otherwise the forward operator infers
  // its outputs again, which its saved outputs and their gradients must match.
  void InferShape(InferShapeContext* ctx) const override;
  // With the dtype of the first gradient that it reads.
  phi::KernelKey GetExpectedKernelType(const ExecutionContext& ctx) const override;
};

}  // namespace skiff::framework
#pragma GCC visibility pop
