// What the fused operators share: the plan of their epilogue, and the packing of their weights.
#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "skiff/phi/kernels/cpu/common.h"
#include "skiff/phi/kernels/cpu/simd/epilogue.h"

namespace skiff::phi::fused {

class FusedOutput {
 public:
  // `sum_dims` are those of the convolution or product itself.
  FusedOutput(const DDim& sum_dims, const simd::Epilogue& epilogue)
      : sum_dims_(sum_dims), epilogue_(epilogue) {}
  FusedOutput(const DDim& sum_dims, Activation::Kind activation,
              const std::vector<float>& activation_args, const std::vector<float>& output_affine);

  // Has `compute` write its sums to the given memory, through the given epilogue, and so fills
  // `out`.
  void Fill(const CPUContext& dev_ctx, const DenseTensor* bias, const DenseTensor* residual,
            DenseTensor* out, absl::FunctionRef<void(float*, const simd::Epilogue&)> compute) const;

 private:
  DDim sum_dims_;
  simd::Epilogue epilogue_;
};

// The epilogue for the part of an output that starts at element `offset`, in channel `channel`.
simd::Epilogue EpilogueAt(simd::Epilogue epilogue, int64_t offset, int64_t channel);

// Memory for a packer's result.
float* ReservePacked(const CPUContext& dev_ctx, int64_t floats, DenseTensor* packed);

// Bias has one dimension, whatever the key's layout, and the weights are packed.
template <typename Packer>
void SetWeightArguments(Packer packer, Kernel* kernel) {
  kernel->InputAt(1).SetPacker(packer);
  kernel->InputAt(2).SetDataLayout(DataLayout::NCHW);
}

}  // namespace skiff::phi::fused
