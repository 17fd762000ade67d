#include "skiff/framework/registry/operator.h"

#include "skiff/phi/core/kernel_factory.h"

namespace skiff::framework {

void OperatorWithKernel::InferShape(InferShapeContext* ctx) const {
  const OpProto& proto = *ctx->call().proto;
  const phi::Function* infer_meta = phi::KernelFactory::Instance().FindInferMeta(proto.kernel_name);
  PADDLE_ENFORCE_NOT_NULL(
      infer_meta, errors::NotFound("operator %s at %s has no InferShape, and no InferMeta is "
                                   "registered for %s",
                                   proto.type, proto.source, proto.kernel_name));
  ctx->CallInferMeta(*infer_meta);
}

phi::KernelKey OperatorWithKernel::GetExpectedKernelType(const ExecutionContext& ctx) const {
  phi::KernelKey key(phi::DataType::UNDEFINED, ctx.GetPlace());
  for (const auto* slots : {&ctx.call().inputs, &ctx.call().outputs}) {
    for (const auto& slot : *slots) {
      for (const phi::MetaTensor* tensor : slot) {
        if (key.dtype() == phi::DataType::UNDEFINED) key.set_dtype(tensor->dtype());
        if (tensor->layout() == phi::DataLayout::NHWC) key.set_layout(tensor->layout());
      }
    }
  }
  return key;
}

phi::KernelKey OperatorWithKernel::GetKernelTypeForVar(const std::string& /*slot*/,
                                                       const phi::MetaTensor& tensor,
                                                       const phi::KernelKey& expected) const {
  return {expected.backend(), tensor.layout(), expected.dtype()};
}

phi::DataType OperatorWithKernel::IndicateVarDataType(const ExecutionContext& ctx,
                                                      std::string_view slot) {
  const phi::DataType dtype = ctx.Input(slot).dtype();
  for (const phi::MetaTensor* input : ctx.Inputs(slot)) {
    PADDLE_ENFORCE_EQ(
        input->dtype(), dtype,
        errors::InvalidArgument("%s mixes the dtypes %s and %s", slot, dtype, input->dtype()));
  }
  return dtype;
}

}  // namespace skiff::framework
