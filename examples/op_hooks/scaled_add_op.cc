// An operator defined outside the library: Out = X + alpha * Y, in the wider of the inputs' dtypes.
// Linking this file into a program registers it.
#include "skiff/framework/registry/op_registry.h"
#include "skiff/phi/backends/cpu/cpu_context.h"
#include "skiff/phi/core/kernel_registry.h"
#include "skiff/phi/infermeta/common.h"

namespace example {
namespace {

namespace framework = skiff::framework;
namespace phi = skiff::phi;

// Inputs, attributes and outputs are declared in the order of the kernel's parameters.
class ScaledAddOpMaker : public framework::OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "float32 or float64.");
    AddInput("Y", "float32 or float64, of X's shape.");
    AddAttr<float>("alpha", "Multiplies Y.").SetDefault(1);
    AddOutput("Out", "Of X's shape; float64 if either input is.");
    AddComment("Out = X + alpha * Y.");
  }
};

phi::DataType PromotedType(const framework::OperatorContext& ctx) {
  for (const char* slot : {"X", "Y"}) {
    const phi::DataType dtype = ctx.Input(slot).dtype();
    PADDLE_ENFORCE(
        dtype == phi::DataType::FLOAT32 || dtype == phi::DataType::FLOAT64,
        phi::errors::InvalidArgument("%s must be float32 or float64, not %s", slot, dtype));
  }
  const phi::DataType x = ctx.Input("X").dtype();
  return x == phi::DataType::FLOAT64 ? x : ctx.Input("Y").dtype();
}

class ScaledAddVarTypeInference : public framework::VarTypeInference {
  void operator()(framework::InferVarTypeContext* ctx) const override {
    ctx->SyncTypeAndDataType("X", "Out");
    ctx->SetOutputDataType("Out", PromotedType(*ctx));
  }
};

class ScaledAddOp : public framework::OperatorWithKernel {
  // Sizes may be -1 while the program is built. This runs again when they are known.
  void InferShape(framework::InferShapeContext* ctx) const override {
    const phi::DDim& x = ctx->GetInputDim("X");
    const phi::DDim& y = ctx->GetInputDim("Y");
    PADDLE_ENFORCE(phi::MayEqual(x, y),
                   phi::errors::InvalidArgument("X has shape %s, but Y has shape %s", x, y));
    ctx->SetOutputDim("Out", x);
    ctx->ShareLoD("X", "Out");
  }

  // The default key is channels-last if an input is. Only its dtype needs changing.
  phi::KernelKey GetExpectedKernelType(const framework::ExecutionContext& ctx) const override {
    phi::KernelKey key = OperatorWithKernel::GetExpectedKernelType(ctx);
    key.set_dtype(PromotedType(ctx));
    return key;
  }

  // An input that reports a dtype other than the kernel's gets a cast.
  phi::KernelKey GetKernelTypeForVar(const std::string& /*slot*/, const phi::MetaTensor& tensor,
                                     const phi::KernelKey& expected) const override {
    return {expected.backend(), tensor.layout(), tensor.dtype()};
  }
};

// All three tensors arrive in the key's layout, so one loop serves every layout.
template <typename T, typename Context>
void ScaledAddKernel(const Context& dev_ctx, const phi::DenseTensor& x, const phi::DenseTensor& y,
                     float alpha, phi::DenseTensor* out) {
  const T* x_data = x.data<T>();
  const T* y_data = y.data<T>();
  T* out_data = dev_ctx.template Alloc<T>(out);
  dev_ctx.ParallelFor(out->numel(), 1, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) out_data[i] = x_data[i] + alpha * y_data[i];
  });
}

}  // namespace

REGISTER_OPERATOR(scaled_add, ScaledAddOp, ScaledAddOpMaker, ScaledAddVarTypeInference);
PD_REGISTER_KERNEL(scaled_add, CPU, ALL_LAYOUT, ScaledAddKernel, float, double) {}
// With this key, a tensor from a tuned convolution stays channels-last.
PD_REGISTER_KERNEL(scaled_add, CPU, NHWC, ScaledAddKernel, float) {}

}  // namespace example
