// Out = limit * tanh(X / limit), with its gradient. Paddle and Skiff both build this file.
#include "paddle/extension.h"

std::vector<paddle::Tensor> SoftClip(const paddle::Tensor& x, float limit) {
  PD_CHECK(limit > 0, "limit must be positive, not ", limit);
  paddle::Tensor out = paddle::empty_like(x);
  PD_DISPATCH_FLOATING_TYPES(x.dtype(), "soft_clip", [&] {
    std::transform(x.data<data_t>(), x.data<data_t>() + x.numel(), out.data<data_t>(),
                   [&](data_t value) { return limit * std::tanh(value / limit); });
  });
  return {out};
}

std::vector<paddle::Tensor> SoftClipGrad(const paddle::Tensor& out, const paddle::Tensor& out_grad,
                                         float limit) {
  paddle::Tensor x_grad = paddle::empty_like(out);
  PD_DISPATCH_FLOATING_TYPES(out.dtype(), "soft_clip_grad", [&] {
    std::transform(out.data<data_t>(), out.data<data_t>() + out.numel(), out_grad.data<data_t>(),
                   x_grad.data<data_t>(),
                   [&](data_t y, data_t dy) { return dy * (1 - (y / limit) * (y / limit)); });
  });
  return {x_grad};
}

PD_BUILD_OP(soft_clip)
    .Inputs({"X"})
    .Outputs({"Out"})
    .Attrs({"limit: float"})
    .SetKernelFn(PD_KERNEL(SoftClip));

PD_BUILD_GRAD_OP(soft_clip)
    .Inputs({"Out", paddle::Grad("Out")})
    .Outputs({paddle::Grad("X")})
    .Attrs({"limit: float"})
    .SetKernelFn(PD_KERNEL(SoftClipGrad));
