// The epilogue of a fused operator, as a launch of its own after the sums.
#pragma once

#include <vector>

#include "plugins/portable/items/activate.h"
#include "skiff/phi/backends/custom/custom_context.h"
#include "skiff/phi/common/activation.h"

namespace skiff::phi::portable {

// From a fused operator's last three attributes.
Epilogue MakeEpilogue(Activation::Kind activation, const std::vector<float>& activation_args,
                      const std::vector<float>& output_affine);

// The float32 output of a fused operator. The kernel queues its sums into sums(), and then calls
// Finish. The residual may be the output, and may stretch the sums or be stretched by them.
class FusedOutput {
 public:
  // Allocates `out`. `bias` runs along `channel_axis` of the sums; it and `residual` may be null.
  FusedOutput(const CustomContext& dev_ctx, const DDim& sum_dims, int channel_axis,
              const DenseTensor* bias, const DenseTensor* residual, DenseTensor* out);

  // Row-major. The output's own memory where that is safe, or else scratch.
  float* sums() const { return sums_; }
  // Queues nothing if nothing is left to do.
  void Finish(const Epilogue& epilogue) const;

 private:
  const CustomContext& dev_ctx_;
  ScratchGuard scratch_;
  DDim sum_dims_;
  int channel_axis_;
  const DenseTensor* bias_;
  const DenseTensor* residual_;
  DenseTensor* out_;
  float* sums_;
};

}  // namespace skiff::phi::portable
