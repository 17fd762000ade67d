// An operator and its gradient, for training and for inference: Out = alpha * tanh(X).
#include <cmath>

#include "skiff/framework/op.h"

namespace {

namespace framework = skiff::framework;
namespace phi = skiff::phi;

// Inputs, attributes and outputs are declared in the order of the kernel's parameters.
class ScaledTanhOpMaker : public framework::OpProtoAndCheckerMaker {
  void Make() override {
    AddInput("X", "Of any shape.");
    AddAttr<float>("alpha", "Multiplies the result.").SetDefault(2);
    AddOutput("Out", "Like X.");
    AddComment("Out = alpha * tanh(X).");
  }
};

// Sets the outputs' shapes and dtypes, and refuses whatever the kernel cannot take.
void ScaledTanhInferMeta(const phi::MetaTensor& x, float /*alpha*/, phi::MetaTensor* out) {
  out->share_meta(x);
}

template <typename T, typename Context>
void ScaledTanhKernel(const Context& dev_ctx, const phi::DenseTensor& x, float alpha,
                      phi::DenseTensor* out) {
  const T* x_data = x.data<T>();
  T* out_data = dev_ctx.template Alloc<T>(out);
  for (int64_t i = 0; i < x.numel(); ++i) out_data[i] = alpha * std::tanh(x_data[i]);
}

// GradOpProtoMaker declares the inputs, the outputs' gradients, the attributes, and then the
// inputs' gradients.
template <typename T, typename Context>
void ScaledTanhGradKernel(const Context& dev_ctx, const phi::DenseTensor& x,
                          const phi::DenseTensor& out_grad, float alpha, phi::DenseTensor* x_grad) {
  const T* x_data = x.data<T>();
  const T* out_grad_data = out_grad.data<T>();
  T* x_grad_data = dev_ctx.template Alloc<T>(x_grad);
  for (int64_t i = 0; i < x.numel(); ++i) {
    const T tanh = std::tanh(x_data[i]);
    x_grad_data[i] = out_grad_data[i] * alpha * (1 - tanh * tanh);
  }
}

}  // namespace

REGISTER_OPERATOR(scaled_tanh, ScaledTanhOpMaker);
PD_REGISTER_INFER_META_FN(scaled_tanh, ScaledTanhInferMeta);
PD_REGISTER_KERNEL(scaled_tanh, CPU, ALL_LAYOUT, ScaledTanhKernel, float, double) {}

REGISTER_OPERATOR(scaled_tanh_grad, framework::GradOpProtoMaker);
PD_REGISTER_KERNEL(scaled_tanh_grad, CPU, ALL_LAYOUT, ScaledTanhGradKernel, float, double) {}
