#include <cmath>

#include "plugins/portable/items/dropout.h"
#include "plugins/portable/launch.h"
#include "skiff/phi/infermeta/unary.h"
#include "skiff/phi/kernels/funcs/dropout.h"

namespace skiff::phi::portable {
namespace {

ApplyMaskParams KeptFactor(float probability, DropoutMode mode, bool is_test) {
  if (mode == DropoutMode::kDownscaleInInference) return {is_test ? 1 - probability : 1, 1};
  return {1, is_test || probability == 1 ? 1 : 1 - probability};
}

template <typename T, typename Context>
void DropoutKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor* seed_tensor,
                   float probability, DropoutMode mode, bool is_test, bool fix_seed, int seed,
                   DenseTensor* out, DenseTensor* mask_out) {
  ScratchGuard scratch(dev_ctx);
  uint8_t* mask = nullptr;
  if (!is_test) {
    const uint64_t key = funcs::DropoutKey(dev_ctx, seed_tensor, fix_seed, seed);
    mask = mask_out != nullptr ? dev_ctx.template Alloc<uint8_t>(mask_out)
                               : scratch.Alloc<uint8_t>(x.numel());
    Launch<DrawMask<uint8_t>>(
        dev_ctx, x.numel(),
        {static_cast<Long>(key), static_cast<Long>(std::ceil(probability * 0x1p53))}, mask);
  }
  Launch<ApplyMask<T>>(dev_ctx, x.numel(), KeptFactor(probability, mode, is_test), x, mask, out);
}

template <typename T, typename Context>
void DropoutGradKernel(const Context& dev_ctx, const DenseTensor* mask, const DenseTensor& out_grad,
                       float probability, DropoutMode mode, bool is_test, bool /*fix_seed*/,
                       int /*seed*/, DenseTensor* x_grad) {
  PADDLE_ENFORCE(is_test || mask != nullptr, errors::NotFound("input Mask is missing"));
  Launch<ApplyMask<T>>(dev_ctx, out_grad.numel(), KeptFactor(probability, mode, is_test), out_grad,
                       is_test ? nullptr : mask, x_grad);
}

}  // namespace

PD_REGISTER_PORTABLE_KERNEL(dropout, DropoutKernel, float, double) {
  kernel->InputAt(1).SetBackend(Backend::CPU);
}
PD_REGISTER_PORTABLE_KERNEL(dropout_grad, DropoutGradKernel, float, double) {}

}  // namespace skiff::phi::portable
