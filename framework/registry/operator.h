// The parts that REGISTER_OPERATOR takes besides a maker. Each is made once, holds no state, and is
// needed only where the default will not do.
#pragma once

#include <string>

#include "skiff/framework/registry/op_context.h"
#include "skiff/phi/core/kernel.h"

#pragma GCC visibility push(default)
namespace skiff::framework {

class OperatorBase {
 public:
  virtual ~OperatorBase() = default;
};

// An operator whose work is done by a phi kernel: nearly all of them.
class OperatorWithKernel : public OperatorBase {
 public:
  // Runs while a program is built or prepared, and again whenever shapes change. By default, it
  // calls the InferMeta that is registered under the kernel's name.
  virtual void InferShape(InferShapeContext* ctx) const;

  // The key to look up, at Prepare. By default: the executor's place; channels-last if an input
  // already is; and the dtype of the first input, or with no inputs that of the first output.
  virtual phi::KernelKey GetExpectedKernelType(const ExecutionContext& ctx) const;

  // The key that an input counts as having. Wherever that is not what the kernel takes, Prepare
  // inserts a transform. By default it is the tensor's own layout with the expected dtype, so that
  // layouts are converted and dtypes are not. It is copied to the kernel's place unless the backend
  // is ALL_BACKEND.
  virtual phi::KernelKey GetKernelTypeForVar(const std::string& slot, const phi::MetaTensor& tensor,
                                             const phi::KernelKey& expected) const;

  // The dtype that all variables of the slot have.
  static phi::DataType IndicateVarDataType(const ExecutionContext& ctx, std::string_view slot);
};

// What an operator with a `sub_block` works through.
class BlockContext {
 public:
  // The slot's variables as they are now, which for one that the block writes is after its last
  // run.
  virtual phi::MetaTensorList Inputs(std::string_view slot) const = 0;
  virtual const Attribute& Attr(std::string_view name) const = 0;
  virtual void RunBlock() = 0;

 protected:
  ~BlockContext() = default;
};

// Decides how often its block runs. Which variables pass in and out is read from the block itself.
class ControlFlowOperator : public OperatorBase {
 public:
  virtual void Run(BlockContext* ctx) const = 0;
};

// Sets the outputs' variable types and dtypes, before InferShape. Without one, outputs are dense,
// and a dtype that InferShape leaves unset is that of the first input.
class VarTypeInference {
 public:
  virtual ~VarTypeInference() = default;
  virtual void operator()(InferVarTypeContext* ctx) const = 0;
};

// The base of what DECLARE_INFER_SHAPE_FUNCTOR declares. It wins over the virtual InferShape.
struct InferShapeFunctor {};

}  // namespace skiff::framework
#pragma GCC visibility pop
