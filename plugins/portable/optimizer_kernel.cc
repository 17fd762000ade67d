// For dense gradients. The learning rate and Adam's powers stay on the device, where items read
// them, so that a step copies nothing.
#include "plugins/portable/items/optimizer.h"
#include "plugins/portable/reduce.h"
#include "skiff/phi/infermeta/optimizer.h"

namespace skiff::phi::portable {
namespace {

template <typename T>
void SgdKernel(const CustomContext& dev_ctx, const DenseTensor& param, const DenseTensor& grad,
               const DenseTensor& learning_rate, DenseTensor* param_out) {
  T* const none = nullptr;
  Launch<Descend<T>>(dev_ctx, param.numel(), {}, param, grad, learning_rate, none, param_out, none);
}

template <typename T>
void MomentumKernel(const CustomContext& dev_ctx, const DenseTensor& param, const DenseTensor& grad,
                    const DenseTensor& learning_rate, const DenseTensor& velocity, float mu,
                    bool use_nesterov, Regularization method, float coeff, float rescale_grad,
                    DenseTensor* param_out, DenseTensor* velocity_out) {
  const float decay = method == Regularization::kL2Decay ? coeff : 0;
  Launch<Descend<T>>(dev_ctx, param.numel(), {mu, use_nesterov, decay, rescale_grad}, param, grad,
                     learning_rate, velocity, param_out, velocity_out);
}

AdamParams WithDecay(AdamParams params, float lr_ratio = 1, float coeff = 0,
                     bool with_decay = false) {
  params.rate_ratio = lr_ratio;
  params.decay = with_decay ? coeff : 0;
  return params;
}

// AdamW has the attributes of WithDecay too.
template <typename T, typename... Decay>
void AdamKernel(const CustomContext& dev_ctx, const DenseTensor& param, const DenseTensor& grad,
                const DenseTensor& learning_rate, const DenseTensor& moment1,
                const DenseTensor& moment2, const DenseTensor& power1, const DenseTensor& power2,
                float beta1, float beta2, float epsilon, bool /*lazy_mode*/, Decay... decay,
                DenseTensor* param_out, DenseTensor* moment1_out, DenseTensor* moment2_out,
                DenseTensor* power1_out, DenseTensor* power2_out) {
  const AdamParams params = WithDecay({beta1, beta2, epsilon, 1, 0}, decay...);
  Launch<Adam<T>>(dev_ctx, param.numel(), params, param, grad, learning_rate, moment1, moment2,
                  power1, power2, param_out, moment1_out, moment2_out);
  Launch<AdvancePowers<T>>(dev_ctx, 1, params, power1, power2, power1_out, power2_out);
}

template <typename T, typename Context>
void SquaredL2NormKernel(const Context& dev_ctx, const DenseTensor& x, DenseTensor* out) {
  Reduce(dev_ctx, {kAdd, kSquaredDeviation}, {x.numel()}, AxisSet().set(), x.data<T>(), nullptr,
         dev_ctx.template Alloc<T>(out));
}

}  // namespace

// The learning rate may have another dtype than the parameter.
#define REGISTER_OPTIMIZER(name, ...)                           \
  SKIFF_REGISTER_PORTABLE(name, (__VA_ARGS__), float, double) { \
    kernel->InputAt(2).SetDataType(kernel_key.dtype());         \
  }

REGISTER_OPTIMIZER(sgd, SgdKernel<T>)
REGISTER_OPTIMIZER(momentum, MomentumKernel<T>)
REGISTER_OPTIMIZER(adam, AdamKernel<T>)
REGISTER_OPTIMIZER(adamw, AdamKernel<T, float, float, bool>)
PD_REGISTER_PORTABLE_KERNEL(squared_l2_norm, SquaredL2NormKernel, float, double) {}

}  // namespace skiff::phi::portable
