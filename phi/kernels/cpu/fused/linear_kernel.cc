#include "skiff/phi/infermeta/common.h"
#include "skiff/phi/infermeta/fused.h"
#include "skiff/phi/kernels/cpu/fused/fused_output.h"
#include "skiff/phi/kernels/funcs/packed_gemm.h"

namespace skiff::phi::fused {
namespace {

void PackWeight(const CPUContext& dev_ctx, const DenseTensor& weight, bool transposed,
                DenseTensor* packed) {
  CheckRank("Filter", weight, 2);
  const int64_t k = weight.dims()[transposed ? 1 : 0];
  const int64_t n = weight.dims()[transposed ? 0 : 1];
  funcs::PackRows({weight.data<float>(), transposed ? 1 : n, transposed ? k : 1}, 0, k, k, n,
                  ReservePacked(dev_ctx, funcs::PackedSize(k, n), packed));
}

struct LinearPlan : KernelPlan {
  funcs::PackedGemm gemm;
  FusedOutput output;
};

LinearPlan PlanLinear(const CPUContext& /*dev_ctx*/, const DenseTensor& input,
                      const DenseTensor& weight, const DenseTensor* /*bias*/,
                      const DenseTensor* /*residual*/, bool transposed, int row_dims,
                      Activation::Kind activation, const std::vector<float>& activation_args,
                      const std::vector<float>& output_affine, DenseTensor* /*out*/) {
  const DDim sums = LinearDims(input, weight, transposed, row_dims);
  return {{},
          {.m = sums.Product(0, sums.size() - 1),
           .n = sums.back(),
           .depth = weight.dims()[transposed ? 1 : 0],
           .out_stride = sums.back()},
          {sums, activation, activation_args, output_affine}};
}

template <typename T, typename Context>
void FusedLinearKernel(const Context& dev_ctx, const DenseTensor& input, const DenseTensor& weight,
                       const DenseTensor* bias, const DenseTensor* residual, const LinearPlan& plan,
                       DenseTensor* out) {
  const int64_t k = plan.gemm.depth;
  plan.output.Fill(dev_ctx, bias, residual, out, [&](T* sums, const simd::Epilogue& epilogue) {
    plan.gemm.Run(
        dev_ctx,
        [&](int64_t) {
          return funcs::PackedGemm::Operands{weight.data<T>(), sums, epilogue};
        },
        [&](const funcs::PackedGemm::Rows& rows) {
          rows.PointAt({input.data<T>(), k}, k);
        });
  });
}

}  // namespace

PD_REGISTER_KERNEL(fused_linear, CPU, ALL_LAYOUT, FusedLinearKernel, float) {
  SetWeightArguments(PackWeight, kernel);
  kernel->SetPlanner(PlanLinear);
}

}  // namespace skiff::phi::fused
