#include "plugins/portable/epilogue.h"

#include "plugins/portable/items/epilogue.h"
#include "plugins/portable/launch.h"
#include "plugins/portable/walk.h"

namespace skiff::phi::portable {

static_assert(kGeluTanh == static_cast<int>(Activation::Kind::kGeluTanh));

Epilogue MakeEpilogue(Activation::Kind activation, const std::vector<float>& activation_args,
                      const std::vector<float>& output_affine) {
  return {static_cast<int>(activation), activation_args[0], activation_args[1], output_affine[0],
          output_affine[1]};
}

FusedOutput::FusedOutput(const CustomContext& dev_ctx, const DDim& sum_dims, int channel_axis,
                         const DenseTensor* bias, const DenseTensor* residual, DenseTensor* out)
    : dev_ctx_(dev_ctx),
      scratch_(dev_ctx),
      sum_dims_(sum_dims),
      channel_axis_(channel_axis),
      bias_(bias),
      residual_(residual),
      out_(out),
      sums_(dev_ctx.Alloc<float>(out)) {
  if (sum_dims != out->dims() || (residual != nullptr && residual->bytes() == out->bytes())) {
    sums_ = scratch_.Alloc<float>(ToIndex(sum_dims.Product()));
  }
}

void FusedOutput::Finish(const Epilogue& epilogue) const {
  if (bias_ == nullptr && residual_ == nullptr && epilogue.activation == kIdentity &&
      epilogue.scale == 1 && epilogue.shift == 0) {
    return;
  }
  const int rank = out_->rank();
  const Walk walk = MakeWalk(
      out_->dims(), {StretchedStrides(sum_dims_, rank),
                     StretchedStrides({bias_ == nullptr ? 1 : bias_->numel()}, rank, channel_axis_),
                     StretchedStrides(residual_ == nullptr ? DDim() : residual_->dims(), rank)});
  Launch<FinishSums<float>>(dev_ctx_, out_->numel(), {epilogue, walk}, sums_, bias_, residual_,
                            out_);
}

}  // namespace skiff::phi::portable
