#include "skiff/phi/kernels/cpu/fused/fused_output.h"

#include "skiff/phi/kernels/funcs/optional.h"
#include "skiff/phi/kernels/funcs/strided_loop.h"

namespace skiff::phi::fused {

FusedOutput::FusedOutput(const DDim& sum_dims, Activation::Kind activation,
                         const std::vector<float>& activation_args,
                         const std::vector<float>& output_affine)
    : sum_dims_(sum_dims),
      epilogue_{.activation = {activation, activation_args[0], activation_args[1]},
                .scale = output_affine[0],
                .shift = output_affine[1]} {}

void FusedOutput::Fill(const CPUContext& dev_ctx, const DenseTensor* bias,
                       const DenseTensor* residual, DenseTensor* out,
                       absl::FunctionRef<void(float*, const simd::Epilogue&)> compute) const {
  float* result = dev_ctx.Alloc<float>(out);
  simd::Epilogue epilogue = epilogue_;
  epilogue.bias = funcs::DataOrNull<float>(bias);
  epilogue.residual = funcs::DataOrNull<float>(residual);
  if (residual == nullptr || residual->dims() == sum_dims_) return compute(result, epilogue);

  // Sizes are unknown when a residual is fused, so it may turn out to broadcast after all.
  MetaTensor sum_meta(DataType::FLOAT32, sum_dims_);
  sum_meta.set_layout(out->layout());
  ScratchGuard scratch(dev_ctx);
  auto* sums = scratch.Alloc<float>(sum_meta.numel());
  compute(sums, {.bias = epilogue.bias, .activation = {}});
  const auto stretched = [&](const MetaTensor& tensor) {
    return InMemoryOrder(*out,
                         funcs::BroadcastStrides(tensor.dims(), Strides(tensor), out->rank(), 0));
  };
  float* next = result;
  funcs::StridedLoop<2>(MemoryDims(*out), {stretched(sum_meta), stretched(*residual)})
      .ForEach([&](const auto& at) { *next++ = sums[at[0]] + epilogue.residual[at[1]]; });
  epilogue.FinishStored(1, out->numel(), result, 0);
}

simd::Epilogue EpilogueAt(simd::Epilogue epilogue, int64_t offset, int64_t channel) {
  if (epilogue.bias != nullptr) epilogue.bias += channel;
  if (epilogue.residual != nullptr) epilogue.residual += offset;
  return epilogue;
}

float* ReservePacked(const CPUContext& dev_ctx, int64_t floats, DenseTensor* packed) {
  packed->Reserve(dev_ctx.allocator(), MultiplyDims(floats, sizeof(float)));
  return packed->data<float>();
}

}  // namespace skiff::phi::fused
